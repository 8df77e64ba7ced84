"""With the real embedding model, wherever meaning matters."""

import pytest

from benchmarks.facts import SMALL_TALK
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.query import prepare
from langchain_memento.results import Scope
from tests.doubles import shown

in_the_server_too = pytest.mark.stores("sqlite", "pgvector")  # for what an index has a part in

PIN, FIX = "How do I reset my PIN?", "Open Settings > Card > PIN."
FEES = [
    "What is the wire transfer fee?",
    "How much does a wire transfer cost?",
    "What do you charge for wiring money?",
    "Is there a fee to send a wire?",
    "Wire transfer price?",
]


def test_the_first_correction_works_on_a_rephrased_question_only(real):
    real.feedback(real.record(PIN, "Call us."), 0, correction=FIX)
    exact, rephrased = real.suggest(PIN), real.suggest("I forgot my PIN")
    assert (rephrased.answer, rephrased.source) == (FIX, "memory")
    assert 0.5 < rephrased.confidence < exact.confidence
    assert exact.evidence[0].score > rephrased.evidence[0].score
    assert real.recall_cases("How do I prune roses?") == []
    assert real.context("How do I prune roses?").text == ""


def test_an_answer_need_not_resemble_its_question(real):
    real.add_case("What is the door code of the warehouse?", "4471")
    assert real.suggest("Which code opens the warehouse door?").confidence > 0.7


@pytest.mark.parametrize(
    "rated", [FEES[:1] * 5, FEES, [*FEES, *[f"{FEES[0]} ({n})" for n in range(200)]]]
)
def test_a_correction_holds_for_its_question_and_stands_beside_like_ones(real, rated):
    real.add_cases({"input": question, "output": "The fee is $5."} for question in rated)
    real.feedback(real.record(FEES[0], "The fee is $5."), 0, correction="The fee is $8.")
    own = real.suggest(FEES[0])
    assert (own.answer, own.confidence > 0.8) == ("The fee is $8.", True)
    for question in FEES[:2]:
        found = {case.answer: case.confidence for case in real.context(question).cases}
        assert "The fee is $8." in found
        assert found.get("The fee is $5.", 0) < 0.8
        assert ("The fee is $5." in found) <= (len(set(rated)) > 1)


def test_a_correction_casts_doubt_on_the_old_answer_in_other_words(real):
    real.feedback(real.record(FEES[1], "It costs $5 a transfer."), 1)
    real.feedback(real.record(FEES[0], "The fee is $5."), 0, correction="The fee is $8.")
    old, new = real.context(FEES[1], min_confidence=0.2).cases
    assert (old.answer, new.answer) == ("It costs $5 a transfer.", "The fee is $8.")
    assert old.confidence < 0.8
    assert "later correction" in old.why


@pytest.mark.parametrize(
    "other", ["What is the fee for an ATM withdrawal?", "What is the fee for a wire to France?"]
)
def test_a_correction_leaves_other_questions_their_answer(real, other):
    question = "What is the fee for a wire to Spain?"
    real.add_case(question, "The fee is $5.")
    real.feedback(real.record(other, "The fee is $5."), 0, correction="The fee is $2.")
    assert (real.suggest(question).answer, real.suggest(other).answer) == (
        "The fee is $5.",
        "The fee is $2.",
    )


@in_the_server_too
def test_a_correction_can_be_corrected_back(real):
    for wrong, right in (("$5", "$8"), ("$8", "$9"), ("$9", "$5")):
        real.feedback(real.record(FEES[0], f"It is {wrong}."), 0, correction=f"It is {right}.")
        assert real.suggest(FEES[1]).answer == f"It is {right}."
        answers = {m.content for m in real.context(FEES[1]).messages if m.type == "ai"}
        assert answers == {f"It is {right}."}


def test_a_failure_does_not_count_against_its_opposite(real):
    question = "Can I cancel a transfer?"
    real.add_case(question, "You can cancel it.")
    before = real.suggest(question).confidence
    real.add_case(question, "You cannot cancel it.", reward=0)
    assert real.suggest(question).confidence == pytest.approx(before, abs=0.02)
    real.add_cases([{"input": question, "output": "You can cancel it.", "reward": 0}] * 2)
    assert real.suggest(question).answer is None


@in_the_server_too
def test_a_follow_up_matches_only_after_the_same_offer(real):
    cancel = ("I lost my card", "Shall I cancel your card?")
    real.record(*cancel, session_id="first")
    real.feedback(real.record("Yes please", "Your card is cancelled", session_id="first"), 1)
    real.record("What did I spend in May?", "Would you like a statement?", session_id="other")
    real.record(*cancel, session_id="same")
    assert "cancelled" not in shown(real.context("Yes please", session_id="other"))
    assert real.recall_cases("Yes please") == []
    assert real.recall_cases("No thanks", session_id="same") == []
    assert real.suggest("Yes please", session_id="same").answer == "Your card is cancelled"


@in_the_server_too
def test_a_follow_up_recalls_by_the_topic_of_the_window(real):
    real.add_case("How much is the metal card?", "$15 a month")
    real.add_case("How much is travel insurance?", "$4 a day")
    real.record("Do you offer travel insurance?", "Yes, we offer travel insurance.")
    assert real.suggest("and how much is that one?", session_id="default").answer == "$4 a day"


@in_the_server_too
def test_duplicates_take_one_slot_and_hide_nothing(memory):
    memory.add_cases([{"input": "reset my PIN", "output": FIX}] * 500)
    memory.add_case("reset my password", "Use the link.")
    found = memory.recall_cases("reset my PIN", min_confidence=0)
    assert [case.answer for case in found] == [FIX, "Use the link."]
    assert memory.context("reset my PIN").text.count(FIX) == 1


@in_the_server_too
@pytest.mark.usefixtures("unfitted")
def test_a_filter_applies_before_the_cut(memory):
    memory.add_cases({"input": f"reset my PIN {n}", "output": "English"} for n in range(300))
    memory.add_case("reset", "French", metadata={"language": "fr"})
    memory.add_turns(
        [{"text": "reset my PIN"}] * 300 + [{"text": "autre", "metadata": {"language": "fr"}}]
    )
    wanted = {"filter": {"language": "fr"}}
    assert memory.suggest("reset my PIN", min_confidence=0, **wanted).answer == "French"
    assert [turn.record.text for turn in memory.recall_turns("reset my PIN", **wanted)] == ["autre"]


def test_thumbs_move_a_prior_on_like_questions_only(real):
    prior = {"lost_card": 0.6, "pin": 0.4}
    alone = real.suggest(PIN, prior=prior)
    assert (alone.answer, alone.source, alone.confidence) == (
        "lost_card",
        "prior",
        pytest.approx(0.6),
    )
    real.add_case(PIN, "lost_card", reward=0)
    assert real.suggest("I forgot my PIN", prior=prior).answer == "pin"
    assert real.suggest("Will it snow in Oslo tomorrow?", prior=prior).answer == "lost_card"
    real.feedback(real.record(PIN, "pin"), 0, correction="security")
    learnt = real.suggest(PIN, prior=prior)
    assert (learnt.answer, learnt.source) == ("security", "memory")


@in_the_server_too
def test_each_case_says_why_it_was_recalled_or_dropped(memory):
    memory.add_case("wire fee", "five dollars", id="old")
    memory.add_cases(
        [{"id": "fix", "input": "wire fee", "output": "five dollars", "correction": "eight"}]
    )
    memory.add_case("wire fee", "free", reward=0, id="bad")
    memory.add_case("opening hours", "nine", id="far")
    (found,) = memory.recall_cases("wire fee")
    assert found.why.startswith("A correction")
    assert sum(found.parts.values()) == pytest.approx(found.score)
    ranked = RankedCases(
        memory._engine, prepare(memory._engine, Scope(), "wire fee", None, None), 4
    )
    assert ranked.dropped(4, 0.2) == {"old": "superseded", "bad": "bad rating", "far": "confidence"}


def test_stray_ratings_cost_little_confidence_and_a_second_answer_much(memory):
    def confidence(user, other):
        view = memory.for_user(user)
        view.add_cases(
            {
                "input": f"topic{n % 12} about{n % 12} on{n % 12} w{n}",
                "output": other(n) if n % 5 == 0 else f"label{n % 12}",
            }
            for n in range(360)
        )
        return view.suggest("topic0 about0 on0 again").confidence

    strays = confidence("ana", lambda n: f"stray{n // 5 % 23}")
    assert strays > 0.85 > confidence("ben", lambda n: f"second{n % 12}")


def test_noisy_ratings_are_noticed_and_outvoted(memory):
    def label(n):
        return f"label{(n + (n % 7 < 2) * (1 + n % 3)) % 4}"

    memory.add_cases(
        {"input": f"topic{n % 4} about{n % 4} w{n}", "output": label(n)} for n in range(200)
    )
    assert prepare(memory._engine, Scope(), "any", None, None).parameters.noise > 0.05
    assert label(0) != "label0"
    assert memory.suggest("topic0 about0 w0 again", min_confidence=0).answer == "label0"


def test_a_bank_of_distinct_facts_stays_confident(real):
    places = ["Lisbon", "Oslo", "Quito", "Hanoi", "Lagos", "Perth", "Cairo", "Lima"]
    things = ["wifi password", "door code", "phone extension", "printer name", "parking spot"]
    facts = {
        (t, p): str(1000 + 37 * n)
        for n, (t, p) in enumerate((t, p) for t in things for p in places)
    }
    real.add_cases(
        {"input": f"What is the {t} of the {p} office?", "output": f"It is {a}."}
        for (t, p), a in facts.items()
    )
    for (thing, place), answer in facts.items():
        assert real.suggest(f"I need the {place} {thing}").answer == f"It is {answer}."


def test_a_fitted_bank_of_few_labels_still_abstains(real):
    real.add_cases(
        {"input": question, "output": f"label{n // 20}"}
        for n, (question, _) in enumerate(SMALL_TALK[:60])
    )
    assert prepare(real._engine, Scope(), "any", None, None).parameters.labels
    assert real.suggest("Is surfing hard to learn?").answer == "label0"
    assert real.recall_cases("How do I file a tax return?") == []


def test_the_same_number_in_another_unit_is_not_corrected(real):
    real.record("How long does a wire transfer take?", "It takes 5 business days.")
    real.feedback(real.record(FEES[0], "The fee is $5."), 0, correction="The fee is $8.")
    assert real.context(FEES[0]).messages[1].content == "It takes 5 business days."


def test_a_correction_leaves_the_same_sentence_about_another_thing(real):
    real.add_case("What is the fee for a domestic wire?", "It is $5.")
    case = real.record("What is the fee for an international wire?", "It is $5.")
    real.feedback(case, 0, correction="It is $30.")
    assert real.suggest("What is the fee for a domestic wire?").answer == "It is $5."


@in_the_server_too
def test_a_second_correction_of_one_case_supersedes_the_first(real):
    case = real.record(FEES[0], "It is $5.")
    real.feedback(case, 0, correction="It is $8.")
    real.feedback(real.record(FEES[1], "It is $8.", context=real.context(FEES[1])), 1)
    real.feedback(case, 0, correction="It is $9.")
    assert "$8" not in shown(real.context(FEES[1]))
    assert [found.record.id for found in real.suggest(FEES[1]).evidence] == [case]


@pytest.mark.parametrize("question", ["What is this charge?", "How do I cancel it?"])
def test_a_corrected_question_works_when_asked_again_mid_conversation(memory, question):
    memory.record("What are your opening hours?", "Nine to five.")
    memory.feedback(memory.record(question, "No idea."), 0, correction="See your statement.")
    assert memory.suggest(question, session_id="default").answer == "See your statement."
