import pytest

from langchain_memento import Memento, Retention
from tests.doubles import shown

PIN = "How do I reset my card PIN?"


def test_each_step_is_named_with_the_real_model(real):
    user = real.for_user("a")
    good = user.add_case(PIN, "Open Settings.", metadata={"team": "cards"}, importance=0.8)
    bad = user.add_case("How can I change my PIN?", "You cannot.", reward=0)
    other = real.for_user("b").add_case(PIN, "Ask a branch.")

    def cause(id, query="I forgot my PIN", **options):
        found = user.diagnose(query, id=id, **options)
        recalled = [case.record.id for case in user.context(query, **options).cases]
        assert (found.cause == "passed") == (id in recalled)
        assert found.critical == (id == good and id not in recalled)
        return found.cause

    assert cause(good) == "passed"
    assert cause(other) == "scope"
    assert cause(good, filter={"team": "loans"}) == "filter"
    assert cause(good, k=0) == "rank"
    assert cause(good, "When should roses be pruned?") == "confidence"
    assert cause(bad) == "bad rating"
    assert cause(good, max_tokens=10) == "token budget"


def test_a_doubted_case_is_not_said_to_be_outranked(real):
    ids = [
        real.add_case(f"How do I cancel {word} order?", "Press Revoke.") for word in ("my", "an")
    ]
    real.feedback(real.record("How do I cancel my order?", "Press Revoke.", session_id="old"), 1)
    asked = {"query": "How do I cancel my subscription?", "min_confidence": 0.7}
    assert [real.diagnose(**asked, id=id).cause for id in ids] == ["confidence"] * 2
    assert real.diagnose(**asked, expected="Press Revoke").cause == "confidence"


def test_turns_and_facts_drop_out_at_the_same_steps(memory):
    turn = memory.add_turn("My dog is called Rex", session_id="old", metadata={"app": "a"})
    fact = memory.remember("dog", "called Rex", metadata={"app": "a"})
    for id in (turn, fact):
        question = "What is my dog called?"
        assert memory.diagnose(question, id=id).cause == "passed"
        assert memory.diagnose(question, id=id, filter={"app": "b"}).cause == "filter"
        assert memory.diagnose("prune roses", id=id).cause == "confidence"
        assert memory.diagnose(question, id=id, max_tokens=5).cause == "token budget"


def test_a_corrected_answer_dropped_out_and_its_correction_passed(memory):
    old = memory.add_case("What is the fee?", "The fee is $5")
    memory.feedback(memory.record("What is the fee?", "The fee is $5"), 0, correction="It is $8")
    assert memory.diagnose("What is the fee?", id=old).cause == "bad rating"
    assert memory.diagnose("What is the fee?", expected="$5").cause == "bad rating"
    assert memory.diagnose("What is the fee?", expected="$8").cause == "passed"


def test_an_unrated_answer_is_said_to_be_unrated(memory):
    id = memory.record(PIN, "Open Settings.")
    assert memory.diagnose(PIN, id=id).cause == "unrated"
    assert memory.diagnose(PIN, expected="open settings").cause == "passed"  # by its turn


def test_text_that_the_budget_cut_off_did_not_pass(memory):
    memory.add_case(PIN, "Open the settings page. " * 100 + "Then press zebra.")
    assert "zebra" not in shown(memory.context(PIN, max_tokens=200))
    assert memory.diagnose(PIN, expected="zebra", max_tokens=200).cause == "token budget"
    assert memory.diagnose(PIN, expected="zebra").cause == "passed"


def test_the_result_of_a_run_is_not_what_its_case_shows(memory):
    memory.add_case("What is my balance?", "You have 40 euros", steps=[{"tool": "balance"}])
    assert memory.diagnose("What is my balance?", expected="40 euros").cause == "rank"


def test_with_no_target_it_explains_the_likeliest_record(memory):
    assert memory.diagnose(PIN).cause == "scope"
    unrelated = memory.add_case("When do branches open?", "At nine.")
    bad = memory.add_case(PIN, "Call us.", reward=0)
    found = memory.diagnose(PIN)
    assert (found.cause, found.record.id) == ("bad rating", bad)
    assert found.candidates == {unrelated: "confidence", bad: "bad rating"}


def test_a_record_that_has_gone_says_how(toy, clock):
    with Memento(embeddings=toy, retention=Retention(capacity=2)) as memory:
        ids = {"evicted": memory.add_case(PIN, "Ask a branch.")}
        ids["overwritten"] = memory.remember("city", "Leeds")
        memory.remember("city", "Porto")
        ids["expired"] = memory.add_turn("My code is 1234", ttl=5)
        ids["forgotten"] = memory.shared.add_case(PIN, "Open Settings.")
        memory.shared.forget(ids["forgotten"])
        clock.wait(5)
        assert [memory.diagnose(PIN, id=id).cause for id in ids.values()] == list(ids)
        assert memory.diagnose(PIN, expected="a branch").cause == "evicted"


@pytest.mark.parametrize("writer", [lambda m: m.for_user("b"), lambda m: m.shared])
def test_nothing_is_told_of_a_record_that_the_view_may_not_see(memory, writer):
    id = writer(memory).remember("diagnosis", "gout")
    for target in ({"id": id}, {"expected": "gout"}):
        found = memory.for_user("a").diagnose("diagnosis gout", **target)
        assert (found.cause, found.record, found.evidence) == ("scope", None, [])


def test_a_question_that_stands_alone_says_why_it_got_no_turn(memory):
    memory.add_turn("I am going to Lisbon")
    asked = {"query": "am I going to Lisbon", "expected": "going to Lisbon"}
    assert memory.diagnose(**asked).cause == "passed"
    assert "conversation=False" in memory.diagnose(**asked, conversation=False).explanation
    memory.record("I am going to Lisbon", "Nice!")  # a rating could bring this case in
    assert memory.diagnose(**asked, conversation=False).cause == "unrated"
