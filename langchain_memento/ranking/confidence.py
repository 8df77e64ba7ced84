"""Turns an answer's signals into the probability that following it works."""

import functools
import json
from dataclasses import dataclass
from importlib import resources

import numpy as np

from langchain_memento.ranking.cases import SIGNALS
from langchain_memento.ranking.evidence import NEIGHBOURS
from langchain_memento.ranking.overlap import Floats

_NEWTON_STEPS = 50
_CEILING = ((0.0, 0.23, 0.35), (0.0, 0.2, 1.0))  # similarities, and the most confidence at each


@dataclass(frozen=True)
class Parameters:
    """What is fitted to a bank: its ratings' `noise`, whether its answers are `labels`, and
    a logistic model with a weight for each signal and for `"bias"`, which holds for so many
    `neighbours`."""

    noise: float
    labels: bool
    weights: dict[str, float]
    neighbours: int = NEIGHBOURS

    def confidence(self, signals: Floats) -> Floats:
        fitted = _sigmoid(_with_bias(signals) @ _vector(self.weights))
        # However near its cases, an answer that bad ratings have outvoted is not to be followed.
        standing = 1 - signals[:, SIGNALS.index("objection")] ** 3
        # A fit to a bank's own questions never meets one from far outside, so distance caps it.
        ceiling = np.interp(signals[:, SIGNALS.index("similarity")], *_CEILING)
        return np.asarray(np.minimum(fitted * standing, ceiling))


@functools.cache
def defaults(*, labels: bool = False) -> Parameters:
    """Where a new bank starts. `python -m benchmarks.fit_cases` fits them on training splits."""
    shipped = json.loads(resources.files(__package__).joinpath("cases.json").read_bytes())
    return Parameters(**shipped["labels" if labels else "free_text"])


def fit_weights(
    signals: Floats, right: Floats, counts: Floats, start: dict[str, float], pull: float
) -> dict[str, float]:
    """Logistic regression, drawn towards `start` so that few examples move it little."""
    design, centre = _with_bias(signals), _vector(start)

    def loss(weights: Floats) -> float:
        logits = design @ weights
        fit = counts @ (np.logaddexp(0, logits) - right * logits)
        return float(fit + pull / 2 * np.sum((weights - centre) ** 2))

    weights = centre
    for _ in range(_NEWTON_STEPS):
        predicted = _sigmoid(design @ weights)
        gradient = design.T @ (counts * (predicted - right)) + pull * (weights - centre)
        curvature = (design.T * counts * predicted * (1 - predicted)) @ design
        step = np.linalg.solve(curvature + pull * np.eye(len(weights)), gradient)
        while loss(weights - step) > loss(weights) and np.abs(step).max() > 1e-6:
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-4:
            break
    return dict(zip((*SIGNALS, "bias"), weights.round(4).tolist(), strict=True))


def less_slips(signals: Floats, right: Floats, weights: dict[str, float], slips: Floats) -> Floats:
    """How likely each answer is to be right, if a share `slips` of right ones are marked wrong."""
    believed = _sigmoid(_with_bias(signals) @ _vector(weights))
    slipped = slips * believed
    return np.asarray(right + (1 - right) * slipped / (slipped + 1 - believed + 1e-12))


def _vector(weights: dict[str, float]) -> Floats:
    return np.array([weights.get(name, 0.0) for name in (*SIGNALS, "bias")])


def _with_bias(signals: Floats) -> Floats:
    return np.column_stack([signals, np.ones(len(signals))])


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))
