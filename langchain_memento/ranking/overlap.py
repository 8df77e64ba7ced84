"""How much texts share in words and spelling."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from langchain_memento import language

Features = NDArray[np.int64]
Floats = NDArray[np.floating]


def hashed(items: Iterable[object]) -> Features:
    """Valid in this process only, since Python salts its hashes."""
    return np.array(list({hash(item) for item in items}), np.int64)


def features(text: str) -> Features:
    """Words, pairs of words, and runs of four characters, which survive a typo or an ending."""
    said = language.words(language.ends(text)) or [text.strip()]
    line = f" {' '.join(said)} "
    runs = [line[i : i + 4] for i in range(len(line) - 3)]
    return hashed([*zip(said), *pairwise(said), *runs])


def cosines(texts: Sequence[Features]) -> Floats:
    """TF-IDF cosines between all pairs.

    Rarity is counted among these texts alone. That weighs what tells neighbours apart, did as
    well as statistics over the whole bank, and leaves none to maintain.
    """
    count = len(texts)
    rows = np.repeat(np.arange(count), [len(text) for text in texts])
    _, columns, frequency = np.unique(
        np.concatenate(texts), return_inverse=True, return_counts=True
    )
    weights = (np.log((count + 1) / (frequency + 1)) + 1)[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2, count))[rows]
    # A feature of one text alone adds to its length, but to no product.
    common = frequency > 1
    kept = common[columns]
    matrix = np.zeros((count, int(common.sum())), np.float32)
    matrix[rows[kept], (np.cumsum(common) - 1)[columns[kept]]] = weights[kept]
    products = matrix @ matrix.T
    np.fill_diagonal(products, 1)
    return products


def rescaled(cosine: Floats, unrelated: float) -> Floats:
    """A cosine on one scale for every embedding model: 0 is unrelated, and 1 the same."""
    return (cosine - unrelated) / (1 - unrelated)
