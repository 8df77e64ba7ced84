"""Searches vectors by cosine, with FAISS.

A search is exact until the vectors have been sorted into cells, which are clusters of nearby
vectors. After that, it reads only the cells nearest to the query.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from langchain_memento.index.arrays import Arrays, Column, Mask, Positions, Whole
from langchain_memento.store.rows import Vectors

_UNIT = 32767  # vectors are kept as 16-bit fractions, which NumPy widens quickly
_CELLS = 3  # The number of cells is this times the square root of the number of vectors.
_PROBES = 32  # how many cells a search reads
_TRAINED_ON = 24  # how many vectors are sampled for each cell, to place the centres
_BATCH = 8192
# Up to this many new vectors are compared directly. Adding each one to FAISS would be slower.
_WAITING = 32


def packed(vectors: Vectors) -> NDArray[np.int16]:
    return np.asarray(np.rint(vectors * _UNIT), np.int16)


def unpacked(fractions: NDArray[np.int16]) -> Vectors:
    vectors = fractions.astype(np.float32)
    vectors *= np.float32(1 / _UNIT)
    return vectors


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limits FAISS to one thread.

    One query gains nothing from more threads, and they would compete with torch's threads.
    """
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


class Cells(NamedTuple):
    """An inverted-file index of the first `len(of)` vectors.

    `of` gives each vector's cell, and `search` is the FAISS index.
    """

    centres: Vectors
    of: Positions
    search: Any


def sort_into_cells(fractions: NDArray[np.int16]) -> Cells:
    """Clusters the vectors into cells. This is slow, but it needs no lock."""
    import faiss

    count, width = fractions.shape
    cells = min(round(_CELLS * math.sqrt(count)), count)
    sample = np.random.default_rng(0).permutation(count)[: _TRAINED_ON * cells]
    means = faiss.Kmeans(width, cells, niter=8, spherical=True, min_points_per_centroid=1)
    with _one_thread():
        means.train(unpacked(fractions[sample]))
        batches = (unpacked(fractions[at : at + _BATCH]) for at in range(0, count, _BATCH))
        of = np.concatenate([means.index.assign(batch, 1)[:, 0] for batch in batches])
    return _filled(np.asarray(means.centroids), of, fractions)


def _filled(centres: Vectors, of: Positions, fractions: NDArray[np.int16]) -> Cells:
    import faiss

    count, width = centres.shape
    nearest = faiss.IndexFlatIP(width)
    nearest.add(centres)
    search = faiss.IndexIVFScalarQuantizer(
        nearest, width, count, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT, False
    )
    search.is_trained = True
    _fill(search, np.arange(len(of)), of, fractions)
    return Cells(centres, of, search)


def _fill(search: Any, positions: Positions, of: Positions, fractions: NDArray[np.int16]) -> None:
    import faiss

    order = np.argsort(of, kind="stable")
    cells, starts = np.unique(of[order], return_index=True)
    for cell, members in zip(cells.tolist(), np.split(positions[order], starts[1:]), strict=True):
        codes = unpacked(fractions[members]).astype(np.float16).view(np.uint8)
        search.invlists.add_entries(
            cell, len(members), faiss.swig_ptr(members), faiss.swig_ptr(codes)
        )
    search.ntotal += len(positions)


class VectorIndex(Whole):
    """Holds vectors by position, and finds the nearest ones.

    A hidden vector keeps its position. A search finds it only if its `allowed` mask includes it.
    """

    def __init__(self, width: int) -> None:
        self.fractions = Column(np.int16, width)
        self._shown = Column(np.uint8, edited=True)  # one bit for each vector
        self._centres, self._cell_of = Column(np.float32, width), Column(np.int64)
        self._search: Any = None

    def __len__(self) -> int:
        return len(self.fractions)

    @property
    def bytes(self) -> int:
        return super().bytes + self.fractions.bytes  # FAISS has a copy

    @property
    def has_outgrown_cells(self) -> bool:
        return len(self) > 2 * (len(self._centres) / _CELLS) ** 2

    def add(self, vectors: Vectors) -> range:
        added = self.fractions.extend(packed(vectors))
        if missing := (len(self) + 7) // 8 - len(self._shown):
            self._shown.extend([255] * missing)
        return added

    def hide(self, position: int) -> None:
        self._shown.all[position // 8] &= 255 - (1 << position % 8)

    def get(self, positions: Positions) -> Vectors:
        return unpacked(self.fractions.all[positions])

    def adopt(self, cells: Cells) -> None:
        """Starts to search by cells that `sort_into_cells` made from this index's vectors."""
        self._centres.restore({"": cells.centres.copy()})
        self._cell_of.restore({"": cells.of.copy()})
        self._search = cells.search

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        if len(self._centres):
            self._search = _filled(self._centres.all, self._cell_of.all, self.fractions.all).search

    def search(self, vector: Vectors, count: int, allowed: Mask | None = None) -> Positions:
        """Returns the positions of the `count` nearest vectors that are allowed, best first."""
        import faiss

        wanted = min(count, len(self) if allowed is None else int(np.count_nonzero(allowed)))
        if not wanted:
            return np.empty(0, np.int64)
        bits = self._shown.all if allowed is None else np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        parameters, cells = faiss.SearchParametersIVF(), len(self._centres)
        parameters.sel = selector
        # A narrow filter reads more cells, so that the search still compares as many vectors.
        probes = _PROBES * (1 if allowed is None else len(self) // int(np.count_nonzero(allowed)))
        with _one_thread():
            if self._search is None or len(self) - self._search.ntotal > _WAITING:
                self._take_in()
            latest = np.arange(self._search.ntotal, len(self))
            if len(latest):
                latest = latest[bits[latest // 8] >> latest % 8 & 1 > 0]
            while True:
                parameters.nprobe = min(probes, cells)
                (scores,), (found,) = self._search.search(vector[None], wanted, params=parameters)
                scores, found = scores[found >= 0], found[found >= 0]
                if len(found) + len(latest) >= wanted or probes >= cells:
                    break
                probes *= 4
        if not len(latest):
            return np.asarray(found)
        order = np.argsort(-np.append(scores, self.get(latest) @ vector), kind="stable")
        return np.append(found, latest)[order[:wanted]]

    def _take_in(self) -> None:
        """Gives FAISS the vectors that it lacks, in batches."""
        import faiss

        fractions = self.fractions.all
        if self._search is None:
            self._search = faiss.IndexScalarQuantizer(
                fractions.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
            )
        for start in range(self._search.ntotal, len(self), _BATCH):
            batch = unpacked(fractions[start : start + _BATCH])
            if len(self._centres):
                of = self._search.quantizer.assign(batch, 1)[:, 0]
                _fill(self._search, np.array(self._cell_of.extend(of)), of, fractions)
            else:
                self._search.add(batch)
