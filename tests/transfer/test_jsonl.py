import io
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from langchain_memento import Memento, MementoError
from langchain_memento.arguments.retention import Retention
from langchain_memento.store import dump
from langchain_memento.transfer.jsonl import Imported, Views, export, load
from tests.toy import ToyEmbeddings

FEE = "What is the wire fee?"
QUERIES = [FEE, "Yes please", "Where do I live?", "question 7 about topic 1", "記憶"]
EVERYTHING = Views()


def fill(memory):
    ana, ben = memory.for_user("ana"), memory.for_user("ben")
    ana.forget(ana.remember("secret", "gone"))
    ana.remember("home/city", "Leeds", at="2020-01-01")
    ana.remember("home/city", "Porto", importance=0.9)
    ana.add_record("lesson", "Quote the wire fee in dollars.", ttl=timedelta(days=9))
    ana.add_turn("記憶 \u2028 \x00 {x}", speaker="Mei", metadata={"a": [1, None]})
    ana.add_turn("Long gone", at="2001-01-01", ttl=1)
    ana.record(FEE, "It is $5.", id="fee", steps=[{"tool": "fees"}])
    ana.feedback("fee", 1, source="judge")
    ana.feedback("fee", 0, correction="It is $7.", note="old")
    ana.feedback("fee", 0, correction="It is $8.", at="2019-01-01")
    ana.feedback("fee", 1, source="judge")
    ben.feedback(ana.publish("fee"), 0, correction="It is free for Ben.")
    ana.feedback(ana.add_case("Hours?", "9 to 5"), 1, note="Give the time zone.")
    assert ana.learn()
    ana.clear_window()
    ana.record("Can you cancel my card?", "Shall I cancel it?", context=ana.context(FEE), id="ask")
    ana.feedback(ana.record("Yes please", "Your card is cancelled."), 1)
    ana.record("Can you cancel my card?", "Shall I cancel it?")
    memory.for_tenant("acme").add_cases(
        {"input": f"question {n} about topic {n % 3}", "output": f"label_{n % 3}"}
        for n in range(40)
    )
    ben.add_turns({"text": f"I walked {n} miles to the lake on day {n}."} for n in range(12))
    assert ben.consolidate(keep=0.5).summaries


def observed(view):
    contexts = [view.context(query) for query in QUERIES]
    return {
        "records": list(view.records()),
        "prompts": [(one.text, one.messages) for one in contexts],
        "cases": [[(c.record, round(c.confidence, 6)) for c in one.cases] for one in contexts],
        "facts": [
            (f.value, f.status, f.history) for f in map(view.lookup, ("home/city", "secret"))
        ],
        "blame": [view.blame(case.id) for case in view.records(kind="case")],
    }


def views_of(memory):
    users = [memory.for_user(name) for name in ("ana", "ben")]
    return [memory, memory.shared, memory.for_tenant("acme"), *users]


def exported(path, views=EVERYTHING):
    file = io.BytesIO()
    export(path, file, views)
    return file.getvalue().splitlines(keepends=True)


def tables(path):
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: list(map(dict, db.execute(f"SELECT * FROM {name}"))) for (name,) in names}


@pytest.fixture
def lines(memory, path):
    fill(memory)
    return exported(path)


@pytest.fixture
def other(tmp_path):
    return tmp_path / "other.db"


@pytest.fixture
def copy(other, toy):
    with Memento(other, embeddings=toy) as opened:
        yield opened


@pytest.mark.stores("sqlite", "postgres")
def test_a_copy_holds_and_recalls_the_same_for_every_user_and_tenant(memory, lines, other, copy):
    assert copy.for_user("ana").recall_cases(FEE) == []  # its indexes must catch up
    load(other, lines, EVERYTHING)
    assert list(map(observed, views_of(copy))) == list(map(observed, views_of(memory)))
    assert copy.for_user("ana").suggest(FEE).answer == "It is $8."
    assert "記憶".encode() in b"".join(lines)


def test_every_column_of_every_table_is_carried(memory, path, other):
    fill(memory.for_tenant("first"))
    memory.close()
    load(other, exported(path), EVERYTHING)
    renumbered = {"pk", "record", "source", "target", "last", "revision", "learnt", "view"}

    def content(path):
        found = tables(path)
        found["events"] = [one for one in found["events"] if one["reason"] != "import"]
        return {
            name: sorted(str({k: v for k, v in row.items() if k not in renumbered}) for row in rows)
            for name, rows in found.items()
            if name not in ("sqlite_sequence", "tombstones")
        }

    assert content(other) == content(path)
    # A column that nothing above has set would pass unnoticed.
    derived = {"pk", "view", "family", "revision", "claimed"}
    assert set(tables(path)["records"][0]) == {*dump.RECORD, *dump.MOMENTS, *derived}


def test_importing_twice_or_into_the_source_changes_nothing(lines, path, other):
    first = load(other, lines, EVERYTHING)
    for target in (other, path):
        before = tables(target)
        assert load(target, lines, EVERYTHING) == Imported(0, 0, first.records)
        assert tables(target) == before


def test_a_later_export_brings_an_earlier_copy_up_to_date(memory, lines, path, other, copy):
    load(other, lines, EVERYTHING)
    observed(copy.for_user("ana"))
    ana = memory.for_user("ana")
    ana.feedback("fee", 0, correction="It is $9.")
    ana.remember("home/city", "Oslo")
    ana.clear_window()
    assert replace(load(other, exported(path), EVERYTHING), skipped=0) == Imported(1, 1, 0)
    load(other, lines, EVERYTHING)
    assert observed(copy.for_user("ana")) == observed(ana)


def test_a_published_copy_still_goes_with_its_source(lines, path, other, copy):
    load(other, exported(path, Views(shared=True)), EVERYTHING)
    load(other, exported(path, Views(user="ana")), EVERYTHING)
    assert copy.shared.stats().cases == 1
    copy.for_user("ana").erase()
    assert copy.shared.stats().cases == 0


@pytest.mark.parametrize("order", ["ana shared ben", "ben ana shared", "shared ben ana"])
def test_copies_go_with_their_source_in_whatever_order_the_views_were_imported(
    memory, path, other, copy, order
):
    ana = memory.for_user("ana")
    memory.for_user("ben").feedback(ana.publish(ana.add_case("My goldfish?", "Feed it.")), 1)
    for name in order.split():
        views = Views(shared=True) if name == "shared" else Views(user=name)
        load(other, exported(path, views), EVERYTHING)
    assert (copy.shared.stats().cases, copy.for_user("ben").stats().cases) == (1, 1)
    copy.for_user("ana").erase()
    assert b"goldfish" not in b"".join(exported(other))


def test_one_users_export_has_nothing_of_another_and_can_be_renamed(lines, path, other, copy):
    bens = exported(path, Views(user="ben"))
    assert not any(word in b"".join(bens) for word in (b'"ana"', b"Porto", b"acme"))
    load(other, bens, Views(tenant="new", user="cy"))
    assert copy.for_tenant("new").for_user("cy").suggest(FEE).answer == "It is free for Ben."
    with pytest.raises(MementoError, match="would be merged"):
        load(other, lines, Views(user="cy"))


@pytest.mark.stores("sqlite", "postgres")
def test_an_erased_user_leaves_no_trace(memory, lines, path):
    memory.for_user("ben").erase()
    assert b'"ben"' in b"".join(lines)
    assert b'"ben"' not in b"".join(exported(path))


def test_the_order_of_ratings_and_of_use_survives_a_pruned_log(path, other, toy):
    policy = Retention(max_events=4, capacity=3)
    with Memento(path, embeddings=toy, retention=policy) as memory:
        ids = [memory.add_case(f"question {n}", "answer") for n in range(3)]
        for n in range(20):
            memory.feedback(ids[0], 0, correction=f"answer {n}")
    load(other, exported(path), EVERYTHING)
    with Memento(other, embeddings=toy, retention=policy) as copy:
        with pytest.raises(MementoError, match="no longer reaches"):
            copy.replay(1)
        copy.add_case("one more", "answer")
        assert [one.id for one in copy.records()][:2] == [ids[0], ids[2]]
        assert copy.get(ids[0]).correction == "answer 19"


def test_a_memory_on_another_model_embeds_the_export_again(lines, other):
    model = ToyEmbeddings("other", 128)
    with Memento(other, embeddings=model) as copy:
        copy.for_user("ana").remember("home/city", "Rome")
        load(other, lines, EVERYTHING, model)
        ana = copy.for_user("ana")
        assert ana.suggest(FEE).answer == "It is $8."
        assert ana.suggest("Yes please", session_id="default").answer == "Your card is cancelled."
        assert ana.lookup("home/city").value == "Porto"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "lines are missing"),
        (lambda lines: lines[:-4] + lines[-3:], "lines are missing"),
        (lambda lines: [*lines[:20], lines[20][:50]], "line 21: it is cut off"),
        (
            lambda lines: [one.replace(b"Porto", b"Paris") for one in lines],
            r"line \d+: it is not as",
        ),
    ],
)
def test_a_damaged_export_is_refused_whole(lines, other, damage, message):
    with pytest.raises(MementoError, match=message):
        load(other, damage(lines), EVERYTHING)
    assert not any(tables(other).values())


def test_a_clash_of_ids_or_a_dry_run_stores_nothing(lines, other, copy):
    assert load(other, lines, EVERYTHING, dry_run=True).records > 40
    assert not any(tables(other).values())
    copy.for_user("ana").add_case("Something else", "entirely", id="ask")
    before = tables(other)
    with pytest.raises(MementoError, match=r"line \d+: the id 'ask' is already used"):
        load(other, lines, EVERYTHING)
    assert tables(other) == before


def test_an_export_survives_another_programs_spacing_and_line_ends(lines, other):
    resaved = [json.dumps(json.loads(line), sort_keys=True).encode() + b"\r\n" for line in lines]
    assert load(other, [b"\xef\xbb\xbf" + resaved[0], *resaved[1:], b"\r\n"], EVERYTHING).records
