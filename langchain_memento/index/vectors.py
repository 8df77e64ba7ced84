"""Exact search by cosine, through FAISS."""

import numpy as np
from numpy.typing import NDArray

from langchain_memento.store.rows import Vectors

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]


class VectorIndex:
    """Vectors by position. A removed one keeps its place, and is never found."""

    def __init__(self, width: int) -> None:
        import faiss

        self._index = faiss.IndexFlatIP(width)
        self._alive = bytearray()

    def __len__(self) -> int:
        return len(self._alive)

    def add(self, vectors: Vectors) -> range:
        self._index.add(vectors)
        self._alive.extend(b"\1" * len(vectors))
        return range(len(self) - len(vectors), len(self))

    def remove(self, position: int) -> None:
        self._alive[position] = 0

    def get(self, positions: Positions) -> Vectors:
        # A view of FAISS's own buffer: `reconstruct_batch` would wake its thread pool.
        import faiss

        width = self._index.d
        stored = faiss.rev_swig_ptr(self._index.get_xb(), len(self) * width)
        return np.asarray(stored.reshape(-1, width)[positions])

    def search(self, vector: Vectors, count: int, allowed: Mask | None = None) -> Positions:
        """The nearest positions, best first. `allowed` applies before the cut."""
        import faiss

        if not self._alive:
            return np.empty(0, np.int64)
        alive = np.frombuffer(bytes(self._alive), np.bool_)
        bits = np.packbits(alive if allowed is None else alive & allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        parameters = faiss.SearchParameters()
        parameters.sel = selector
        # One query gains nothing from threads, and theirs would spin against torch's.
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            _, found = self._index.search(vector[None], min(count, len(self)), params=parameters)
        finally:
            faiss.omp_set_num_threads(threads)
        return np.asarray(found[0][found[0] >= 0])
