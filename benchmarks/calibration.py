"""Measures of a confidence."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score


def reliability(
    confidence: Sequence[float], right: Sequence[bool]
) -> list[tuple[float, float, int]]:
    """Mean confidence, share right and count, for each used bin of 10 of equal width."""
    stated, truth = np.clip(confidence, 0, 1), np.array(right)
    bins = np.minimum((stated * 10).astype(int), 9)
    return [
        (float(stated[bins == b].mean()), float(truth[bins == b].mean()), int((bins == b).sum()))
        for b in np.unique(bins)
    ]


def calibration_error(confidence: Sequence[float], right: Sequence[bool]) -> float:
    gaps = sum(abs(stated - share) * n for stated, share, n in reliability(confidence, right))
    return round(gaps / len(right), 3)


def auroc(confidence: Sequence[float], right: Sequence[bool]) -> float | None:
    return round(float(roc_auc_score(right, confidence)), 3) if len(set(right)) == 2 else None
