"""Checks how often `impact`'s interval holds the true difference."""

import numpy as np

from benchmarks.harness import percent
from langchain_memento.team.impact import Ratings, compare

_RUNS, _WITH_MEMORY, _WITHOUT = 200, 0.75, 0.62


def _users(chance: np.random.Generator, count: int, share: float) -> Ratings:
    """Users differ in how often they rate, and in how easily they are pleased."""
    ratings = chance.geometric(0.4, count)
    good = chance.binomial(ratings, chance.beta(4 * share, 4 * (1 - share), count))
    return list(zip(good.tolist(), (ratings - good).tolist(), strict=True))


def coverage(users: int, holdout: float) -> float:
    chance, held = np.random.default_rng(0), []
    for _ in range(_RUNS):
        count = chance.binomial(users, holdout)
        found = compare(
            _users(chance, users - count, _WITH_MEMORY), _users(chance, count, _WITHOUT)
        )
        low, high = found.interval or (np.inf, np.inf)
        held.append(low <= _WITH_MEMORY - _WITHOUT <= high)
    return percent(held)
