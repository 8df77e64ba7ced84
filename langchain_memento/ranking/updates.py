"""Puts a newer statement ahead of the one that it replaces."""

import numpy as np
from numpy.typing import NDArray

from langchain_memento.ranking import overlap
from langchain_memento.ranking.overlap import Floats
from langchain_memento.ranking.turns import Pool

_CONTENDERS = 10
_RESTATED = 0.7
_SAME_SUBJECT = 0.33
_STEP = 0.01


def lift(pool: Pool, scores: Floats, written: NDArray[np.int64], unrelated: float) -> Floats:
    """What to add to each score. Only the leading turns move, so nothing is buried.

    A later turn replaces its speaker's statement if it restates it and fits the query as well
    ("my number is ..."), or is on the same subject and tells of a change ("I moved to ...").
    """
    lifts = np.zeros(len(scores))
    leading = np.argsort(-scores)[:_CONTENDERS]
    statements = [i for i in leading if not pool.traits["question"][i]]
    statements.sort(key=lambda i: (pool.traits["at"][i], written[i]))
    coverage, codes, related = pool.coverage, pool.codes, pool.related
    for count, new in enumerate(statements):
        for old in statements[:count]:
            if pool.traits["speaker"][old] != pool.traits["speaker"][new] or not related[old]:
                continue
            alike = overlap.rescaled(pool.vectors[old] @ pool.vectors[new], unrelated)
            gap = pool.meaning[old] - pool.meaning[new]
            restates = alike >= _RESTATED and coverage[new] >= coverage[old] and gap < 0.1
            changes = pool.traits["tells_change"][new] and alike >= _SAME_SUBJECT and gap < 0.35
            if (restates or changes) and codes[new] >= codes[old]:
                lifts[new] = max(lifts[new], scores[old] + lifts[old] + _STEP - scores[new])
    return lifts
