"""Puts a newer statement ahead of the one that it replaces."""

import numpy as np
from numpy.typing import NDArray

from langchain_memento.ranking import overlap, tuned
from langchain_memento.ranking.overlap import Floats
from langchain_memento.ranking.turns import Pool

_CONTENDERS = 10
_STEP = 0.01


def lift(pool: Pool, scores: Floats, written: NDArray[np.int64], unrelated: float) -> Floats:
    """What to add to each score. Only the leading turns move, so nothing is buried.

    A later turn replaces its speaker's statement if it restates it and fits the query as well
    ("my number is ..."), or is on the same subject and tells of a change ("I moved to ...").
    """
    lifts = np.zeros(len(scores))
    leading = np.argsort(-scores)[:_CONTENDERS]
    leading = leading[~pool.traits["question"][leading]]
    said = leading[np.lexsort((written[leading], pool.traits["at"][leading]))]
    traits, vectors, meaning = pool.traits.take(said), pool.vectors[said], pool.meaning[said]
    coverage, codes = pool.coverage[said], pool.codes[said]
    # In each matrix, a row is the new statement and a column the old.
    alike, gap = overlap.rescaled(vectors @ vectors.T, unrelated), meaning - meaning[:, None]
    restates = (alike >= tuned.RESTATED) & (coverage[:, None] >= coverage) & (gap < 0.1)
    changes = traits["tells_change"][:, None] & (alike >= tuned.UPDATE_REACH) & (gap < 0.35)
    replaces = (restates | changes) & (codes[:, None] >= codes) & pool.related[said]
    replaces &= traits["speaker"][:, None] == traits["speaker"]
    places, before = said.tolist(), scores[said].tolist()
    after = list(before)
    for new, old in np.argwhere(replaces).tolist():
        if old < new:
            after[new] = max(after[new], after[old] + _STEP)
    lifts[places] = np.subtract(after, before)
    return lifts
