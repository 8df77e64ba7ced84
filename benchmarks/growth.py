"""Whether the file and the process stop growing under a capacity and a log retention."""

import tempfile
from pathlib import Path

from langchain_core.embeddings import DeterministicFakeEmbedding

from benchmarks import harness
from benchmarks.harness import progress
from langchain_memento import Memento, Retention

_CRITICAL_FACTS = 100
_REPORTS = 5


def _write(memory: Memento, n: int) -> None:
    if n % 4 == 0:
        memory.remember(f"scratch {n % 5000}", f"value {n}")
    elif n % 4 == 1:
        memory.add_turn(f"I noted down item {n}", session_id=f"session {n // 40}")
    elif n % 4 == 2:
        memory.add_case(f"What is item {n}?", f"It is number {n}.")
    else:
        memory.record(f"Where is item {n}?", f"On shelf {n}.", session_id=f"session {n // 40}")
    if n % 100 == 0:
        memory.context(f"What about item {n - 2}?")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--writes", type=int, default=100_000)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    policy = Retention(capacity=1000, max_events=5000)
    # Growth does not depend on what the vectors mean, so they are random, at the model's width.
    embeddings = DeterministicFakeEmbedding(size=384)
    with (
        tempfile.TemporaryDirectory() as folder,
        Memento(Path(folder, "growth.db"), embeddings=embeddings, retention=policy) as memory,
    ):
        facts = {f"critical/{n}": f"value {n}" for n in range(_CRITICAL_FACTS)}
        for key, value in facts.items():
            memory.remember(key, value, importance=0.9)
        for n in progress(range(1, options.writes + 1), "writing"):
            _write(memory, n)
            if n % max(options.writes // _REPORTS, 1) == 0:
                size = sum(file.stat().st_size for file in Path(folder).rglob("*"))
                row = {
                    "files, MB": round(size / 1e6, 1),
                    "process, MB": harness.resident_megabytes(),
                    "critical facts lost": sum(
                        memory.lookup(k).value != v for k, v in facts.items()
                    ),
                }
                harness.report(options, "growth", {f"{n} writes": row})


if __name__ == "__main__":
    main()
