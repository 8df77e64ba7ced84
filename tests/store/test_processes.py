import subprocess
import sys
import time
from pathlib import Path

import pytest

from langchain_memento import Memento

pytestmark = pytest.mark.stores("sqlite")

OPEN = """
import sys
from langchain_memento import Memento
from tests.doubles import ToyEmbeddings
memory = Memento(sys.argv[1], embeddings=ToyEmbeddings())
"""


def start(script, *arguments):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", OPEN + script, *map(str, arguments)],
        stdout=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parents[2],
    )


def test_a_killed_writer_keeps_every_acknowledged_write(path, toy):
    script = "for n in range(100_000): print(memory.record(f'question {n}', 'answer'))"
    acknowledged = []
    for pause in (0, 0.013, 0.057):
        with start(script, path) as writer:
            acknowledged += [writer.stdout.readline().strip() for _ in range(10)]
            time.sleep(pause)
            writer.kill()
            acknowledged += writer.stdout.read().split()
    with Memento(path, embeddings=toy) as memory:
        assert set(acknowledged) <= {case.id for case in memory.records(kind="case")}
        assert memory.stats().turns == 2 * memory.stats().cases


def test_four_processes_of_eight_threads_lose_no_update(path, toy):
    script = """
from concurrent.futures import ThreadPoolExecutor
def learn(n):
    question = f"ask{sys.argv[2]}x{n}"
    memory.feedback(memory.record(question, "wrong"), 0, correction=f"right {question}")
    assert memory.suggest(question, min_confidence=0).answer == f"right {question}"
with memory, ThreadPoolExecutor(8) as pool:
    list(pool.map(learn, range(24)))
"""
    workers = [start(script, path, n) for n in range(4)]
    for worker in workers:
        worker.communicate(timeout=300)
    assert [worker.returncode for worker in workers] == [0] * 4
    with Memento(path, embeddings=toy) as memory:
        assert (memory.stats().corrected, memory.stats().turns) == (96, 192)


def test_a_rating_in_another_process_counts_at_once(memory, path):
    case = memory.add_case("opening hours", "nine to five")
    assert memory.suggest("opening hours").answer == "nine to five"
    start("memory.feedback(sys.argv[2], 0, correction='ten to six')", path, case).communicate()
    assert memory.suggest("opening hours").answer == "ten to six"
