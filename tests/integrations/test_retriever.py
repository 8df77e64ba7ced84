import pytest
from langchain_core.runnables import RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests import RetrieversIntegrationTests

from langchain_memento import Memento, MementoError, MementoRetriever
from tests.doubles import ids

PIN, FIX = "How do I reset my PIN?", "Open Settings > Card > PIN."


class TestStandard(RetrieversIntegrationTests):
    retriever_constructor = MementoRetriever
    retriever_query_example = "I forgot my PIN"

    @property
    def retriever_constructor_params(self):
        memory = Memento()
        things = ("PIN", "password", "passcode", "card")
        memory.add_cases({"input": f"Reset my {it}", "output": f"See {it} help"} for it in things)
        return {"memento": memory, "min_confidence": 0}


async def test_a_correction_comes_before_another_retrievers_documents(memory, toy):
    ana = memory.for_user("ana")
    case = ana.record(PIN, "Call us.")
    ana.feedback(case, 0, correction=FIX)
    manual = InMemoryVectorStore.from_texts(["The manual"], toy).as_retriever()
    chain = RunnablePassthrough() | MementoRetriever(memento=memory, base_retriever=manual)
    first, second = await chain.ainvoke(PIN, ids(user_id="ana"))
    assert PIN in first.page_content
    assert FIX in first.page_content
    assert first.metadata["case_id"] == case
    assert first.metadata["confidence"] > 0.8
    assert chain.invoke(PIN, ids(user_id="ben")) == [second]
    with pytest.raises(MementoError, match="no user_id"):
        chain.invoke(PIN)
