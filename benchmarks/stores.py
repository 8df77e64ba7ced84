"""Whether ranking is as good through an approximate index, and on PostgreSQL."""

from collections.abc import Callable
from unittest.mock import patch

from benchmarks import data, harness
from benchmarks.data import Conversation, Task
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Memento
from langchain_memento.index import base

K = 10


def _settle(memory: Memento) -> None:
    """A large view's index is made in the background, after its first read."""
    memory.recall_cases("hello")
    memory.recall_turns("hello")
    memory._engine.indexes.wait()
    if error := memory.stats().background_error:
        raise SystemExit(error)


def _accuracy(opened: Callable[[], Memento], task: Task) -> float:
    with opened() as memory:
        memory.add_cases({"input": one.question, "output": one.answer} for one in task.stored)
        _settle(memory)
        return percent(
            memory.suggest(one.question, min_confidence=0).answer == one.answer
            for one in progress(task.asked, "asking")
        )


def _recall(opened: Callable[[], Memento], conversations: list[Conversation]) -> float:
    shares = []
    for conversation in conversations:
        with opened() as memory:
            memory.add_turns(conversation.turns)
            _settle(memory)
            for probe in progress(conversation.probes, "asking"):
                found = {hit.record.id for hit in memory.recall_turns(probe.question, k=K)}
                shares.append(len(probe.evidence & found) / len(probe.evidence))
    return percent(shares)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--postgres", metavar="URL", help="a server to make new schemas on")
    options = parser.parse_args()
    embeddings = CachedEmbeddings(options)
    task = data.banking77(options.data, options.split)
    conversations = data.locomo(options.data, options.split)
    stores = {"SQLite": lambda: Memento(embeddings=embeddings)}
    if url := options.postgres:
        stores["PostgreSQL"] = lambda: Memento(harness.new_schema(url), embeddings=embeddings)
    for name, opened in stores.items():
        for size, large in (("as a small view", base.LARGE), ("as a large view", 1)):
            with patch.object(base, "LARGE", large):
                row = {
                    "Banking77": _accuracy(opened, task),
                    "LoCoMo": _recall(opened, conversations),
                }
            harness.report(options, "stores", {f"{name}, {size}": row})


if __name__ == "__main__":
    main()
