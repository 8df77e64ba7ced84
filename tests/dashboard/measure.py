"""Times the dashboard's requests at 100,000 records: python -m tests.dashboard.measure FILE"""

import random
import statistics
import sys
import time

from langchain_memento import Memento
from tests.dashboard.serving import Client, serve
from tests.doubles import ToyEmbeddings

chance = random.Random(0)


def sentence():
    return " ".join(f"w{int(chance.paretovariate(0.4)) % 5000}" for _ in range(9))


def answer():
    return f"answer {chance.randrange(200)}"


def fill(memory):
    for n in range(10_000):
        id = memory.record(sentence(), answer(), session_id=str(n // 5))
        if n % 2:
            memory.feedback(id, chance.random() < 0.7)
    for n in range(1000):
        memory.remember(f"key {n}", sentence())
    memory.add_cases({"input": sentence(), "output": answer()} for _ in range(34_000))
    memory.add_turns({"text": sentence(), "session_id": f"s{n // 10}"} for n in range(35_000))


def main(path):
    with Memento(path, embeddings=ToyEmbeddings(width=384)) as memory:
        if not memory.stats().cases:
            fill(memory)
        print(memory.stats().kinds)
        with serve(memory) as url, Client(url) as client:
            time_requests(client, next(memory.records()).id)


def time_requests(client, id):
    requests = {
        "events": lambda: client.ask("events"),
        "summary": lambda: client.ask("summary"),
        "queue": lambda: client.ask("queue"),
        "search": lambda: client.ask("search", query=sentence()),
        "diagnose a key": lambda: client.ask("diagnose", key="key 1"),
        "diagnose a question": lambda: client.ask("diagnose", query=sentence()),
        "diagnose a missing text": lambda: client.ask("diagnose", query=sentence(), expected="x"),
        "blame": lambda: client.ask("blame", id=id),
        "rate": lambda: client.post("/api/feedback", json={"id": id, "reward": 1}).json()["id"],
    }
    for name, request in requests.items():
        wall, cpu = [], []
        for _ in range(6):
            started = time.perf_counter(), time.process_time()
            request()
            wall.append(1000 * (time.perf_counter() - started[0]))
            cpu.append(1000 * (time.process_time() - started[1]))
        print(
            f"{name}: first {wall[0]:.0f} ms ({cpu[0]:.0f} of CPU), then a median of"
            f" {statistics.median(wall[1:]):.0f} ms ({statistics.median(cpu[1:]):.0f} of CPU)",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1])
