"""Groups vectors that lie close together."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from langchain_memento.store.rows import Vectors

Members = NDArray[np.intp]

_BLOCK = 1000  # Ward's method takes quadratic time, so a larger set is split into blocks first.


def ward(sets: Sequence[Vectors], total: int, widest: float) -> Iterator[tuple[int, Members]]:
    """Clusters each set of vectors by Ward's method, aiming at `total` clusters over all sets.

    It yields each cluster as its set's number and its members' positions in that set. The closest
    merges of any set are made first, so a varied set keeps more clusters than a tight one. No merge
    spans a Ward distance over `widest`, so more than `total` clusters may remain.
    """
    from scipy.cluster import hierarchy

    trees = [
        (number, block, hierarchy.linkage(vectors[block], "ward"))
        for number, vectors in enumerate(sets)
        for block in _blocks(vectors, np.arange(len(vectors)))
        if len(block) > 1
    ]
    merges = sum(map(len, sets)) - total
    if not trees or merges <= 0:
        return
    heights = np.sort(np.concatenate([tree[:, 2] for _, _, tree in trees]))
    height = min(heights[:merges][-1], widest)
    for number, block, tree in trees:
        labels = hierarchy.fcluster(tree, height, "distance")
        for label in np.unique(labels):
            yield number, block[labels == label]


def _blocks(vectors: Vectors, members: Members) -> Iterator[Members]:
    """Halves the members between two distant points, until each part is small enough."""
    if len(members) <= _BLOCK:
        yield members
        return
    points = vectors[members]
    one = points[np.argmin(points @ points.mean(axis=0))]
    other = points[np.argmin(points @ one)]
    for half in np.array_split(np.argsort(points @ (one - other)), 2):
        yield from _blocks(vectors, members[half])
