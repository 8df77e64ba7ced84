"""The product's claim, with the real embedder and the real local model."""

import pytest
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

from langchain_memento import Memento, Wording, with_memento
from tests.doubles import ScriptedModel, ids

pytestmark = pytest.mark.slow

# The question, its correction, a rephrasing, and the word that a right answer holds.
FACTS = [
    (
        "What is the guest wifi password?",
        "The guest wifi password is plumtree.",
        "Which password do visitors use for the wifi?",
        "plumtree",
    ),
    (
        "What is our mascot called?",
        "Our mascot is called Zorbo.",
        "Tell me the name of the mascot.",
        "Zorbo",
    ),
    (
        "How much is a replacement badge?",
        "A replacement badge costs 37 euros.",
        "What do I pay for a new badge?",
        "37",
    ),
    (
        "Where is the first aid kit?",
        "The first aid kit is in room 412.",
        "In which room can I find first aid supplies?",
        "412",
    ),
    (
        "Which tool do we use for expenses?",
        "We file expenses in Ledgerloop.",
        "Where do I submit an expense claim?",
        "Ledgerloop",
    ),
    (
        "How many vacation days do we get?",
        "Everyone gets 33 vacation days.",
        "What is the yearly vacation allowance?",
        "33",
    ),
    (
        "What is the staging server's name?",
        "The staging server is named Quillfish.",
        "Which server is used for staging?",
        "Quillfish",
    ),
    (
        "What is the help desk's extension?",
        "The help desk is on extension 5813.",
        "Which extension do I dial for the help desk?",
        "5813",
    ),
    (
        "Who supplies our coffee?",
        "Our coffee comes from Brindlebean.",
        "Which company do we buy coffee from?",
        "Brindlebean",
    ),
    (
        "What is the code for the bike shed?",
        "The bike shed code is 9274.",
        "Which number unlocks the bicycle shed?",
        "9274",
    ),
]


def test_a_corrected_chain_answers_rephrased_questions_after_a_restart(path, real_model):
    prompt = ChatPromptTemplate([("system", "Answer briefly."), ("human", "{question}")])

    def ask(model, question, **names):
        chain = prompt | model | StrOutputParser()
        return chain.invoke({"question": question}, ids(session_id=question, **names)).lower()

    with Memento(path) as memory:
        # The real model is slow to make up a wrong answer, so a script gives all but the first.
        models = [real_model] + [ScriptedModel()] * (len(FACTS) - 1)
        for model, (question, correction, _, word) in zip(models, FACTS, strict=True):
            answer = ask(with_memento(model, memory), question, user_id="ana", case_id=word)
            assert word.lower() not in answer
            memory.for_user("ana").feedback(word, 0, correction=correction)
    with Memento(path, wording=Wording.for_small_models()) as memory:
        model = with_memento(real_model, memory, min_confidence=0.2)
        assert (
            sum(word.lower() in ask(model, again, user_id="ana") for *_, again, word in FACTS) >= 7
        )
        *_, again, word = FACTS[1]
        assert word.lower() not in ask(model, again, user_id="ben")
        assert not any(memory.for_user("cy").context(again).text for *_, again, _ in FACTS)
        assert memory.for_user("ana").context("How do I prune roses?", session_id="new").text == ""
