"""Which of a view's texts hold each term, and BM25 over that."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langchain_memento.index import keys
from langchain_memento.index.arrays import Arrays, Mask, Part

_SATURATION = 1.2
_LENGTH_SHARE = 0.5
_LONGEST = 4.0  # times the mean: a long turn is searched in chunks, so its length costs no more
_BYTES_A_TERM = 200
_NONE = np.empty(0, np.int32)

Postings = tuple[NDArray[np.int32], NDArray[np.int32]]  # positions, ascending, and counts


def counted(terms: Sequence[str]) -> dict[int, int]:
    """How often each term occurs, by its key."""
    return {keys.key("term", term): count for term, count in Counter(terms).items()}


def rarity(holders: float, total: int) -> float:
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def saturated(counts: NDArray[Any], lengths: NDArray[Any], mean: float) -> NDArray[np.float64]:
    """Times a term's `rarity`, this is its BM25 score."""
    length = 1 - _LENGTH_SHARE + _LENGTH_SHARE * np.minimum(lengths / max(mean, 1.0), _LONGEST)
    return np.asarray(counts * (_SATURATION + 1) / (counts + _SATURATION * length))


class WordIndex(Part):
    """Postings from an index file lie in sorted arrays. Adding to a term moves it out of them."""

    def __init__(self) -> None:
        self._saved: Arrays = dict.fromkeys(("terms", "positions", "counts"), _NONE)
        self._saved["starts"] = np.zeros(1, np.int64)
        self._growing: dict[int, tuple[array[int], array[int]]] = {}
        self._size = 0

    def add(self, position: int, terms: dict[int, int]) -> None:
        for term, count in terms.items():
            if term not in self._growing:
                positions, counts = (array("i", one.tobytes()) for one in self.postings(term))
                self._growing[term] = (positions, counts)
            self._growing[term][0].append(position)
            self._growing[term][1].append(count)
        self._size += len(terms)

    def postings(self, term: int) -> Postings:
        if growing := self._growing.get(term):
            return np.array(growing[0], np.int32), np.array(growing[1], np.int32)
        saved = self._saved
        at = saved["terms"].searchsorted(term) if len(saved["terms"]) else 0
        if at == len(saved["terms"]) or saved["terms"][at] != term:
            return _NONE, _NONE
        span = slice(*saved["starts"][at : at + 2])
        return saved["positions"][span], saved["counts"][span]

    @property
    def bytes(self) -> int:
        return 8 * self._size + _BYTES_A_TERM * len(self._growing)

    def arrays(self) -> Arrays:
        """In no order; `sorted_out` puts that right, outside the lock."""
        saved, growing = self._saved, self._growing
        terms, sizes = np.fromiter(growing, np.int64), np.diff(saved["starts"])
        kept = ~np.isin(saved["terms"], terms)
        found = {
            "terms": np.append(saved["terms"][kept], terms),
            "sizes": np.append(sizes[kept], np.array([len(p) for p, _ in growing.values()], int)),
        }
        for side, name in enumerate(("positions", "counts")):
            added = np.frombuffer(b"".join(both[side] for both in growing.values()), np.int32)
            found[name] = np.append(saved[name][np.repeat(kept, sizes)], added)
        return found

    def restore(self, arrays: Arrays) -> None:
        self._saved, self._size = arrays, len(arrays["positions"])


def sorted_out(arrays: Arrays, name: str, alive: Mask) -> Arrays:
    """The arrays of the `WordIndex` of this name, by term, and without removed texts."""
    terms, sizes, positions, counts = (
        arrays[f"{name}.{inner}"] for inner in ("terms", "sizes", "positions", "counts")
    )
    kept = np.flatnonzero(alive[positions])
    of = np.repeat(terms, sizes)[kept]
    order = np.argsort(of, kind="stable")
    terms, sizes = np.unique(of[order], return_counts=True)
    return {
        f"{name}.terms": terms,
        f"{name}.sizes": sizes,
        f"{name}.starts": np.append(0, np.cumsum(sizes)),
        f"{name}.positions": positions[kept[order]],
        f"{name}.counts": counts[kept[order]],
    }
