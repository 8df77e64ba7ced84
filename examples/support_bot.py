"""An LCEL support bot that learns from thumbs: python examples/support_bot.py"""

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

from langchain_memento import Memento, chat_model, with_memento

model = chat_model()  # or any LangChain chat model
memory = Memento()  # give it a path to keep what it learns
prompt = ChatPromptTemplate([("system", "You work at a bank. Be brief."), ("human", "{question}")])
bot = prompt | with_memento(model, memory) | StrOutputParser()

ids = {"user_id": "ana", "case_id": "ticket-1"}
print(bot.invoke({"question": "What does a wire transfer cost?"}, {"configurable": ids}))
memory.for_user("ana").feedback("ticket-1", False, correction="A wire costs $8.")  # thumbs down

ids = {"user_id": "ana", "case_id": "ticket-2"}
print(bot.invoke({"question": "How much is the fee for a wire?"}, {"configurable": ids}))
memory.for_user("ana").feedback("ticket-2", True)  # thumbs up
