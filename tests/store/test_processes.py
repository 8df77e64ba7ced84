import subprocess
import sys
import time
from pathlib import Path

import pytest

from langchain_memento import Memento, MementoError
from langchain_memento.index import indexes

pytestmark = [pytest.mark.stores("sqlite", "postgres"), pytest.mark.slow]

IMPORTS = """
import os, sys
from langchain_memento import Memento
from tests.toy import ToyEmbeddings
"""
OPEN = "memory = Memento(sys.argv[1], embeddings=ToyEmbeddings())\n"


def start(script, *arguments, before=""):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", IMPORTS + before + OPEN + script, *map(str, arguments)],
        stdout=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parents[2],
    )


def test_eight_processes_of_four_threads_lose_no_update(location, toy):
    # They share their imports, and each opens the new database itself.
    eight = """
for worker in range(8):
    if not os.fork():
        break
else:
    sys.exit(any([os.wait()[1] for _ in range(8)]))
"""
    script = """
from concurrent.futures import ThreadPoolExecutor
def learn(n):
    question = f"ask{worker}x{n}"
    memory.feedback(memory.record(question, "wrong"), 0, correction=f"right {question}")
    assert memory.suggest(question, min_confidence=0).answer == f"right {question}"
with memory, ThreadPoolExecutor(4) as pool:
    list(pool.map(learn, range(12)))
"""
    parent = start(script, location, before=eight)
    parent.communicate(timeout=300)
    assert parent.returncode == 0
    with Memento(location, embeddings=toy) as memory:
        assert (memory.stats().corrected, memory.stats().turns) == (96, 192)


def test_a_rating_in_another_process_counts_at_once(location, toy):
    with Memento(location, embeddings=toy) as memory:
        case = memory.add_case("opening hours", "nine to five")
        assert memory.suggest("opening hours").answer == "nine to five"
        correct = "memory.feedback(sys.argv[2], 0, correction='ten to six')"
        start(correct, location, case).communicate()
        assert memory.suggest("opening hours").answer == "ten to six"


def test_an_older_process_stops_once_a_newer_one_has_migrated(location, toy):
    migrate = """
from langchain_memento.store import schema
schema.MIGRATIONS.append("CREATE TABLE later (x INTEGER)")
print(*(turn.text for turn in Memento(sys.argv[1], embeddings=ToyEmbeddings()).records()))
"""
    with Memento(location, embeddings=toy) as older:
        older.add_turn("early")
        assert start(migrate, location).communicate()[0] == "early\n"
        for call in (older.add_turn, older.context):
            with pytest.raises(MementoError, match=r"^a newer release has moved .* upgrade"):
                call("late")


def test_an_erasure_in_another_process_empties_this_ones_caches(location, toy, monkeypatch):
    def indexed():
        return {slot.key[0].user for slot in memory._engine.indexes.cache.slots()}

    monkeypatch.setattr(indexes, "_SWEEP_SECONDS", 0)
    with Memento(location, embeddings=toy) as memory:
        for name in ("ana", "ben", "cy"):
            memory.for_user(name).remember("door", f"{name} has the code 4402")
            assert "4402" in memory.for_user(name).context(f"what code has {name}").text
        start("memory.for_user('ana').erase()", location).communicate()
        memory.for_user("ben").context("hello")
        deadline = time.monotonic() + 30
        while "ana" in indexed() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert indexed() - {""} == {"ben", "cy"}
        memory._engine.embedder.gists(["what code has ana"])
        assert toy.seen.count("what code has ana") == 2


def test_two_hundred_kills_in_the_middle_of_writes_lose_no_acknowledged_one(location, toy):
    script = """
import random, signal, time
chance, (heard, said) = random.Random(0), os.pipe()
for kill in range(200):
    if not (writer := os.fork()):
        try:
            for n in range(10**6):
                case = memory.record(f"question {kill} {n}", "answer")
                os.write(1, f"recorded {case}\\n".encode())
                if n == 0:
                    os.write(said, b".")
                memory.feedback(case, 0, correction="another")
                os.write(1, f"corrected {case}\\n".encode())
        finally:
            os.write(said, b"!")
            os._exit(1)
    assert os.read(heard, 1) == b"."
    time.sleep(chance.uniform(0, 0.01))
    os.kill(writer, signal.SIGKILL)
    assert os.waitpid(writer, 0)[1] == signal.SIGKILL
"""
    killer = start(script, location)
    lines = [line.split() for line in killer.communicate(timeout=600)[0].splitlines()]
    assert killer.returncode == 0
    with Memento(location, embeddings=toy) as memory:
        cases = {case.id: case for case in memory.records(kind="case")}
        assert len(cases) >= 200
        assert all(id in cases for _, id in lines)
        assert all(cases[id].correction for done, id in lines if done == "corrected")
        assert len(memory.recall_turns("question", k=10**5)) == 2 * len(cases)
        assert sum(event.type == "WRITE" for event in memory.events()) == 3 * len(cases)


def test_workers_forked_from_an_open_memory_outlive_its_closing(location, toy):
    script = """
memory.add_case("opening hours", "nine to five")
assert memory.suggest("opening hours").answer
closed, close = os.pipe()
workers = []
for n in range(3):
    if not (pid := os.fork()):
        memory.add_turn(f"early {n}")
        os.read(closed, 1)
        memory.add_turn(f"late {n}")
        found = memory.suggest("opening hours").answer
        memory.close()
        os._exit(found != "nine to five")
    workers.append(pid)
memory.close()
os.write(close, b"...")
assert [os.waitpid(pid, 0)[1] for pid in workers] == [0, 0, 0]
"""
    parent = start(script, location)
    parent.communicate(timeout=120)
    assert parent.returncode == 0
    with Memento(location, embeddings=toy) as memory:
        assert memory.stats().turns == 6
        assert len(list(memory.events(type="READ"))) == 4
