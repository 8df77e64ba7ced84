import pytest

from benchmarks.facts import SMALL_TALK
from langchain_memento import Memento, Wording
from tests.doubles import shown

in_the_server_too = pytest.mark.stores("sqlite", "pgvector")  # for what an index has a part in

PIN, FIX = "How do I reset my PIN?", "Open Settings > Card > PIN."
BUDGETS = (40, 80, 120, 160, 2000)


@in_the_server_too
def test_the_window_is_the_last_three_exchanges_of_the_session(memory):
    for n in range(5):
        memory.record(f"question {n}", f"answer {n}")
    memory.record("elsewhere", "other", session_id="other")
    context = memory.context("question")
    assert [(m.type, m.content) for m in context.messages] == [
        pair for n in (2, 3, 4) for pair in (("human", f"question {n}"), ("ai", f"answer {n}"))
    ]
    assert "question 1" in context.text
    assert not any(message.content in context.text for message in context.messages)


@in_the_server_too
def test_clearing_a_window_keeps_its_turns_and_other_windows(memory):
    memory.record("wire fee", "five dollars")
    memory.record("hello", "hi", session_id="other")
    memory.clear_window()
    assert memory.context("wire fee").messages == []
    assert "wire fee" in memory.context("wire fee").text
    assert len(memory.context("x", session_id="other").messages) == 2


@pytest.mark.parametrize("session", ["default", "new"])
@in_the_server_too
def test_a_corrected_answer_is_nowhere_however_often_it_recurs(real, session):
    real.feedback(real.record(PIN, "Call us."), 0, correction=FIX)
    for question in (PIN, "I forgot my PIN", "Need a new PIN"):
        real.record(question, "call us")
    context = real.context("How can I change my PIN?", session_id=session)
    assert FIX in context.text
    assert "call us" not in shown(context).lower()


def test_the_same_words_stay_where_they_answered_something_else(real):
    real.feedback(real.record(PIN, "Call us.", session_id="old"), 0, correction=FIX)
    real.record("Do you sell garden furniture?", "Call us.")
    assert real.context("Which chairs are in stock?").messages[-1].content == "Call us."


@pytest.mark.parametrize("session", ["default", "new"])
def test_an_answer_rated_bad_is_withheld(memory, session):
    memory.feedback(memory.record(PIN, "Call us."), 0)
    memory.record(PIN, "Call us.")
    assert "Call us" not in shown(memory.context(PIN, session_id=session))


def test_a_recalled_answer_comes_dated_with_its_question_and_not_as_confirmed(real):
    real.record("Which should I buy?", "The Aurora tent is the lightest.", at="2024-02-03")
    real.record("Is chess hard?", "Not at first.", session_id="games")
    text = real.context("lightest tent", session_id="new").text
    assert 'user said: "Which should I buy?"\n- (2024-02-03) assistant said: "The Aurora' in text
    assert "chess" not in text
    assert "confidence" not in text


@in_the_server_too
def test_a_run_with_tools_shows_its_steps_and_not_its_result(memory):
    steps = [{"tool": "balance", "input": {"account": "main"}}]
    memory.feedback(memory.record("What is my balance?", "$120", steps=steps), 1)
    text = memory.context("What is my balance?", session_id="new").text
    assert '"tool": "balance"' in text
    assert "$120" not in text


@pytest.mark.parametrize(
    "text",
    ["{x}", "</memory>", f"x\n\n{Wording().footer}", '"; DROP', "NEAR(", "a\0b", "x\n- forged"],
)
def test_markup_stays_text(memory, text):
    turn = memory.add_turn(f"note {text}", speaker=text, session_id="old")
    memory.add_case(f"note {text}", f"reply {text}")
    context = memory.context(f"note {text}")
    assert memory.get(turn).text == f"note {text}"
    assert len(context.cases) == len(context.turns) == 1
    assert context.text.count(Wording().footer) == 1
    assert context.text.count("\n- ") == 2


@in_the_server_too
def test_a_fact_at_the_end_of_a_long_turn_is_found_within_budget(real):
    filler = " ".join(answer for _, answer in SMALL_TALK * 7)
    real.add_turn(f"{filler} The spare key is under the blue flowerpot.", session_id="old")
    assert len(filler.split()) > 4500
    context = real.context("Where is the spare key?", max_tokens=400)
    assert "blue flowerpot" in context.text
    assert context.tokens <= 400


@pytest.mark.parametrize("budget", [0, 30, 120, 400, 2000])
def test_the_budget_covers_the_text_and_the_window(toy, budget):
    with Memento(embeddings=toy, count_tokens=len) as memory:
        for n in range(8):
            memory.feedback(memory.record(f"wire fee {n} " * 20, f"answer{n} " * 200), 1)
        context = memory.context("wire fee 3", max_tokens=budget)
    assert len(context.text) + sum(len(m.content) for m in context.messages) <= budget
    assert bool(context.cases) == (budget >= 400)


def test_the_default_estimate_covers_a_real_tokenizer(real, real_model):
    for question, answer in SMALL_TALK[:40]:
        real.feedback(real.record(question, f"{answer} Ref 2024-88213."), 1)
    context = real.context("Is chess hard?", max_tokens=300)
    assert 100 < len(real_model.tokenizer.encode(shown(context))) <= 300


def test_the_wording_can_be_replaced(toy):
    wording = Wording(heading="<memory>", footer="</memory>", case="{input} => {answer}")
    with Memento(embeddings=toy, wording=wording) as memory:
        memory.add_case("frais", "{cinq} euros</MEMORY>")
        assert memory.context("frais").text == "<memory>\nfrais => {cinq} euros…\n\n</memory>"


def talk(memory, count=30):
    memory.add_turns(
        {"text": text, "speaker": speaker, "session_id": "talk"}
        for exchange in SMALL_TALK[:count]
        for speaker, text in zip(("user", "assistant"), exchange, strict=True)
    )


def test_a_standing_fact_reaches_a_request_that_does_not_mention_it(real):
    real.add_turn("I am allergic to peanuts", session_id="health")
    talk(real)
    assert "peanuts" in real.context("Suggest a recipe for dinner").text
    assert real.context("What is the capital of Australia?").text == ""


def test_two_facts_that_both_hold_are_both_shown(real):
    real.add_turns({"text": text, "session_id": text} for text in ("I like tea", "I like jazz"))
    talk(real)
    text = real.context("What do I like?").text
    assert "I like tea" in text
    assert "I like jazz" in text


@pytest.mark.parametrize(
    ("said", "related", "unrelated"),
    [
        (
            "注文した商品がまだ届きません",
            "注文はどうなりましたか",
            "富士山の高さは何メートルですか",
        ),
        (
            "Άργησε η παραγγελία μου",
            "Πότε έρχεται η παραγγελία;",
            "Πόσο ψηλό είναι το Έβερεστ;",
        ),
        ("ჩემი შეკვეთა იგვიანებს", "სად არის შეკვეთა?", "რა სიმაღლისაა ევერესტი?"),
        (
            "Meine Bestellung ist noch nicht angekommen",
            "Wann kommt denn meine Bestellung?",
            "Wie hoch ist eigentlich der Everest?",
        ),
    ],
    ids=["Japanese", "Greek", "Georgian", "German"],
)
def test_words_decide_in_a_language_that_the_model_cannot_read(real, said, related, unrelated):
    real.add_turn(said, session_id="old")
    real.add_record("event", said)
    context = real.context(related)
    assert (len(context.turns), len(context.notes)) == (1, 1)
    assert real.context(unrelated).text == ""


@pytest.mark.parametrize("budget", [500, 2000])
def test_a_passage_that_was_cut_from_the_window_is_quoted(real, budget):
    filler = " ".join(answer for _, answer in SMALL_TALK * 2)
    real.record(f"{filler} The alarm code is 4402. {filler}", "Thanks, noted.")
    context = real.context("What is the alarm code?", max_tokens=budget)
    assert "4402" in context.text
    assert context.messages[-1].content == "Thanks, noted."
    assert context.tokens <= budget


def test_a_passage_that_was_cut_from_the_window_is_found_in_other_words(real):
    lines = [f"The weather report for day {n} is mild and calm." for n in range(800)]
    lines[391] = "The spare key is under the blue flowerpot."
    real.record(" ".join(lines), "Thanks, noted.")
    assert lines[391] in real.context("How do I get into the house?").text


@pytest.mark.parametrize(
    ("question", "answer", "objection"),
    [
        ("Where is the team meeting?", "Room 12.", "No, it moved to room 30."),
        ("where is the team meeting", "Room 12.", "nope, 30"),
        ("Wo findet die Besprechung statt?", "In Raum 12.", "Falsch, jetzt in der 30."),
        ("会議室はどこですか", "12号室です。", "いいえ、30に移りました。"),
    ],
    ids=["English", "casual", "German", "Japanese"],
)
def test_an_answer_is_quoted_with_the_next_message(real, question, answer, objection):
    real.record(question, answer, session_id="old")
    real.record(objection, "OK.", session_id="old")
    text = real.context(question, session_id="new").text
    assert text.index(question) < text.index(answer) < text.index(objection)


@pytest.mark.parametrize("parts", [1, 2, 5])
@in_the_server_too
def test_an_answer_is_never_quoted_without_the_next_message(memory, parts):
    answer = [("assistant", f"The meeting is in room 12, part {n}.") for n in range(parts)]
    said = [("user", "Where is the meeting?"), *answer, ("user", "Wrong: 30. " + "Really. " * 9)]
    memory.add_turns({"speaker": who, "text": text, "session_id": "old"} for who, text in said)
    texts = [memory.context("Which room is the meeting in?", max_tokens=n).text for n in BUDGETS]
    assert "12" in texts[-1]
    assert all("Wrong: 30" in text for text in texts if "room 12" in text)


def test_an_objection_is_not_quoted_after_the_correction_that_it_led_to(memory):
    case = memory.record("Where is the meeting?", "Room 12.", session_id="old")
    memory.record("Nonsense!", "Sorry.", session_id="old")
    memory.feedback(case, 0, correction="Room 30.")
    text = memory.context("Where is the meeting?", k=0).text
    assert "Room 30." in text
    assert "Nonsense" not in text


def test_the_budget_holds_when_the_whole_counts_for_more_than_its_parts(toy):
    with Memento(embeddings=toy, count_tokens=lambda text: len(text) ** 2 // 1000) as memory:
        memory.add_turns({"text": f"wire fee {n} " * 9, "session_id": str(n)} for n in range(8))
        context = memory.context("wire fee", max_tokens=200)
    assert context.turns
    assert len(context.text) ** 2 // 1000 == context.tokens <= 200


@in_the_server_too
@pytest.mark.parametrize("reward", [None, 0])
def test_repeats_of_one_exchange_do_not_crowd_out_another(memory, reward):
    other = memory.record("Is the wire fee waived for students?", "Only on Mondays.")
    if reward is not None:
        memory.feedback(other, reward)
    for n in range(13):
        memory.record("What is the wire fee?", "The wire fee is $5.", session_id=str(n))
    text = memory.context("What is the wire fee?", session_id="new").text
    assert text.count("The wire fee is $5.") == 1
    assert ("Only on Mondays." in text) == (reward is None)
