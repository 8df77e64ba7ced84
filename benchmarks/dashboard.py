"""How long the dashboard's requests take in a view of 100,000 records."""

import json
import statistics
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks import harness
from benchmarks.speed import systems
from benchmarks.speed.corpus import Corpus, Lookup
from langchain_memento import Memento
from langchain_memento.service.server import Server

_REPEATS = 6


def _fill(memory: Memento, corpus: Corpus, embeddings: Lookup) -> None:
    """4,000 exchanges of three records, half of them rated, and 44,000 each of cases and turns."""
    for n, batch in enumerate(harness.progress(corpus.batches(92_000), "filling")):
        embeddings.expect(batch)
        if n < 2:
            for i, one in enumerate(batch.examples):
                case = memory.record(one.question, one.answer, session_id=f"{n} {i // 5}")
                if i % 2:
                    memory.feedback(case, i % 3 > 0)
        elif n % 2:
            memory.add_cases({"input": e.question, "output": e.answer} for e in batch.examples)
        else:
            memory.add_turns(systems.turns(batch.examples, n * len(batch.examples)))
    memory.remember("home/city", "Porto", id="city")


def _milliseconds(url: str, route: str, parameters: dict[str, str]) -> float:
    address = f"{url.replace('/?', f'/api/{route}?')}&{urlencode(parameters)}"
    start = time.perf_counter()
    with build_opener(ProxyHandler({})).open(address) as reply:
        json.load(reply)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(options.data, options.output)
    embeddings, question = Lookup(corpus.known), corpus.asked[0].question
    requests = {
        "events": ("events", {}),
        "summary": ("summary", {}),
        "queue": ("queue", {}),
        "search": ("search", {"query": question}),
        "blame": ("blame", {"id": "city"}),
        "diagnose a key": ("diagnose", {"key": "home/city"}),
        "diagnose a question": ("diagnose", {"query": question}),
        "diagnose a text that was not recalled": ("diagnose", {"query": question, "expected": "x"}),
    }
    with tempfile.TemporaryDirectory() as folder:
        with Memento(Path(folder, "memory.db"), embeddings=embeddings) as memory:
            _fill(memory, corpus, embeddings)
        with (
            Memento(Path(folder, "memory.db"), embeddings=embeddings) as memory,
            Server(memory, 0) as server,
        ):
            serving = threading.Thread(target=server.run, daemon=True)
            serving.start()
            for name, request in requests.items():
                first, *rest = (_milliseconds(server.url, *request) for _ in range(_REPEATS))
                row = {"first, ms": round(first), "then, ms": round(statistics.median(rest))}
                harness.report(options, "dashboard", {name: row})
            server.stop()
            serving.join()


if __name__ == "__main__":
    main()
