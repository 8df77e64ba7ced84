"""Weighs a frozen model's probabilities against what memory has learnt."""

from collections.abc import Mapping

import numpy as np

from langchain_memento.ranking import tuned

_LEAST_PROBABILITY = 1e-5  # so that a correction can win where the model gave it no chance


def combine(
    prior: Mapping[str, float], memory: Mapping[str, tuple[float, float]]
) -> dict[str, float]:
    """Returns each answer's probability, after memory has shifted the model's odds.

    `prior` has the model's probabilities. `memory` maps an answer to its score and to the
    similarity of its nearest case.
    """
    total = sum(prior.values())
    answers = list({**prior, **memory})
    believed = np.array([prior.get(answer, 0.0) / total for answer in answers])
    score, similarity = np.array([memory.get(answer, (0.0, 0.0)) for answer in answers]).T
    # The kernel never falls to zero, but a case about something else must have no say.
    shift = tuned.MEMORY_WEIGHT * score * np.interp(similarity, tuned.PRIOR_SAY_FROM_TO, (0, 1))
    odds = np.where(shift > 0, believed.clip(_LEAST_PROBABILITY), believed) * np.exp(shift)
    return dict(zip(answers, (odds / odds.sum()).tolist(), strict=True))
