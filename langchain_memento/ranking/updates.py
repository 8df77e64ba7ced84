"""Puts a newer statement ahead of the one that it replaces.

The older statement keeps its score, so a mistake changes the order and hides nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from langchain_memento.ranking import logistic, overlap, tuned
from langchain_memento.ranking.overlap import Floats
from langchain_memento.ranking.turns import Pool

_CONTENDERS = 2
_CHANGES = 2  # the most turns that go ahead of one
_FEW = 4.0  # like statements, which are no crowd
_STEP = 0.01


class Pairs(NamedTuple):
    """Each is a statement and a later turn by its speaker, as rows of the pool."""

    old: NDArray[np.intp]
    new: NDArray[np.intp]


def pairs(pool: Pool, scores: Floats, written: NDArray[np.int64]) -> Pairs:
    """The leading statements, each with every later one that could replace it, oldest first."""
    traits = pool.traits[: len(scores)]
    said = np.flatnonzero(~traits["follow_up"])
    said = said[np.lexsort((written[said], traits["at"][said]))]
    statements = np.flatnonzero(traits["statement"][said] >= tuned.LIKELY)
    leading = np.sort(
        statements[np.argsort(-scores[said][statements], kind="stable")[:_CONTENDERS]]
    )
    earlier, later = np.nonzero(leading[:, None] < np.arange(len(said)))
    old, new = said[leading[earlier]], said[later]
    speakers = traits["speaker"]
    possible = (speakers[old] == speakers[new]) & ~_about_other_things(pool, old, new)
    return Pairs(old[possible], new[possible])


def _about_other_things(
    pool: Pool, old: NDArray[np.intp], new: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether the newer turn is plainly about something else than the query asks for.

    It lacks the query's code, such as an order number. Or it lacks some of the query's words that
    the older one has, and one of the two names another thing or person: "My cat is called Tom"
    does not replace "My dog is called Rex". Nor does such a turn without digits replace a number.
    """
    about_another = pool.traits["about_another"]
    names_another = pool.traits["names_subject"][new] | (about_another[old] != about_another[new])
    names_another |= pool.traits["has_digits"][old] & ~pool.traits["has_digits"][new]
    lacks_words = pool.coverage[new] < pool.coverage[old]
    return np.asarray((pool.codes[new] < pool.codes[old]) | (names_another & lacks_words))


def signals(pool: Pool, found: Pairs) -> dict[str, Floats]:
    """What the fitted weights apply to, for each pair."""
    old, new = found
    chances, vectors = pool.subject_chances, pool.vectors
    olds, which = np.unique(old, return_inverse=True)
    alike = overlap.rescaled(vectors[olds] @ vectors[: len(chances)].T, pool.query.unrelated)
    states = pool.traits["statement"][: len(chances)]
    return {
        "alike": alike[which, new],
        # Where much has been said on a subject, one more turn on it is seldom an update.
        "crowd": np.log((alike.clip(0) @ states).clip(_FEW) / _FEW)[which],
        "same_subject": np.sqrt((chances[olds] @ chances.T)[which, new]),
        "meaning": pool.meaning[new],
        "query_subject": pool.same_subject[new],
        "statement": states[new].clip(max=0.5),  # an update is often told in passing
        "tells_change": pool.traits["tells_change"][new].astype(float),
        "question": pool.traits["question"][new].astype(float),
        "recollection": np.full(len(new), pool.query.intent.recollection),
    }


def lift(
    pool: Pool, scores: Floats, written: NDArray[np.int64], by_meaning: bool
) -> tuple[Floats, list[tuple[int, int]]]:
    """What to add to each score, and each older turn with a newer one that replaces it.

    Without `by_meaning`, a turn replaces another only if it has as many of the query's words.
    """
    found = pairs(pool, scores, written)
    if not len(found.old):
        return np.zeros(len(scores)), []
    measured = signals(pool, found)
    chances = logistic.chance(measured, pool.weights("update"))
    says_the_same = np.isclose(measured["alike"], 1, atol=0.001)
    likely = (chances >= tuned.LIKELY) & ~says_the_same
    if not by_meaning:
        likely &= pool.coverage[found.new] >= pool.coverage[found.old]
    lifted, replaced = scores.copy(), []
    for old in dict.fromkeys(found.old[likely].tolist()):
        own = likely & (found.old == old)
        own &= chances >= chances[own].max() - tuned.UPDATE_SPREAD
        # A value may have changed more than once, and then the latest goes first.
        for step, new in enumerate(found.new[own][-_CHANGES:].tolist(), 1):
            lifted[new] = max(lifted[new], lifted[old] + step * _STEP)
            replaced.append((old, new))
    return lifted - scores, replaced
