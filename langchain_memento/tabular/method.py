"""What the ways of answering from cases have in common: the cases, and the two gates.

All that a method holds is derived from the stored cases. It is fitted again at fixed counts of
them, so a process that loads them all at once answers as one that saw them arrive.
"""

import hashlib
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from langchain_memento.ranking.tables.columns import Doubles, Integers, Mask, Table

SHOWN = 5
_REFIT_GROWTH = 1.25


class Opinion(NamedTuple):
    """Memory's probabilities for each row, and its nearest cases; -1 where there are no more."""

    probabilities: Doubles
    cases: Integers
    similarities: Doubles

    @classmethod
    def padded(cls, probabilities: Doubles, cases: Integers, similarities: Doubles) -> "Opinion":
        widths = ((0, 0), (0, SHOWN - cases.shape[1]))
        cases = np.pad(cases, widths, constant_values=-1)
        return cls(probabilities, cases, np.pad(similarities, widths, constant_values=-np.inf))

    @classmethod
    def of_model(cls, queries: Table) -> "Opinion":
        none = np.empty((len(queries), 0), np.int64)
        return cls.padded(queries.probabilities.copy(), none, none.astype(np.float64))


class Verdict(NamedTuple):
    """Each row's answer: memory's where it is `from_memory`, and the model's elsewhere."""

    labels: Integers
    confidence: Doubles
    probabilities: Doubles
    from_memory: Mask
    cases: Integers
    similarities: Doubles


class Method(ABC):
    """Cases by position. `batches` has the position at which each one's batch began."""

    min_similarity: ClassVar[float]
    min_confidence: ClassVar[float]

    def __init__(self) -> None:
        self.labels = self.batches = np.empty(0, np.int64)
        self._same: dict[bytes, list[int]] = {}

    def add(self, cases: Table, labels: Integers, batches: Integers) -> None:
        for position, key in enumerate(keys(cases), len(self.labels)):
            self._same.setdefault(key, []).append(position)
        self.cases: Table = self.cases + cases if len(self.labels) else cases
        self.labels = np.append(self.labels, labels)
        self.batches = np.append(self.batches, batches)

    def verdict(self, queries: Table, min_similarity: float, min_confidence: float) -> Verdict:
        opinion, exact = Opinion.of_model(queries), np.zeros(len(queries), np.bool_)
        labels, confidence = queries.predicted, np.zeros(len(queries))
        if len(self.labels) and len(queries):
            opinion = self._from_neighbours(queries)
            exact = self._put_exact_first(queries, opinion)
            labels, confidence = self._conclude(queries, opinion, exact, min_similarity)
        passed = (opinion.similarities[:, 0] >= min_similarity) & (confidence >= min_confidence)
        from_memory = passed & (exact | (labels != queries.predicted))
        of_model = queries.probabilities[np.arange(len(queries)), queries.predicted]
        return Verdict(
            np.where(from_memory, labels, queries.predicted),
            np.where(from_memory, confidence, of_model),
            np.where(from_memory[:, None], opinion.probabilities, queries.probabilities),
            from_memory,
            opinion.cases,
            opinion.similarities,
        )

    def _put_exact_first(self, queries: Table, opinion: Opinion) -> Mask:
        """The latest cases of the very same row lead the evidence. Returns the rows with any."""
        _, cases, similarities = opinion
        exact = np.zeros(len(queries), np.bool_)
        for n, key in enumerate(keys(queries)):
            if same := self._same.get(key, [])[: -SHOWN - 1 : -1]:
                others = ~np.isin(cases[n], same)
                cases[n] = np.append(same, cases[n, others])[:SHOWN]
                similarities[n] = np.append([1] * len(same), similarities[n, others])[:SHOWN]
                exact[n] = True
        return exact

    @abstractmethod
    def _from_neighbours(self, queries: Table) -> Opinion: ...

    @abstractmethod
    def _conclude(
        self, queries: Table, opinion: Opinion, exact: Mask, min_similarity: float
    ) -> tuple[Integers, Doubles]:
        """Settle the opinion's probabilities. Returns memory's labels and its confidence."""


def keys(table: Table) -> list[bytes]:
    cells = np.where(np.isnan(table.numbers), table.tokens, (table.numbers + 0.0).view(np.int64))
    return [hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in cells]


def end_of_batch(batches: Integers, count: int) -> int:
    """The first count, from this one on, that splits no batch."""
    return int(np.searchsorted(batches, batches[count - 1], side="right")) if count else 0


def fitted_count(batches: Integers) -> int:
    """How many of these cases the latest fit was due at."""
    steps = int(np.log(len(batches)) / np.log(_REFIT_GROWTH))
    return end_of_batch(batches, int(_REFIT_GROWTH**steps))
