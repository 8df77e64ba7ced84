"""What is measured of one system. Each function runs in a process of its own."""

import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks.data import Example
from benchmarks.harness import percent, progress, resident_megabytes
from benchmarks.speed import systems
from benchmarks.speed.corpus import Batch, Corpus, Lookup
from benchmarks.speed.systems import Cases, Ours, System, Turns
from langchain_memento import LocalEmbeddings
from langchain_memento.index.base import SavedIndex
from langchain_memento.index.vectors import unpacked
from langchain_memento.models.embeddings import DEFAULT_MODEL, Vectors

T = TypeVar("T")
Figures = dict[str, Any]

USERS = 10_000
_SECONDS = 8  # for each kind of call, or less if its examples run out
_COMPARED = 200


@dataclass(frozen=True)
class Trial:
    system: type[System]
    folder: Path
    size: int
    asked: list[Example]
    known: dict[str, Vectors]


def _timed(label: str, items: Iterable[T], call: Callable[[T], object]) -> Figures:
    times, deadline = list[float](), time.monotonic() + _SECONDS
    for item in items:
        start = time.perf_counter()
        call(item)
        times.append(1000 * (time.perf_counter() - start))
        if time.monotonic() > deadline and len(times) >= 5:
            break
    return {f"{label} p{p}, ms": round(float(np.percentile(times, p)), 2) for p in (50, 99)}


def _slowdown(label: str, asked: list[str], system: System, change: Callable[[], None]) -> Figures:
    """Recalls just after a change take turns with recalls at rest, so that both meet one noise."""
    times = []
    for n, question in enumerate(asked[: 3 * _COMPARED]):
        if n % 3 == 0:
            change()
        start = time.perf_counter()
        system.recall(question)
        times.append(time.perf_counter() - start)
    return {
        f"after a {label}, times": round(float(np.median(times[::3]) / np.median(times[2::3])), 2)
    }


def _batches(trial: Trial, corpus: Corpus, embeddings: Lookup) -> Iterator[Batch]:
    for batch in progress(corpus.batches(trial.size), f"filling {trial.folder.name}"):
        embeddings.expect(batch)
        yield batch


def fill(trial: Trial, data: Path, output: Path) -> None:
    embeddings = Lookup(trial.known)
    system = trial.system(trial.folder, embeddings)
    system.fill(_batches(trial, Corpus(data, output), embeddings))
    system.close()


def fill_users(trial: Trial, data: Path, output: Path) -> None:
    embeddings, each, count = Lookup(trial.known), trial.size // USERS, 0
    with Turns(trial.folder, embeddings).memory as memory:
        for batch in _batches(trial, Corpus(data, output), embeddings):
            for start in range(0, len(batch.examples), each):
                said = systems.turns(batch.examples[start : start + each], 0)
                count += len(memory.for_user(str(count // each)).add_turns(said))


def _opened(trial: Trial) -> tuple[System, Figures]:
    with tempfile.TemporaryDirectory() as folder:  # so that importing is not counted as opening
        trial.system(Path(folder), Lookup(trial.known)).close()
    start = time.perf_counter()
    system = trial.system(trial.folder, Lookup(trial.known))
    system.recall(trial.asked[0].question)
    return system, {"open and first recall, s": round(time.perf_counter() - start, 2)}


def _sizes(trial: Trial) -> Figures:
    files = sum(file.stat().st_size for file in trial.folder.rglob("*") if file.is_file())
    return {"resident, MB": round(resident_megabytes()), "files, MB": round(files / 1e6)}


def one_view(trial: Trial) -> Figures:
    system, figures = _opened(trial)
    asked, written = [one.question for one in trial.asked[:1000]], trial.asked[1000:]
    random.shuffle(written)  # a kept store has those of earlier runs
    if not any(map(system.recall, asked[:3])):
        raise SystemExit(f"{trial.folder} recalls nothing; delete it, and run again")
    figures |= _timed("recall", asked, system.recall) | _sizes(trial)
    if isinstance(system, Ours):
        figures |= _exact_share(system, [trial.known[question] for question in asked[:_COMPARED]])
    figures |= _timed("write", written[:100], system.write)
    if isinstance(system, Ours):
        new, ids = iter(written[100:]), list[Any]()
        figures |= _slowdown("write", asked, system, lambda: ids.append(system.write(next(new))))
    if isinstance(system, Cases):
        figures |= _slowdown("rating", asked, system, lambda: system.memory.feedback(ids.pop(), 1))
    system.close()
    return figures


def _exact_share(system: Ours, queries: list[Vectors]) -> Figures:
    """How many of the ten nearest vectors the index finds."""
    indexes = (slot.index for slot in system.memory._engine.indexes.cache.slots())
    index = next(
        (one.vectors for one in indexes if isinstance(one, SavedIndex) and one.count), None
    )
    if index is None:
        return {}
    matrix, stored, best = np.array(queries), index.fractions.all, []
    for start in range(0, len(stored), 20_000):
        cosines = matrix @ unpacked(stored[start : start + 20_000]).T
        best.append(np.sort(cosines, axis=1)[:, -10:].copy())
    tenth = np.sort(np.hstack(best), axis=1)[:, -10]
    found = np.array([index.get(index.search(query, 10)) @ query for query in queries])
    return {"of the exact top 10": percent((found >= tenth[:, None] - 1e-6).ravel())}


def many_users(trial: Trial) -> Figures:
    """A user is cold at their first recall in a process."""
    system, figures = _opened(trial)
    assert isinstance(system, Ours)
    users = np.random.default_rng(0).permutation(USERS)[:500]
    pairs = [(system.memory.for_user(str(n)), trial.asked[i].question) for i, n in enumerate(users)]
    for label in ("cold recall", "warm recall"):
        figures |= _timed(label, pairs, lambda pair: pair[0].recall_turns(pair[1]))
    figures |= _sizes(trial) | _timed("write", pairs[:100], lambda pair: pair[0].add_turn(pair[1]))
    system.close()
    return figures


def with_embedding(trial: Trial) -> Figures:
    """Ours embeds as it does by default, and the others through sentence-transformers."""
    from langchain_huggingface import HuggingFaceEmbeddings

    ours = issubclass(trial.system, Ours)
    model = LocalEmbeddings() if ours else HuggingFaceEmbeddings(model_name=DEFAULT_MODEL)
    system, asked = trial.system(trial.folder, model), [one.question for one in trial.asked[:500]]
    system.recall("Is the model loaded?")
    figures = _timed("recall with embedding", asked, system.recall)
    system.close()
    return figures
