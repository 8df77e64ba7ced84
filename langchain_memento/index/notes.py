"""A view's facts, events, lessons and users' own kinds of record, by meaning and by words."""

from array import array
from collections.abc import Callable, Sequence

import numpy as np

from langchain_memento import language
from langchain_memento.index.cache import ViewIndex
from langchain_memento.index.vectors import VectorIndex
from langchain_memento.index.words import WordIndex
from langchain_memento.store.rows import Row, Vectors


class NoteIndex(ViewIndex):
    kind = "note"

    def __init__(self, width: int, epoch: int) -> None:
        super().__init__(width, epoch)
        self._vectors, self._words = VectorIndex(width), WordIndex()
        self._pks, self._kinds, self._sizes = array("q"), array("i"), array("i")  # by position
        self._kind_numbers: dict[str, int] = {}
        self._places: dict[int, tuple[int, range]] = {}

    def _add(self, row: Row) -> None:
        # A lesson is also found by the questions that it was learnt from, its "input".
        chunks = self._vectors.add(np.concatenate(list(row.vectors.values())))
        self._words.add(language.terms(row.body["text"].replace("_", " ")))
        self._places[row.pk] = (len(self._pks), chunks)
        self._pks.append(row.pk)
        self._kinds.append(self._kind_numbers.setdefault(row.kind, len(self._kind_numbers)))
        self._sizes.append(len(chunks))

    def _remove(self, row: Row) -> None:
        self._kinds[self._places.pop(row.pk)[0]] = -1

    def search(
        self,
        vector: Vectors,
        terms: Sequence[str],
        count: int,
        kind: str | None,
        admits: Callable[[Row], bool] | None,
    ) -> list[tuple[Row, float, float]]:
        """The best by either measure, each with its cosine and its share of the query's words."""
        kinds, sizes = np.array(self._kinds), np.array(self._sizes)
        alive = kinds >= 0
        allowed = kinds == self._kind_numbers.get(kind, -2) if kind else alive.copy()
        for position in np.flatnonzero(allowed) if admits else ():
            allowed[position] = admits is None or admits(self.rows[self._pks[position]])
        if not allowed.any():
            return []
        matches, shares = self._words.search(terms, alive), np.zeros(len(alive))
        for rarity, positions, _ in matches:
            shares[positions] += rarity / sum(match[0] for match in matches)
        chunks = self._vectors.search(vector, count, np.repeat(allowed, sizes))
        worded = np.flatnonzero(shares * allowed)
        found = np.union1d(
            np.searchsorted(sizes.cumsum(), chunks, side="right"),
            worded[np.argsort(-shares[worded])[:count]],
        )
        return [
            (self.rows[pk], float((self._of(pk) @ vector).max()), float(shares[position]))
            for position in found
            for pk in [self._pks[position]]
        ]

    def _of(self, pk: int) -> Vectors:
        return self._vectors.get(np.array(self._places[pk][1]))
