"""Refits a view's ranking parameters as its ratings grow."""

import random
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice

import numpy as np

from langchain_memento.engine.engine import Engine
from langchain_memento.index.cases import CaseIndex
from langchain_memento.ranking import fitting
from langchain_memento.ranking.evidence import (
    NEIGHBOURS,
    NEIGHBOURS_WHEN_LARGE,
    Neighbour,
    Neighbourhood,
    Vote,
)
from langchain_memento.results import Scope
from langchain_memento.store.rows import Fit
from langchain_memento.store.snapshot import Snapshot

FIRST_FIT = 30
_GROWTH = 1.5
_BANK = 20_000  # the latest cases, which stand for a larger bank
_SAMPLE = 1200
_STRANGER_EVERY = 4


def is_due(snapshot: Snapshot, scope: Scope) -> bool:
    fit = snapshot.fit(scope)
    return snapshot.state(scope).ratings >= (fit.ratings * _GROWTH if fit else FIRST_FIT)


def refit_if_due(engine: Engine, scope: Scope) -> None:
    """Uses the view's own cases alone, so nothing of one user shapes another's ranking."""
    with engine.store.read() as snapshot:
        if not is_due(snapshot, scope):
            return
    with engine.checked() as (snapshot, model):
        state, outcomes = snapshot.state(scope), snapshot.outcomes(scope, _SAMPLE)
        index = CaseIndex(model.width)  # its own, so that no request waits for it
        latest = snapshot.changed(scope, index.kind, 0, snapshot.before_last_rated(scope, _BANK))
        index.extend(islice(latest, _BANK))
    bank = index.neighbours(np.arange(len(index.vectors)))
    verdicts = [max(one.votes, key=lambda vote: (vote.sign > 0, vote.order)) for one in bank]
    count = NEIGHBOURS_WHEN_LARGE if index.count == _BANK else NEIGHBOURS
    trials = _trials(index, bank, verdicts, count, model.unrelated)
    fitted = fitting.fit([vote for vote in verdicts if vote.sign > 0], trials, outcomes)
    with engine.store.write(scope) as transaction:
        if transaction.state(scope).epoch == state.epoch:
            transaction.set_fit(scope, Fit(state.ratings, asdict(fitted) | {"neighbours": count}))


def _trials(
    index: CaseIndex, bank: list[Neighbour], verdicts: list[Vote], count: int, unrelated: float
) -> Iterator[fitting.Trial]:
    """A question's verdict is its latest good vote, or else its latest."""
    shapes = np.array([vote.shape if vote.sign > 0 else 0 for vote in verdicts])
    # Not a small number, with which a caller may have drawn the very same cases.
    sample = random.Random("refit").sample(range(len(bank)), min(len(bank), _SAMPLE))
    for n, place in enumerate(sample):
        asked, vote = bank[place], verdicts[place]
        others = {False: np.arange(len(bank)) != place}
        if n % _STRANGER_EVERY == 0 and vote.sign > 0:
            others[True] = shapes != vote.shape
        for stranger, allowed in others.items():
            if found := [bank[i] for i in index.vectors.search(asked.vector, count, allowed)]:
                near = Neighbourhood(asked.question, asked.vector, found, unrelated)
                yield fitting.Trial(near, vote, stranger)
