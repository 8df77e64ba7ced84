import pytest

from langchain_memento import ErasedError, Memento

pytestmark = pytest.mark.stores("sqlite", "pgvector")

FEE = "What is the wire fee?"


def test_look_alike_ids_are_fully_apart(memory):
    names = ["a", "a.b", "a_", "a%", "A", "a\0b", "shared"]
    views = [memory, *map(memory.for_user, names), memory.for_tenant("a").for_user("a")]
    for n, view in enumerate(views):
        view.feedback(view.record(FEE, f"answer {n}", id="same"), 1)
    for n, view in enumerate(views):
        assert [case.answer for case in view.recall_cases(FEE, min_confidence=0)] == [f"answer {n}"]
        assert {turn.record.text for turn in view.recall_turns(FEE)} == {FEE, f"answer {n}"}
    assert memory.users() == sorted(names)


def test_a_small_user_is_not_crowded_out(memory):
    memory.for_user("big").add_turns({"text": f"card lost {n}"} for n in range(5000))
    memory.for_user("small").add_turns({"text": f"card lost {n}"} for n in range(3))
    assert len(memory.for_user("small").recall_turns("card lost")) == 3


def test_shared_cases_reach_the_tenant_and_shared_turns_nobody(memory):
    memory.shared.add_case(FEE, "Five dollars")
    turn = memory.shared.add_turn(FEE)
    ana = memory.for_user("ana")
    assert ana.suggest(FEE).answer == "Five dollars"
    assert ana.recall_turns(FEE) == []
    assert memory.for_tenant("other").suggest(FEE).answer is None
    with pytest.raises(KeyError):
        ana.get(turn)


def test_feedback_on_a_shared_case_stays_private(memory):
    case = memory.shared.add_case(FEE, "Five dollars")
    ana, ben, cy = map(memory.for_user, ("ana", "ben", "cy"))
    ana.feedback(case, 0, correction="Free for students")
    cy.feedback(case, 0)
    assert [view.suggest(FEE).answer for view in (ana, ben, cy)] == [
        "Free for students",
        "Five dollars",
        None,
    ]
    with pytest.raises(KeyError, match="shared case"):
        ben.forget(case)
    ana.forget(case)
    assert ana.suggest(FEE).answer == "Five dollars"


def test_a_published_correction_supersedes_for_everyone(memory):
    memory.shared.add_case(FEE, "Five dollars")
    ana = memory.for_user("ana")
    case = ana.record(FEE, "Five dollars", session_id="s", metadata={"email": "ana@example.com"})
    ana.feedback(case, 0, correction="Eight dollars", note="private")
    copy = memory.shared.get(ana.publish(case))
    assert (copy.metadata, copy.session_id, copy.note, copy.owner) == ({}, None, None, None)
    assert ana.publish(case) == copy.id
    assert [c.answer for c in memory.for_user("ben").recall_cases(FEE)] == ["Eight dollars"]


@pytest.mark.parametrize("remove", [lambda v, case: v.forget(case), lambda v, case: v.erase()])
@pytest.mark.parametrize(
    ("reworded", "stays"),
    [({}, False), ({"input": "wire fee"}, False), ({"input": "wire fee", "output": "$5"}, True)],
)
def test_a_copy_goes_with_its_source_unless_both_texts_changed(memory, remove, reworded, stays):
    ana, ben = memory.for_user("ana"), memory.for_user("ben")
    case = ana.add_case(FEE, "Five dollars")
    ben.feedback(ana.publish(case, **reworded), 1)
    remove(ana, case)
    assert bool(ben.recall_cases(FEE, min_confidence=0)) == stays
    assert bool(list(memory.shared.records())) == stays


@pytest.mark.stores("sqlite")
def test_erasing_takes_one_user_out_of_the_files(memory, path):
    ana, ben = memory.for_user("ana"), memory.for_user("ben")
    ana.feedback(ana.record("zebrafish question", "zebrafish answer"), 0, correction="zebrafish")
    ana.context("zebrafish")
    ben.add_turn("goldfish")
    ana.erase()
    files = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert b"zebrafish" not in files
    assert b"goldfish" in files
    assert [event.type for event in ana.events()] == ["ERASE"]
    assert memory.users() == ["ben"]


def test_erasing_everyone_stops_at_the_tenant(memory):
    shop = memory.for_tenant("shop")
    for view in (memory.for_user("ana"), shop, shop.shared, shop.for_user("ana")):
        view.add_case(FEE, "Five dollars")
    shop.erase(everyone=True)
    assert shop.for_user("ana").suggest(FEE).answer is None
    assert (shop.users(), shop.stats().cases, memory.users()) == ([], 0, ["ana"])


@pytest.mark.parametrize("everyone", [False, True])
def test_an_answer_begun_before_an_erasure_is_not_written_back(memory, everyone):
    ana = memory.for_user("ana")
    context = ana.context(FEE)
    (memory if everyone else ana).erase(everyone=everyone)
    with pytest.raises(ErasedError):
        ana.record(FEE, "Five dollars", context=context)
    assert list(ana.records()) == []


def test_an_index_held_elsewhere_follows_an_erasure(memory, path, toy):
    memory.add_case(FEE, "Five dollars")
    with Memento(path, embeddings=toy) as other:
        assert other.suggest(FEE).answer == "Five dollars"
        memory.erase()
        memory.add_case("Opening hours?", "Nine to five")
        assert [case.answer for case in other.recall_cases(FEE, min_confidence=0)] == [
            "Nine to five"
        ]


def test_a_thumbs_up_does_not_hide_a_later_shared_correction(memory):
    case, ben = memory.shared.add_case(FEE, "It is $5."), memory.for_user("ben")
    ben.feedback(case, 1)
    memory.shared.feedback(case, 0, correction="It is $8.")
    assert [found.answer for found in ben.recall_cases(FEE)] == ["It is $8."]


def test_the_latest_publication_wins(memory):
    ana = memory.for_user("ana")
    case = ana.record(FEE, "It is $5.")
    for fee in ("It is $8.", "It is $9.", "It is $8."):
        ana.feedback(case, 0, correction=fee)
        ana.publish(case)
        assert memory.for_user("ben").suggest(FEE).answer == fee


def test_rewording_keeps_the_wrong_answer_private(memory):
    ana = memory.for_user("ana")
    case = ana.record("Fee for account 4417?", "Account 4417 pays $5.")
    ana.feedback(case, 0, correction="It is $8.")
    assert "4417" not in repr(memory.shared.get(ana.publish(case, input=FEE)).output)
    assert memory.for_user("ben").suggest(FEE).answer == "It is $8."
