"""Refits a view's ranking parameters as its ratings grow."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import islice

import numpy as np

from langchain_memento.engine import fits
from langchain_memento.engine.engine import Engine
from langchain_memento.engine.neighbourhood import Embed, neighbourhood
from langchain_memento.index.cases import CaseIndex
from langchain_memento.models.embeddings import Embedder
from langchain_memento.ranking import fitting, traffic, tuned
from langchain_memento.ranking.confidence import Parameters
from langchain_memento.ranking.evidence import (
    NEIGHBOURS,
    NEIGHBOURS_WHEN_LARGE,
    Neighbour,
    Neighbourhood,
    Vote,
)
from langchain_memento.results import Scope
from langchain_memento.store.rows import Fit, Vectors
from langchain_memento.store.snapshot import Snapshot

_GROWTH = 1.5
_BANK = 20_000  # the latest cases, which stand for a larger bank
_SAMPLE = 1200
_STRANGER_EVERY = 4
_FEWEST_NEW_RATINGS, _NEW_SHARE = 5, 0.05


def is_due(snapshot: Snapshot, scope: Scope) -> bool:
    fit, ratings = snapshot.fit(scope), snapshot.state(scope).ratings
    return _is_bank_due(fit, ratings) or _is_traffic_due(fit, ratings)


def _is_bank_due(fit: Fit | None, ratings: int) -> bool:
    return fits.is_outdated(fit) or ratings >= max(
        fit.ratings * _GROWTH if fit else 0, tuned.FIRST_FIT
    )


def _is_traffic_due(fit: Fit | None, ratings: int) -> bool:
    heard, outcomes = (fit.parameters.get(name, 0) if fit else 0 for name in ("heard", "outcomes"))
    return ratings - heard >= max(_FEWEST_NEW_RATINGS, outcomes * _NEW_SHARE)


def refit_if_due(engine: Engine, scope: Scope, *, bank_only: bool = False) -> None:
    """Uses the view's own cases alone, so nothing of one user shapes another's ranking.

    With `bank_only`, new ratings are no reason to look at the traffic, as after `add_case`.
    """
    with engine.store.read() as snapshot:
        state, fit = snapshot.state(scope), snapshot.fit(scope)
        shared = None if scope.shared else snapshot.fit(scope.shared_view)
        bank_due = _is_bank_due(fit, state.ratings)
        if not bank_due and (bank_only or not _is_traffic_due(fit, state.ratings)):
            return
        outcomes = snapshot.outcomes(scope, _SAMPLE)
    fit = fit or Fit(0, {})
    if bank_due:
        fit = Fit(state.ratings, {"bank": asdict(_fit_bank(engine, scope))})
    fit.parameters.pop("traffic", None)
    shift = traffic.shift(fits.parameters([fit, shared] if shared else [fit]), outcomes)
    fit.parameters.update(traffic=shift, heard=state.ratings, outcomes=len(outcomes))
    with engine.store.write(scope) as transaction:
        stored = transaction.fit(scope)
        overtaken = stored is not None and stored.ratings > fit.ratings
        if transaction.state(scope).epoch == state.epoch and not overtaken:
            transaction.set_fit(scope, fit)


def _fit_bank(engine: Engine, scope: Scope) -> Parameters:
    with engine.checked() as (snapshot, model):
        index = CaseIndex(model.width)  # its own, so that no request waits for it
        latest = snapshot.changed(scope, index.kind, 0, snapshot.before_last_rated(scope, _BANK))
        index.extend(islice(latest, _BANK))
    bank = index.neighbours(np.arange(len(index.vectors)))
    verdicts = [max(one.votes, key=lambda vote: (vote.sign > 0, vote.order)) for one in bank]
    count = NEIGHBOURS_WHEN_LARGE if index.count == _BANK else NEIGHBOURS
    around = partial(neighbourhood, unrelated=model.unrelated, embed=_once_each(engine.embedder))
    trials = _trials(index, bank, verdicts, count, around)
    fitted = fitting.fit([vote for vote in verdicts if vote.sign > 0], trials)
    return replace(fitted, neighbours=count)


def _once_each(embedder: Embedder) -> Embed:
    """The trials meet a question many times, and there are more than the embedder keeps."""
    known: dict[str, Vectors] = {}

    def embed(texts: Sequence[str]) -> list[Vectors]:
        missing = [text for text in texts if text not in known]
        known.update(zip(missing, embedder.gists(missing), strict=True))
        return [known[text] for text in texts]

    return embed


def _trials(
    index: CaseIndex,
    bank: list[Neighbour],
    verdicts: list[Vote],
    count: int,
    around: Callable[..., Neighbourhood],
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
            found = [bank[i] for i in index.vectors.search(asked.vector, count, allowed)]
            if (near := around(asked.question, asked.vector, found)).neighbours:
                yield fitting.Trial(near, vote, stranger)
