"""Refits a view's ranking parameters as its ratings grow."""

import random
from collections.abc import Iterator
from dataclasses import asdict

from langchain_memento.engine import Engine
from langchain_memento.index.cases import CaseIndex, Entry
from langchain_memento.ranking import fitting
from langchain_memento.ranking.evidence import NEIGHBOURS, Neighbourhood, Vote
from langchain_memento.records import Scope
from langchain_memento.store.rows import Fit, Row
from langchain_memento.store.snapshot import Snapshot

FIRST_FIT = 30
_GROWTH = 1.5
_SAMPLE = 600
_STRANGER_EVERY = 4


def is_due(snapshot: Snapshot, scope: Scope) -> bool:
    fit = snapshot.fit(scope)
    return snapshot.state(scope).ratings >= (fit.ratings * _GROWTH if fit else FIRST_FIT)


def refit_if_due(engine: Engine, scope: Scope) -> None:
    """Uses the view's own cases alone, so nothing of one user shapes another's ranking."""
    with engine.store.read() as snapshot:
        if not is_due(snapshot, scope):
            return
        state, outcomes = snapshot.state(scope), snapshot.outcomes(scope, _SAMPLE)
    with engine.indexes.current(scope, CaseIndex, engine.signature().width) as index:
        verdicts = {entry: vote for entry in index.entries.values() if (vote := _verdict(entry))}
    successes = [vote for vote in verdicts.values() if vote.sign > 0]
    fitted = fitting.fit(successes, _trials(engine, scope, verdicts), outcomes)
    with engine.store.write() as transaction:
        if transaction.state(scope).epoch == state.epoch:
            transaction.set_fit(scope, Fit(state.ratings, asdict(fitted)))


def _verdict(entry: Entry) -> Vote | None:
    """The question's latest good vote, or else its latest."""
    votes = (vote for votes in entry.votes.values() for vote in votes)
    return max(votes, key=lambda vote: (vote.sign > 0, vote.order), default=None)


def _trials(engine: Engine, scope: Scope, verdicts: dict[Entry, Vote]) -> Iterator[fitting.Trial]:
    by_shape: dict[str, list[Entry]] = {}
    for entry, vote in verdicts.items():
        if vote.sign > 0:
            by_shape.setdefault(vote.shape, []).append(entry)
    sample = random.Random(0).sample(list(verdicts), min(len(verdicts), _SAMPLE))
    for count, entry in enumerate(sample):
        vote = verdicts[entry]
        if near := _without(engine, scope, entry, {entry}):
            yield fitting.Trial(near, vote)
        if count % _STRANGER_EVERY or vote.sign < 0:
            continue
        if near := _without(engine, scope, entry, set(by_shape[vote.shape])):
            yield fitting.Trial(near, vote, stranger=True)


def _without(engine: Engine, scope: Scope, asked: Entry, out: set[Entry]) -> Neighbourhood | None:
    def admits(entry: Entry, _: Row) -> bool:
        return entry not in out

    model = engine.signature()
    # The lock is taken for one trial at a time, so that requests get their turn.
    with engine.indexes.current(scope, CaseIndex, model.width) as index:
        if index.entries_of(list(asked.votes)[:1]) != [asked]:
            return None  # removed meanwhile, or the index was rebuilt
        live = [entry for entry in out if entry.votes]
        vector = index.vector(asked)
        neighbours = index.neighbours(index.nearest(vector, NEIGHBOURS, admits, live), admits)
    return (
        Neighbourhood(asked.question, vector, neighbours, model.unrelated) if neighbours else None
    )
