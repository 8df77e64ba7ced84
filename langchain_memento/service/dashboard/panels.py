"""Shapes the data for each panel of the page. None of it counts as a use of any record."""

from collections import defaultdict
from itertools import islice, pairwise
from statistics import fmean
from typing import Any

from langchain_memento.memento import Memento
from langchain_memento.results import Event, Record

EVENTS = 50
_LISTED = 20
_POINTS, _ANSWERS_A_POINT = 20, 5
_BINS = 5


def events(view: Memento, start: int) -> list[Event]:
    """Returns the events after `start`, newest first."""
    return list(islice(view.events(after=start), 2 * EVENTS))[::-1]


def summary(
    view: Memento, rewards: list[float], outcomes: list[tuple[float, float]], lost: list[Record]
) -> dict[str, Any]:
    return {
        "stats": view.stats(),
        "profile": view.profile(),
        "learning": learning_curve(rewards),
        "reliability": reliability(outcomes),
        "lost": [
            {"key": fact.key, "diagnosis": view.diagnose(key=fact.key, expected=fact.value)}
            for fact in lost
        ],
    }


def learning_curve(rewards: list[float]) -> list[dict[str, float]]:
    """Splits the answers into consecutive runs, and returns each run's mean reward.

    A point's `x` is the number of answers up to the end of its run.
    """
    if not rewards:
        return []
    points = max(min(len(rewards) // _ANSWERS_A_POINT, _POINTS), 1)
    cuts = [len(rewards) * n // points for n in range(points + 1)]
    return [
        {"x": end, "reward": fmean(rewards[start:end]), "count": end - start}
        for start, end in pairwise(cuts)
    ]


def reliability(outcomes: list[tuple[float, float]]) -> list[dict[str, float]]:
    """Groups the answers into bands of confidence, and returns each band's mean reward.

    A point's `x` is the mean confidence of its band.
    """
    bands = defaultdict(list)
    for confidence, reward in outcomes:
        bands[min(int(confidence * _BINS), _BINS - 1)].append((confidence, reward))
    return [
        {"x": fmean(c for c, _ in band), "reward": fmean(r for _, r in band), "count": len(band)}
        for _, band in sorted(bands.items())
    ]


def blame(view: Memento, id: str) -> dict[str, Any]:
    found = view.blame(id)
    rewards = [answer.reward for answer in found.answers if answer.reward is not None]
    return {
        "record": found.record,
        "shown": found.shown,
        "answers": found.answers[-_LISTED:][::-1],
        "used": len(found.answers),
        "rated": len(rewards),
        "reward": fmean(rewards) if rewards else None,
    }
