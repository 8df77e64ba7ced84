"""What each panel of the page shows. None of it counts as a use of any record."""

from collections import defaultdict
from itertools import islice, pairwise
from statistics import fmean
from typing import Any

from langchain_memento.arguments.defaults import DEFAULT_K, DEFAULT_MIN_CONFIDENCE
from langchain_memento.memento import Memento
from langchain_memento.recall import notes, turns
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.query import prepare
from langchain_memento.results import Event, Recalled
from langchain_memento.store import overview

_EVENTS = 50
_LISTED = 20
_LOST = 5
_POINTS, _ANSWERS_A_POINT = 20, 5
_BINS, _OUTCOMES = 5, 5000


def events(view: Memento) -> list[Event]:
    """The latest, newest first."""
    with view._engine.store.read() as snapshot:
        start = overview.start_of_last(snapshot, view._scope, _EVENTS)
    return list(islice(view.events(after=start), 2 * _EVENTS))[::-1]


def search(view: Memento, text: str) -> list[Recalled]:
    engine = view._engine
    query = prepare(engine, view._scope, text, None, None)
    cases = RankedCases(engine, query, DEFAULT_K).best(DEFAULT_K, DEFAULT_MIN_CONFIDENCE)
    noted = [n.recalled for n in notes.ranked(engine, query, None, DEFAULT_K) if not n.dropped]
    said = [hit.recalled() for hit in turns.ranked(engine, query, DEFAULT_K) if hit.related]
    return cases + noted[:DEFAULT_K] + said


def summary(view: Memento) -> dict[str, Any]:
    with view._engine.store.read() as snapshot:
        rewards = overview.rewards(snapshot, view._scope)
        outcomes = snapshot.outcomes(view._scope, _OUTCOMES)
        lost = overview.lost_facts(snapshot, view._scope, _LOST)
    stated = [(shown["confidence"], reward) for shown, reward in outcomes if "confidence" in shown]
    return {
        "stats": view.stats(),
        "profile": view.profile(),
        "learning": learning_curve(rewards),
        "reliability": reliability(stated),
        "lost": [
            {"key": row.key, "diagnosis": view.diagnose(key=row.key, expected=row.body["value"])}
            for row in lost
        ],
    }


def learning_curve(rewards: list[float]) -> list[dict[str, float]]:
    """The mean reward of each run of answers, by how many had been given at its end."""
    if not rewards:
        return []
    points = max(min(len(rewards) // _ANSWERS_A_POINT, _POINTS), 1)
    cuts = [len(rewards) * n // points for n in range(points + 1)]
    return [
        {"x": end, "reward": fmean(rewards[start:end]), "count": end - start}
        for start, end in pairwise(cuts)
    ]


def reliability(outcomes: list[tuple[float, float]]) -> list[dict[str, float]]:
    """The mean reward in each band of stated confidence, by that band's mean confidence."""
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
