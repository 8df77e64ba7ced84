import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from langchain_memento import Memento, MementoError, Retention
from tests.doubles import shown

LOST = [
    "I lost my card",
    "My card is lost",
    "I have lost my bank card",
    "Help, I can't find my card",
]
FEE = ["What is the wire fee?", "How much is a wire?", "What does a wire cost?", "Wire charges?"]


def ago(days):
    return datetime.now(UTC) - timedelta(days)


def bank(memory):
    pairs = [(q, "Freeze it.") for q in LOST] + [(q, "It is $5.") for q in FEE]
    return memory.add_cases({"input": q, "output": a, "at": ago(90)} for q, a in pairs)


@pytest.mark.stores("sqlite", "postgres")
def test_by_default_nothing_distinct_is_dropped(memory):
    bank(memory)
    memory.add_turn("An old remark", at=ago(900), importance=0.01)
    report = memory.consolidate()
    assert (report.before, report.after) == (9, 9)


def test_compressed_cases_still_answer_and_can_be_corrected(real):
    cases = bank(real)
    planned = real.consolidate(keep=0.25, dry_run=True)
    assert real.stats().cases == 8
    report = real.consolidate(keep=0.25)
    assert replace(planned, dry_run=False, summaries=[]) == replace(report, summaries=[])
    assert (sorted(report.compressed), report.after) == (sorted(cases), 2)
    assert real.suggest("Where has my card gone?").answer == "Freeze it."
    real.feedback(real.record(FEE[0], "It is $5."), 0, correction="It is $8.")
    assert "$5" not in shown(real.context(FEE[0]))


def test_the_policy_compresses_only_past_its_threshold_and_spares_what_matters(path, toy):
    with Memento(path, embeddings=toy, retention=Retention(compress_above=12)) as memory:
        bank(memory)
        assert memory.consolidate().compressed == []
        spared = [
            memory.add_case("I lost my card today", "Freeze it."),
            memory.add_case("I lost my card now", "Freeze it.", importance=0.9, at=ago(90)),
            memory.add_case("I lost my card again", "Freeze it.", reward=0, at=ago(90)),
            memory.add_case("I lost my card too", "Freeze it.", metadata={"a": 1}, at=ago(90)),
            *memory.add_cases([{"input": "lost card", "output": "No", "correction": "Freeze it."}]),
        ]
        assert memory.consolidate().compressed
        assert [memory.get(id).id for id in spared] == spared


def test_duplicates_merge_unless_their_ratings_disagree(memory):
    memory.add_cases([{"input": "the fee", "output": "$5"}] * 5)
    memory.add_cases({"input": "the rate", "output": "2%", "reward": r} for r in (1, 1, 0))
    memory.add_turns([{"text": "I bank from Portugal", "at": "2024-01-01"}] * 2)
    assert len(memory.consolidate().merged) == 5
    assert memory.suggest("the fee").answer == "$5"


def test_importance_decays_once_and_what_fades_is_dropped(path, toy):
    with Memento(path, embeddings=toy, retention=Retention(decay=timedelta(10))) as memory:
        fading = memory.add_turn("ten days old", at=ago(10))
        memory.remember("faded", "x", at=ago(100))
        memory.remember("critical", "x", at=ago(100), importance=0.7)
        memory.remember("used", "x", at=ago(100))
        memory.lookup("used")
        assert memory.consolidate().decayed == [fading]
        memory.consolidate()
        assert memory.get(fading).importance == pytest.approx(0.25, abs=0.001)
        statuses = [memory.lookup(key).status for key in ("faded", "critical", "used")]
        assert statuses == ["evicted", "found", "found"]


def test_what_keeps_being_used_is_promoted(memory):
    used = memory.add_case("the fee", "$5")
    memory.add_case("opening hours", "Nine")
    for _ in range(5):
        memory.suggest("the fee")
    assert memory.consolidate().promoted == [used]
    assert memory.get(used).tier == "long"


@pytest.fixture
def compressed_chat(memory):
    said = ["My locker code is 4417 at Brantwick gym", "Hello", "Nice", "I keep bees near Ghent"]
    ids = [memory.record(text, "Bananas.", at=ago(90)) for text in said]
    memory.feedback(ids[0], 0)
    memory.consolidate(keep=0.25)
    return ids


def test_old_turns_become_a_summary_that_quotes_no_answer(memory, compressed_chat):
    assert memory.stats().kinds == {"case": 1, "summary": 1}
    context = memory.context("What is my locker code?")
    assert "4417" in context.text
    assert "Bananas" not in shown(context)


def test_forgetting_a_quoted_turn_takes_its_summary_and_brings_back_the_rest(
    memory, compressed_chat
):
    memory.forget(compressed_chat[0])
    assert "4417" not in repr(list(memory.records()))
    assert memory.recall_turns("bees")[0].record.text == "I keep bees near Ghent"


def test_forgetting_a_summary_forgets_what_it_stood_for(memory, compressed_chat):
    before = next(memory.events(type="COMPRESS")).seq - 2
    memory.forget(next(memory.records(kind="summary")).id)
    assert memory.replay(before) == []


def test_the_window_and_the_turns_that_await_a_flush_are_spared(path, toy, model):
    with Memento(path, embeddings=toy, llm=model) as memory:
        memory.add_turns({"text": f"remark {n}"} for n in range(20))
        assert memory.consolidate(keep=0.25).compressed == []
    with Memento(path, embeddings=toy) as memory:
        window = memory.context("anything").messages
        assert len(memory.consolidate(keep=0.25).compressed) == 14
        assert memory.context("anything").messages == window


def test_a_failing_embedder_loses_nothing(memory, toy):
    memory.add_turns({"text": f"remark {n}", "at": ago(90)} for n in range(12))
    toy.poison = "\n"
    with pytest.raises(MementoError):
        memory.consolidate(keep=0.25)
    assert memory.stats().turns == 12


@pytest.mark.slow
@pytest.mark.usefixtures("unfitted")
def test_a_killed_consolidation_loses_nothing_and_resumes(memory, path):
    ids = memory.add_cases(
        {"input": f"question {n} about it {m}", "output": f"answer {n}"}
        for n in range(150)
        for m in "wxyz"
    )
    script = """
import os, sys
from langchain_memento import Memento
from langchain_memento.store.transaction import Transaction
from tests.toy import ToyEmbeddings
retire, calls = Transaction.retire, iter(range(450))
Transaction.retire = lambda *a, **k: os._exit(9) if next(calls, None) is None else retire(*a, **k)
Memento(sys.argv[1], embeddings=ToyEmbeddings()).consolidate(keep=0.25)
"""
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9

    def accounted_for():
        return sorted(id for case in memory.records() for id in case.sources or [case.id])

    assert accounted_for() == sorted(ids)
    assert 150 < memory.stats().cases < 600
    memory.consolidate(keep=0.25)
    assert (accounted_for(), memory.stats().cases) == (sorted(ids), 150)
