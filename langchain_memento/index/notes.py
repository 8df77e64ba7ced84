"""A view's facts, events, lessons and users' own kinds of record, by meaning and by words."""

from collections.abc import Callable, Sequence

import numpy as np

from langchain_memento import language
from langchain_memento.index import words
from langchain_memento.index.arrays import Column
from langchain_memento.index.base import RowIndex
from langchain_memento.store.rows import Row, Vectors

_NOTE = np.dtype([("pk", "i8"), ("kind", "i4"), ("chunk", "i4"), ("chunks", "i4")])


class NoteIndex(RowIndex):
    kind = "note"

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._notes, self._words = Column(_NOTE), words.WordIndex()
        self._kinds: dict[str, int] = {}
        self._rules: dict[int, range] = {}  # each one's chunks, by pk

    def _add(self, row: Row) -> int:
        self._keep(row)
        # A lesson is also found by the questions that it was learnt from, its "input".
        chunks = self.vectors.add(np.concatenate(list(row.vectors.values())))
        kind = self._kinds.setdefault(row.kind, len(self._kinds))
        if row.is_rule:
            self._rules[row.pk] = chunks
        position = self._notes.append((row.pk, kind, chunks.start, len(chunks)))
        self._words.add(position, words.counted(language.terms(row.note["text"].replace("_", " "))))
        return position

    def _remove(self, pk: int, position: int) -> None:
        del self.rows[pk]
        self._rules.pop(pk, None)
        self._notes.all["kind"][position] = -1

    def rules(self, vector: Vectors) -> list[tuple[Row, float]]:
        """Returns each rule with its cosine to a query, in order of key."""
        found = [
            (self.rows[pk], float((self.vectors.get(np.array(chunks)) @ vector).max()))
            for pk, chunks in self._rules.items()
        ]
        return sorted(found, key=lambda pair: pair[0].key or "")

    def search(
        self,
        vector: Vectors,
        terms: Sequence[str],
        count: int,
        kind: str | None,
        admits: Callable[[Row], bool] | None,
    ) -> list[tuple[Row, float, float]]:
        """The best by either measure, each with its cosine and its share of the query's words."""
        if self.count == len(self._rules):
            return []
        notes = self._notes.all
        alive = notes["kind"] >= 0
        allowed = notes["kind"] == self._kinds.get(kind, -2) if kind else alive.copy()
        for position in np.flatnonzero(allowed) if admits else ():
            allowed[position] = admits is None or admits(self.rows[notes["pk"][position]])
        if not allowed.any():
            return []
        shares, total = np.zeros(len(notes)), 1e-12
        for term in words.counted(terms):
            holders, _ = self._words.postings(term)
            rarity = words.rarity(int(alive[holders].sum()), self.count)
            shares[holders] += rarity
            total += rarity
        chunks = self.vectors.search(vector, count, np.repeat(allowed, notes["chunks"]))
        worded = np.flatnonzero(shares * allowed)
        found = np.union1d(
            np.searchsorted(notes["chunk"], chunks, side="right") - 1,
            worded[np.argsort(-shares[worded])[:count]],
        )
        sizes = notes["chunks"][found]
        starts = np.cumsum(sizes) - sizes
        its_chunks = np.arange(sizes.sum()) + np.repeat(notes["chunk"][found] - starts, sizes)
        cosines = np.maximum.reduceat(self.vectors.get(its_chunks) @ vector, starts).tolist()
        rows = [self.rows[pk] for pk in notes["pk"][found].tolist()]
        return list(zip(rows, cosines, (shares[found] / total).round(9).tolist(), strict=True))
