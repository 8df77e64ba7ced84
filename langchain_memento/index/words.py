"""BM25 over one view's texts."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from langchain_memento.index.vectors import Mask, Positions

_SATURATION = 1.2
_LENGTH_SHARE = 0.5
_LONGEST = 4.0  # times the mean: a long turn is searched in chunks, so its length costs no more


class WordIndex:
    """Texts by position, in the order added."""

    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}
        self._lengths = array("i")

    def add(self, terms: Sequence[str]) -> int:
        """Returns how many of the terms are new to the view."""
        position, known = len(self._lengths), len(self._postings)
        self._lengths.append(len(terms))
        for term, count in Counter(terms).items():
            self._postings.setdefault(term, array("i")).extend((position, count))
        return len(self._postings) - known

    def search(
        self, terms: Sequence[str], alive: Mask
    ) -> list[tuple[float, Positions, NDArray[np.float64]]]:
        """For each term: its rarity, and the positions that hold it, ascending, with scores."""
        lengths = np.array(self._lengths)
        total, mean = int(alive.sum()), max(float(lengths[alive].mean()), 1.0)
        found = []
        for term in terms:
            postings = np.array(self._postings.get(term, ()), np.int64).reshape(-1, 2)
            positions, counts = postings[alive[postings[:, 0]]].T
            rarity = math.log(1 + (total - len(positions) + 0.5) / (len(positions) + 0.5))
            length = (
                1 - _LENGTH_SHARE + _LENGTH_SHARE * (lengths[positions] / mean).clip(0, _LONGEST)
            )
            scores = rarity * counts * (_SATURATION + 1) / (counts + _SATURATION * length)
            found.append((rarity, positions, scores))
        return found
