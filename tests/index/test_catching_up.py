import uuid
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_memento import Memento
from langchain_memento.index import cache
from langchain_memento.index.turns import TurnIndex

pytestmark = [pytest.mark.stores("sqlite", "pgvector"), pytest.mark.slow]


def test_forgotten_matches_leave_room_for_the_next(memory, path, toy):
    memory.add_turns({"text": f"card number {n}"} for n in range(20))
    memory.add_cases({"input": f"card number {n}", "output": f"label{n}"} for n in range(20))

    def best(view):
        found = view.recall_turns("card", k=10) + view.recall_cases("card", k=10, min_confidence=0)
        return {one.record.id for one in found}

    first = best(memory)
    for id in first:
        memory.forget(id)
    with Memento(path, embeddings=toy) as reopened:
        assert best(memory) == best(reopened) == {record.id for record in memory.records()}
    assert len(first) == len(best(memory)) == 20


def test_the_cache_is_bounded_and_an_evicted_view_still_answers(memory, monkeypatch):
    monkeypatch.setattr(cache, "CACHE_BYTES", 120_000)
    for n in range(20):
        memory.for_user(str(n)).add_case("my number", f"number{n}")
    for n in [*range(20), 0]:
        assert memory.for_user(str(n)).suggest("my number").answer == f"number{n}"
    assert memory._engine.indexes.cache._bytes <= 120_000


QUESTIONS = st.sampled_from(["wire fee", "card fee", "lost card", "yes please"])
ANSWERS = st.sampled_from(["five dollars", "eight dollars", "call us"])
STEPS = st.tuples(
    st.sampled_from(["record", "rate", "correct", "forget"]), QUESTIONS, ANSWERS, st.integers(0, 9)
)


def test_an_index_that_caught_up_equals_one_built_afresh(memory):
    def answers(view):
        found = view.recall_cases("fee for a card", min_confidence=0)
        return {case.answer: case.score for case in found}, len(view.recall_turns("fee", k=99))

    @settings(derandomize=True, max_examples=40, deadline=None, database=None)
    @given(st.lists(STEPS, max_size=20))
    def check(steps):
        view = memory.for_tenant(uuid.uuid4().hex)
        cases = []
        for action, question, answer, n in steps:
            if action == "record" or not cases:
                cases.append(view.record(question, answer))
            elif action == "forget":
                view.forget(cases.pop(n % len(cases)))
            else:
                correction = answer if action == "correct" else None
                view.feedback(cases[n % len(cases)], n % 3 > 0, correction=correction)
            view.context(question)
        scores, turns = answers(view)
        memory._engine.indexes.cache.drop()
        assert answers(view) == (pytest.approx(scores, abs=1e-4), turns)
        assert turns == 2 * len(cases)

    check()


def test_a_forgotten_speakers_name_is_a_word_again(memory):
    memory.add_turns(
        {"text": t, "session_id": t} for t in ("The trip is lovely", "Paris is lovely")
    )
    before = memory.recall_turns("Paris trip")[0].record
    spoken = memory.add_turn("hello", speaker="Paris")
    assert memory.recall_turns("Paris trip")[0].record != before
    memory.forget(spoken)
    assert memory.recall_turns("Paris trip")[0].record == before


@pytest.mark.usefixtures("unfitted")
def test_follow_ups_do_not_crowd_out_a_case_that_stands_alone(memory):
    memory.add_case("card cancel fee", "none")
    for n in range(170):
        memory.add_turn(f"cancel card {n}", speaker="assistant", session_id=str(n))
        memory.feedback(memory.record("yes please", "done", session_id=str(n)), 1)
    assert memory.suggest("yes please cancel card", min_confidence=0).answer == "none"


@pytest.mark.stores("sqlite")
def test_an_index_that_is_slow_to_build_is_saved_though_it_is_searched_exactly(path, toy):
    with Memento(path, embeddings=toy) as memory:
        memory.add_turns({"text": f"turn number {n}"} for n in range(2100))
    with (
        patch.object(TurnIndex, "_add", side_effect=AssertionError("the index was built again")),
        Memento(path, embeddings=toy) as memory,
    ):
        assert memory.recall_turns("turn number 77")[0].record.text == "turn number 77"
