"""The time, memory and disk that Memento and its peers take, on the same vectors."""

import multiprocessing
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from benchmarks import harness
from benchmarks.speed import measures, peers, systems
from benchmarks.speed.corpus import Corpus
from benchmarks.speed.measures import Trial

T = TypeVar("T")

SYSTEMS: dict[str, type[systems.System]] = {
    "cases": systems.Cases,
    "turns": systems.Turns,
    "floor": systems.Floor,
    "mem0-faiss": peers.Mem0OnFaiss,
    "mem0": peers.Mem0,
    "langgraph": peers.LangGraph,
    "langchain-faiss": peers.LangChainFaiss,
    "users": systems.Turns,
}
_WITH_EMBEDDING = 10_000


def _apart(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS)[:-1])
    parser.add_argument("--postgres", metavar="URL", help="put ours in new schemas on this server")
    parser.add_argument("--fill-only", action="store_true", help="for a later run to measure")
    options = parser.parse_args()
    if "users" in options.systems and any(size % measures.USERS for size in options.sizes):
        parser.error(f"users needs sizes that are multiples of {measures.USERS}")
    options.output.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(options.data, options.output)
    for size in options.sizes:
        for name in options.systems:
            row = f"{name}-{size}" + "-postgres" * bool(options.postgres)
            folder, users = options.output / "speed" / row, name == "users"
            trial = Trial(SYSTEMS[name], folder, size, corpus.asked, corpus.known)
            if not (folder / "filled").exists():  # a store is kept for the next run
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                if options.postgres:
                    (folder / "url").write_text(harness.new_schema(options.postgres))
                fill = measures.fill_users if users else measures.fill
                _apart(fill, trial, options.data, options.output)
                (folder / "filled").touch()
            if options.fill_only:
                continue
            figures = _apart(measures.many_users if users else measures.one_view, trial)
            if size == _WITH_EMBEDDING and not users:
                figures |= _apart(measures.with_embedding, trial)
            harness.report(options, "speed", {row: figures})


if __name__ == "__main__":
    main()
