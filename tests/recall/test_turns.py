from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.facts import SMALL_TALK
from langchain_memento import LocalReranker, Memento, MementoError
from langchain_memento.arguments import checks
from langchain_memento.language import dates

in_the_server_too = pytest.mark.stores("sqlite", "pgvector")  # for what an index has a part in


def chat(memory, exchanges=SMALL_TALK[:30]):
    memory.add_turns(
        {"text": text, "speaker": speaker}
        for exchange in exchanges
        for speaker, text in zip(("user", "assistant"), exchange, strict=True)
    )


def best(memory, query, **options):
    return memory.recall_turns(query, **options)[0].record.text


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我的护照放在蓝色抽屉里", "护照在哪里"),
        ("ฉันชอบกินมะม่วงมาก", "มะม่วง"),
        ("جواز سفري في الدرج الأزرق", "الدرج"),
        ("मेरा पासपोर्ट दराज में है", "पासपोर्ट"),
        ("It failed with ERR-4471", "what does err4471 mean"),
        ("Ask Okonkwo", "who is OKONKWO"),
    ],
)
def test_words_are_found_in_any_script(real, text, query):
    chat(real)
    real.add_turns({"text": t} for t in ("今天天气很好", "วันนี้อากาศดี", text, "الطقس جميل اليوم"))
    chat(real, SMALL_TALK[30:40])
    assert best(real, query) == text
    assert text in real.context(query).text


@in_the_server_too
def test_an_order_number_is_found_among_its_like(real):
    real.add_turns({"text": f"My order {48200 + n} has not arrived yet"} for n in range(200))
    assert "48313" in best(real, "any news on order 48313?")


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("I live in Leeds", "I moved to Porto", "Where do I live?"),
        ("My phone number is 555 0101", "My phone number is 555 0199", "What is my phone number?"),
        ("I live in Leeds", "Finally unpacked the last box in our Porto flat!", "Where do I live?"),
        ("My editor is Vim", "Switched to Helix, never going back", "Which editor do I use?"),
        ("My daughter is 6", "My daughter just turned 7", "How old is my daughter?"),
        ("My first meeting is at 9", "My first meeting is at 11 now", "When is my first meeting?"),
        ("I really like coffee", "Coffee disgusts me", "Do I like coffee?"),
    ],
)
def test_a_newer_statement_comes_before_the_one_it_replaces(real, old, new, query):
    real.add_turn(old)
    chat(real)
    real.add_turn(new)
    assert [turn.record.text for turn in real.recall_turns(query, k=2)] == [new, old]
    assert new in real.context(query, session_id="new").text


@pytest.mark.parametrize(
    ("first", "second", "query"),
    [
        ("My dog is called Rex", "My cat is called Tom", "What is my dog's name?"),
        ("My sister lives in Cork", "I live in Bristol", "Where does my sister live?"),
        ("I live in Leeds", "I like jazz", "Where do I live?"),
    ],
)
@in_the_server_too
def test_a_newer_statement_about_something_else_stays_behind(real, first, second, query):
    real.add_turns([{"text": first}, {"text": second}])
    assert best(real, query) == first


@in_the_server_too
def test_scores_after_forgetting_are_those_of_a_fresh_index(memory, path, toy):
    def scores(opened):
        found = opened.recall_turns("which tent did I buy for camping?", k=20)
        return [(turn.record.id, turn.score) for turn in found]

    gone = memory.add_turn("I want a tent for camping in Wales", session_id="alone")
    chat(memory)
    memory.add_turn("I did buy the Aurora tent in Wales", session_id="shop")
    before = scores(memory)
    memory.forget(gone)
    warm = scores(memory)
    with Memento(path, embeddings=toy) as reopened:
        assert scores(reopened) == warm != before


def test_recency_does_not_bury_an_old_exact_answer(real):
    real.add_turn("My passport number is X1234567", at="2019-01-01", session_id="old")
    chat(real)
    real.add_turn("I need to renew my driving licence now")
    assert "X1234567" in best(real, "What is my passport number?")


@in_the_server_too
def test_importance_and_recency_break_ties_and_are_settings(toy):
    def first(importance, **settings):
        with Memento(embeddings=toy, **settings) as memory:
            memory.add_turn(
                "the code", session_id="seen", at="2020-01-01", speaker="x", importance=0
            )
            memory.add_turn("the code", session_id="new", id="new")
            memory.add_turn(
                "the code", session_id="old", id="old", at="2021-01-01", importance=importance
            )
            return next(
                t.record.id
                for t in memory.recall_turns("what was the code")
                if t.record.speaker == "user"
            )

    assert first(0.6) == first(1, importance_weight=0) == "new"
    assert first(1) == first(0.6, half_life=None) == "old"


@in_the_server_too
def test_a_date_in_the_question_counts(real):
    last_week = datetime.now(UTC) - timedelta(7)
    trips = {"Rome": "2023-05-12", "Oslo": "2023-09-03", "Lima": last_week, "Pisa": "2022-05-12"}
    real.add_turns(
        {"text": f"I flew to {city}", "at": at, "session_id": city} for city, at in trips.items()
    )
    for when, city in (("in May 2023", "Rome"), ("last week", "Lima"), ("in 2022", "Pisa")):
        assert best(real, f"Where did I fly {when}?") == f"I flew to {city}"


@pytest.mark.parametrize(
    ("question", "days"),
    [
        ("what happened on 3rd of May, 2023", ("2023-05-03", "2023-05-04")),
        ("on 2023-05-03", ("2023-05-03", "2023-05-04")),
        ("in december", ("2023-12-01", "2024-01-01")),
        ("last month", ("2024-02-01", "2024-03-01")),
        ("two days ago", ("2024-03-11", "2024-03-12")),
        ("last Monday", ("2024-03-11", "2024-03-12")),
        ("may I see order 2023?", None),
        ("on 31 February 2023", None),
    ],
)
def test_periods_are_read_from_questions(question, days):
    expected = days and (checks.moment(days[0]), checks.moment(days[1]))
    assert dates.period(question, datetime(2024, 3, 13, 10, tzinfo=UTC)) == expected


def test_a_follow_up_recalls_by_the_topic_of_the_window(real):
    real.add_turn("The Aurora tent costs 340 euros", speaker="assistant", session_id="a")
    real.add_turn("The espresso machine costs 90 euros", speaker="assistant", session_id="b")
    real.record("Which tent is lightest?", "The Aurora tent is.")
    text = real.context("and how much is that one?").text
    assert "340" in text
    assert "espresso" not in text


def test_the_real_reranker_lifts_the_answer():
    with Memento(reranker=LocalReranker()) as memory:
        chat(memory)
        memory.add_turn("Shellfish gives me a rash", session_id="health")
        found = memory.recall_turns("Which food gives me a rash?")
    assert found[0].record.text == "Shellfish gives me a rash"
    assert found[0].parts["reranker"] > found[1].parts["reranker"] + 1


def test_a_failing_reranker_is_named(toy):
    with Memento(embeddings=toy, reranker=lambda query, texts: []) as memory:
        memory.add_turn("hello")
        with pytest.raises(MementoError, match="reranker failed"):
            memory.recall_turns("hello")
