"""Fits the confidence that a new bank starts from, on training and development questions."""

import json
import random
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import data, harness
from benchmarks.data import Example, Task
from benchmarks.harness import CachedEmbeddings, progress
from langchain_memento import Memento
from langchain_memento.engine import refit
from langchain_memento.ranking import confidence, fitting
from langchain_memento.ranking.cases import SIGNALS, Ballot
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.query import prepare
from langchain_memento.results import Scope

NOISE = 0.05
# In these data, answers resemble their questions, as "Yes" and "4471" do not, and a count of
# cases says how the bank was drawn. Only a bank's own fit may lean on them.
PER_BANK = ("on_topic", "cases")
# By size: how many banks to draw, and the share of questions on one of their topics. People
# return to their own topics far more often than random test questions would.
SMALL_BANKS = {
    1: (60, 0.15),
    3: (30, 0.2),
    10: (20, 0.3),
    30: (10, 0.4),
    100: (6, 0.5),
    1000: (2, 0.6),
}
QUESTIONS_A_SIZE = 360

Episode = tuple[list[dict[str, Any]], list[Example]]


def _cases(
    bank: list[Example], pool: list[Example], rng: random.Random, flawed: float
) -> list[dict[str, Any]]:
    """A `flawed` share also has a wrong answer: rated bad, and at times rated good before that."""
    cases: list[dict[str, Any]] = []
    for one in bank:
        right, other = {"input": one.question, "output": one.answer}, rng.choice(pool)
        if rng.random() < flawed and other.label != one.label:
            wrong = right | {"output": other.answer}
            cases += [rng.choice([right, wrong]), wrong | {"reward": 0}]
        else:
            cases.append(right)
    return cases


def _small_banks(task: Task, pool: list[Example], rng: random.Random) -> Iterator[Episode]:
    """From few topics or from many, as new banks differ."""
    groups = data.by_label(pool)
    for size, (count, on_topic) in SMALL_BANKS.items():
        for _ in range(count):
            topics = min(len(groups), max(1, size // rng.choice([1, 1, 4])))
            among = [one for label in rng.sample(sorted(groups), topics) for one in groups[label]]
            bank = rng.sample(among, min(size, len(among)))
            known = {example.label for example in bank}
            sources = rng.choices(
                [bank, [example for example in task.asked if example.label in known], task.asked],
                [0.05, on_topic, 0.95 - on_topic],
                k=QUESTIONS_A_SIZE // count,
            )
            cases = _cases(bank, pool, rng, rng.choice([0, 0, 0.5]))
            yield cases, [rng.choice(source) for source in sources]


def _label_banks(task: Task, pool: list[Example], rng: random.Random) -> Iterator[Episode]:
    """Banks in which every answer recurs, of a few labels or of nearly all."""
    groups = data.by_label(pool)
    for topics in (2, 3, 5, 10) * 3:
        chosen = rng.sample(sorted(groups), topics)
        bank = [one for label in chosen for one in rng.sample(groups[label], 15)]
        known = [example for example in task.asked if example.label in chosen]
        yield _cases(bank, pool, rng, 0.1), rng.choices(known, k=40) + rng.sample(task.asked, 20)
    for each, flawed in ((3, 0.0), (10, 0.2), (30, 0.0), (1000, 0.0)):
        labels = sorted(data.by_label(pool))
        absent = rng.sample(labels, len(labels) // 30)
        bank = [one for one in data.few_each(pool, each, 0) if one.label not in absent]
        yield _cases(bank, pool, rng, flawed), rng.sample(task.asked, 1200 if each > 30 else 300)


def _examples(
    episodes: Iterator[Episode], pool: list[Example], embeddings: CachedEmbeddings, labels: bool
) -> Iterator[fitting.Example]:
    label_of = {example.answer: example.label for example in pool}
    for cases, asked in progress(list(episodes), "banks"):
        with Memento(embeddings=embeddings) as memory:
            memory.add_cases(cases)
            for example in asked:
                query = prepare(memory._engine, Scope(), example.question, None, None)
                found = RankedCases(memory._engine, query, 1).ballot
                assert found
                ballot = Ballot(found.near, labels=labels)
                scores = ballot.scores(NOISE)
                for a, count in zip(ballot.best_first(scores), fitting.RANK_COUNTS, strict=False):
                    right = label_of[ballot.votes[a][0].answer.text] == example.label
                    yield scores.signals[a] * [n not in PER_BANK for n in SIGNALS], right, count


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    embeddings, rng = CachedEmbeddings(options), random.Random(0)
    examples: dict[bool, list[fitting.Example]] = {True: [], False: []}
    with patch.object(refit, "refit_if_due"):  # each bank's own fit would go unused
        for name in ("banking77", "clinc150"):
            task = data.TASKS[name](options.data, "dev")
            for banks, pool, labels in (
                (_small_banks, task.stored, False),
                (_small_banks, data.reworded(task.stored, 1), False),
                (_label_banks, task.stored, True),
            ):
                examples[labels] += _examples(banks(task, pool, rng), pool, embeddings, labels)
    shipped = {}
    for labels, rows in examples.items():
        signals, rights, counts = map(np.array, zip(*rows, strict=True))
        weights = confidence.fit_weights(signals, rights, counts, start={}, pull=3.0)
        fitted = confidence.Parameters(NOISE, labels, weights)
        shipped["labels" if labels else "free_text"] = asdict(fitted)
    path = Path(confidence.__file__).with_name("cases.json")
    path.write_text(json.dumps(shipped, indent=1) + "\n")
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
