"""Corrects a classifier's probabilities by kernel regression on its residuals.

A residual is the true label, as a one-hot vector, minus the model's probabilities. The constants
were chosen with `python -m benchmarks.adult --split dev`.
"""

import numpy as np
from numpy.typing import NDArray

from langchain_memento.ranking.tables.columns import Doubles, Integers

NEIGHBOURS = 64
_REACH = 4.0
_NOISE = 0.4
_RECENT = 500
_PROBABILITY_SHARPNESS = 1.0
_TRUST_PRIOR = 0.25
_MOST_TRUST = 1.3
_REPEAT_DECAY = 0.6
_REPEAT_TRUST = 0.9
_REPEAT_PRIOR = 5.0


def similarity(distances: NDArray[np.floating]) -> Doubles:
    """Turns squared distances into similarities from 0 to 1. This is the regression's kernel."""
    return np.asarray(np.exp(-np.sqrt(distances.clip(0)) / _REACH), np.float64)


def weights(offsets: NDArray[np.float32]) -> Doubles:
    """Returns the weight of each neighbour's residual, `(K + λI)⁻¹ k`, for a batch of queries.

    `offsets[q, n]` is the vector from query `q` to its neighbour `n`.
    """
    products = offsets @ offsets.transpose(0, 2, 1)
    lengths = np.einsum("qnn->qn", products)
    among = similarity(lengths[:, :, None] + lengths[:, None] - 2 * products)
    among += _NOISE * np.eye(offsets.shape[1])
    return np.asarray(np.linalg.solve(among, similarity(lengths)[..., None])[..., 0])


def trust(corrections: Doubles, residuals: Doubles) -> tuple[float, float]:
    """Returns the best factor to scale corrections by, and the squared error that it saves.

    The corrections must have been made for held-out cases.
    """
    agreement, size = np.sum(corrections * residuals), np.sum(corrections**2)
    share = np.clip((agreement + _TRUST_PRIOR) / (size + _TRUST_PRIOR), 0, _MOST_TRUST)
    return float(share), float(2 * share * agreement - share**2 * size)


def normalised(scores: Doubles) -> Doubles:
    """Turns scores that add up to 1, but may be negative, into probabilities."""
    scores = scores.clip(0)
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))


def residuals(probabilities: Doubles, labels: Integers) -> Doubles:
    return np.asarray((labels[:, None] == np.arange(probabilities.shape[1])) - probabilities)


class Recalibration:
    """Corrects the model's probabilities by a regression on those probabilities alone.

    This regression has so few dimensions that a dozen cases are enough to teach it.
    """

    def __init__(self, probabilities: Doubles, labels: Integers) -> None:
        self._known = probabilities[-_RECENT:]
        among = self._kernel(self._known) + _NOISE * np.eye(len(self._known))
        self._weights = np.linalg.solve(among, residuals(self._known, labels[-_RECENT:]))

    def _kernel(self, probabilities: Doubles) -> Doubles:
        lengths = np.sum(probabilities**2, axis=1)[:, None] + np.sum(self._known**2, axis=1)
        distances = lengths - 2 * probabilities @ self._known.T
        return np.asarray(np.exp(-_PROBABILITY_SHARPNESS * distances))

    def __call__(self, probabilities: Doubles) -> Doubles:
        return normalised(probabilities + self._kernel(probabilities) @ self._weights)


class Repeats:
    """Remembers the labels of identical rows, and how well they have predicted the next label."""

    def __init__(self) -> None:
        self._tallies: dict[bytes, Doubles] = {}
        self._agreement, self._size = _REPEAT_TRUST * _REPEAT_PRIOR, _REPEAT_PRIOR

    def add(self, row: bytes, probabilities: Doubles, residual: Doubles) -> None:
        tally = probabilities + residual
        if (earlier := self._tallies.get(row)) is not None:
            correction = earlier / earlier.sum() - probabilities
            self._agreement += float(correction @ residual)
            self._size += float(correction @ correction)
            tally += _REPEAT_DECAY * earlier
        self._tallies[row] = tally

    def corrected(self, row: bytes, probabilities: Doubles) -> Doubles:
        """Moves the probabilities of a row that was added before towards its earlier labels."""
        share = np.clip(self._agreement / self._size, 0, 1)
        tally = self._tallies[row]
        return np.asarray(probabilities + share * (tally / tally.sum() - probabilities))
