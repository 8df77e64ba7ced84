"""Measures how much texts share in their words and spelling."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from langchain_memento import language

Features = NDArray[np.uint32]
Floats = NDArray[np.floating]

_ROW_BITS = 24


def hashed(items: Iterable[str]) -> Features:
    """Returns the distinct hashes of some strings. They are the same in every process."""
    return np.array(list({*map(zlib.crc32, map(str.encode, items))}), np.uint32)


def features(text: str) -> Features:
    """Hashes a text's words, its pairs of words, and its runs of four characters.

    Most of the runs still match when a word has a typo or another ending.
    """
    said = language.words(language.ends(text)) or [text.strip()]
    line = f" {' '.join(said)} "
    runs = [line[i : i + 4] for i in range(len(line) - 3)]
    return hashed([*("\t" + word for word in said), *map("\t".join, pairwise(said)), *runs])


def cosines(texts: Sequence[Features]) -> Floats:
    """Returns the TF-IDF cosine of every pair of texts, as a matrix.

    A feature's rarity is counted among these texts alone. That gives weight to whatever tells these
    neighbours apart. It did as well as statistics over all cases, and it leaves no statistics to
    maintain.
    """
    count = len(texts)
    # Pack each feature with its row and sort once, which is several times quicker than `np.unique`.
    joined = np.concatenate(texts).astype(np.int64) << _ROW_BITS
    joined |= np.arange(count).repeat([len(text) for text in texts])
    joined.sort()
    rows, listed = joined & (1 << _ROW_BITS) - 1, joined >> _ROW_BITS
    edges = np.flatnonzero(np.concatenate([[True], listed[1:] != listed[:-1], [True]]))
    frequency = edges[1:] - edges[:-1]
    rarity = (np.log((count + 1) / np.arange(1, count + 3)) + 1).astype(np.float32)  # by frequency
    weights = rarity[frequency].repeat(frequency)
    lengths = np.sqrt(np.bincount(rows, weights**2, count)).astype(np.float32)
    # Most features are in one text or two. They all go to line 0, which the product leaves out.
    common = frequency > 2
    lines = (np.cumsum(common) * common).repeat(frequency)
    matrix = np.zeros((np.count_nonzero(common) + 1, count), np.float32)
    matrix.ravel()[lines * count + rows] = weights
    products = matrix[1:].T @ matrix[1:]
    twice = edges[:-1][frequency == 2]
    pairs = np.bincount(rows[twice] * count + rows[twice + 1], minlength=count**2)
    shared = pairs.reshape(count, count).astype(np.float32)
    products += (shared + shared.T) * rarity[2] ** 2
    products /= np.maximum(lengths[:, None] * lengths, 1e-9)
    np.fill_diagonal(products, 1)
    return products


def rescaled(cosine: Floats, unrelated: float) -> Floats:
    """Puts a cosine on a scale where 0 means unrelated and 1 means the same.

    `unrelated` is the embedding model's usual cosine between unrelated texts. The scale lets one
    threshold serve every model.
    """
    return (cosine - unrelated) / (1 - unrelated)
