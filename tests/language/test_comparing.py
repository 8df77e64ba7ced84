import pytest

from langchain_memento import language

pytestmark = pytest.mark.stores("sqlite")


def test_a_text_holds_only_whole_words_in_their_order():
    text = "I know New York, and like it."
    assert language.holds(text, "new york")
    for part in ("no", "York New", "", "?"):
        assert not language.holds(text, part)


def test_the_canonical_form_ignores_case_spacing_and_a_closing_mark():
    assert language.canonical("  What is  the FEE? ") == language.canonical("what is the fee")
    assert language.canonical("It is 1.5") != language.canonical("It is 15")
    assert language.canonical("?") != language.canonical("!")


@pytest.mark.parametrize(
    ("first", "second"),
    [("The fee is $5.", "the fee is $5"), ("Yes, you can!", "Yes you can."), ("Refund", "refund")],
)
def test_answers_that_say_the_same_share_a_key(first, second):
    assert language.answer_key(first) == language.answer_key(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The fee is $5.", "The fee is $8."),
        ("The fee is $5.", "The fee is €5."),
        ("It takes 1.5 days.", "It takes 15 days."),
        ("You can cancel.", "You cannot cancel."),
        ("WHERE age < 18", "WHERE age > 18"),
        ("Ana pays Ben.", "Ben pays Ana."),
    ],
)
def test_answers_that_differ_in_substance_have_different_keys(first, second):
    assert language.answer_key(first) != language.answer_key(second)


@pytest.mark.parametrize(
    ("answer", "repeats"),
    [
        ("A wire costs $5.", True),
        ("Good question. A wire costs $5, as ever.", True),
        ("You will pay $5 for it.", True),
        ("A wire costs $8.", False),
        ("It was $5, and now it is $8.", False),
        ("You will pay $50 for it.", False),
        ("It takes 5 days.", False),
    ],
)
def test_an_answer_repeats_a_corrected_one_if_it_states_the_old_amount(answer, repeats):
    keys = map(language.answer_key, (answer, "A wire costs $5.", "A wire costs $8."))
    assert language.repeats(*keys) is repeats


@pytest.mark.parametrize(
    ("first", "second", "different"),
    [
        ("Flights to Paris", "Flights to Rome", True),
        ("Where is order 1234?", "Where is order 5678?", True),
        ("Flights to Paris", "Any flights to paris?", False),
        ("Flights to Paris", "Show me flights", False),
    ],
)
def test_texts_name_different_things_only_if_each_has_its_own(first, second, different):
    assert language.name_different_things(first, second) is different
    assert language.name_different_things(second, first) is different


def test_one_sentence_about_two_things_differs_by_one_meaningful_word():
    wire = "What does a domestic wire cost?"
    assert language.swap_one_word(wire, "What does an international wire cost?")
    assert not language.swap_one_word(wire, wire)
    assert not language.swap_one_word(wire, "What did a domestic wire cost?")
    assert not language.swap_one_word(wire, "What does a foreign cheque cost?")


def test_only_values_that_came_from_the_question_are_blanked():
    answer = "Order 1234 reaches Porto in 3 days."
    question = "When does order 1234 get to Porto?"
    assert language.without_copied(answer, question) == "Order _ reaches _ in 3 days."
