"""A classic chain that takes a correction (extra "classic"): python examples/classic_chain.py"""

from langchain_classic.chains import LLMChain
from langchain_core.prompts import ChatPromptTemplate

from langchain_memento import Memento, MementoMemory, chat_model

model = chat_model()  # or any LangChain chat model
memory = Memento()  # give it a path to keep what it learns
prompt = ChatPromptTemplate(
    [("system", "You work at a bank. Be brief."), ("human", "{history}\n\n{input}")]
)
chain = LLMChain(llm=model, prompt=prompt, memory=MementoMemory(memento=memory))

result = chain.invoke({"input": "What does a wire transfer cost?", "user_id": "ana"})
print(result["text"])
memory.for_user("ana").feedback(result["case_id"], 0, correction="A wire costs $8.")

later = {"input": "How much is the fee for a wire?", "user_id": "ana", "session_id": "next day"}
print(chain.invoke(later)["text"])
