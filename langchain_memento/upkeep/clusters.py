"""Groups vectors that lie close together."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from langchain_memento.store.rows import Vectors

Members = NDArray[np.intp]

_BLOCK = 1000  # Ward's method is quadratic, so a larger set is halved first


def ward(sets: Sequence[Vectors], total: int, widest: float) -> Iterator[tuple[int, Members]]:
    """Cluster within each set, into `total` clusters over all. Yields each with its set's number.

    The closest merges anywhere come first, so a varied set keeps more clusters than a tight one.
    None is made over the Ward distance `widest`, which can leave more than `total`.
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
    if len(members) <= _BLOCK:
        yield members
        return
    points = vectors[members]
    one = points[np.argmin(points @ points.mean(axis=0))]
    other = points[np.argmin(points @ one)]
    for half in np.array_split(np.argsort(points @ (one - other)), 2):
        yield from _blocks(vectors, members[half])
