"""Sums up how many questions memory answered, and how many of those rightly."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from langchain_memento.cli.evaluation.replay import Trial

_CONFIDENCES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0)
_PRECISIONS = (0.8, 0.9, 0.95, 0.99)
_PARTS = 10
_ENOUGH_SEEN, _ENOUGH_SHARE = 30, 0.1


def summary(trials: Sequence[Trial]) -> dict[str, Any]:
    answered = sorted((one for one in trials if one.answered), key=lambda one: -one.confidence)
    bands = [
        [one for one in answered if min(int(one.confidence * 10), 9) == band] for band in range(10)
    ]
    calibration = [
        {"confidence": _mean(band, "confidence"), "right": _mean(band, "right"), "count": len(band)}
        for band in bands
        if band
    ]
    gaps = sum(abs(band["confidence"] - band["right"]) * band["count"] for band in calibration)
    ends = np.linspace(0, len(trials), min(_PARTS, len(trials)) + 1).round().astype(int)
    parts = [trials[start:end] for start, end in pairwise(ends)]
    return {
        "scored": len(trials),
        "right": _mean(trials, "right"),
        "nearest_right": _mean(trials, "nearest_right"),
        "seen_before": _mean(trials, "seen"),
        "by_confidence": [_from(least, trials) for least in _CONFIDENCES],
        "learning_curve": [
            {"from": part[0].learnt + 1, "to": part[-1].learnt + 1, "right": _mean(part, "right")}
            for part in parts
        ],
        "calibration": calibration,
        "calibration_error": gaps / len(answered) if answered else None,
        "alone": [_alone(answered, precision, len(trials)) for precision in _PRECISIONS],
    }


def can_tell(trials: Sequence[Trial]) -> bool:
    """Whether enough right answers were in memory for the figures to say anything about it."""
    seen = sum(trial.seen for trial in trials)
    return seen >= min(_ENOUGH_SEEN, _ENOUGH_SHARE * len(trials))


def _from(least: float, trials: Sequence[Trial]) -> dict[str, Any]:
    """The baseline has no confidence, so it answers as many questions, its nearest first."""
    answered = [one for one in trials if one.answered and one.confidence >= least]
    near = [one for one in trials if one.cosine is not None]
    nearest = sorted(near, key=lambda one: one.cosine or 0, reverse=True)[: len(answered)]
    return {
        "confidence": least,
        "answered": len(answered),
        "right": sum(one.right for one in answered),
        "nearest_right": sum(one.nearest_right for one in nearest),
    }


def _mean(trials: Sequence[Trial], name: str) -> float:
    return float(np.mean([getattr(trial, name) for trial in trials]))


def _alone(surest_first: Sequence[Trial], precision: float, total: int) -> dict[str, Any]:
    """The most questions that any threshold on confidence lets through at this precision."""
    count, right, threshold = 0, 0, None
    for n, trial in enumerate(surest_first, 1):
        right += trial.right
        is_edge = n == len(surest_first) or surest_first[n].confidence < trial.confidence
        if is_edge and right / n >= precision:
            count, threshold = n, trial.confidence
    return {"precision": precision, "count": count, "share": count / total, "threshold": threshold}
