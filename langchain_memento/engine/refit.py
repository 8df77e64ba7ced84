"""Reads the parameters that a view ranks by, and refits them as its ratings grow.

A view's fit has two parts. "bank" is what its own cases tell, each left out in turn. "traffic"
is how its rated exchanges shift that, and "heard" is how many ratings it had been given then.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from langchain_memento.engine.engine import Engine
from langchain_memento.engine.neighbourhood import Embed, neighbourhood
from langchain_memento.index.cases import CaseIndex
from langchain_memento.index.pooled import PoolIndex
from langchain_memento.models.embeddings import Embedder
from langchain_memento.ranking import confidence, fitting, traffic, tuned
from langchain_memento.ranking.confidence import Parameters
from langchain_memento.ranking.evidence import NEIGHBOURS, Neighbour, Neighbourhood, Vote
from langchain_memento.ranking.signals import SIGNALS
from langchain_memento.results import Scope
from langchain_memento.store.head import Head, ask_head, read_head
from langchain_memento.store.rows import Fit, Row, Vectors

_GROWTH = 1.5
_BANK = 20_000  # the latest cases, which stand for a larger bank
_NEIGHBOURS_WHEN_LARGE = 64
_SAMPLE = 1200
_STRANGER_EVERY = 4
_FEWEST_NEW_RATINGS, _NEW_SHARE = 5, 0.05


def after_rating(engine: Engine, scope: Scope, head: Head) -> None:
    """Starts the fits that are due: the view's, and the shared view's if ratings pool."""
    for view in scope.visible if head.team.settings.pool_ratings else (scope,):
        if any(_what_is_due(head, view)):
            later(engine, view)


def after_case(engine: Engine, scope: Scope, head: Head) -> None:
    """Starts the fit to the view's bank, if it is due."""
    bank_due, _ = _what_is_due(head, scope)
    if bank_due:
        later(engine, scope, bank_only=True)


def later(engine: Engine, scope: Scope, *, bank_only: bool = False) -> None:
    job = partial(refit_if_due, engine, scope, bank_only=bank_only)
    engine.background.submit("refitting", (scope, bank_only), job)


def now(engine: Engine, scope: Scope) -> None:
    """Waits for the view's fits that were started, and then fits its bank if that is due."""
    for bank_only in (False, True):
        engine.background.wait_for("refitting", (scope, bank_only))
    refit_if_due(engine, scope, bank_only=True)


def _heard(head: Head, scope: Scope) -> int:
    """Counts the ratings that may have told something about the view's traffic."""
    return head.states[scope].ratings + (head.team.revision if scope.shared else 0)


def _what_is_due(head: Head, scope: Scope) -> tuple[bool, bool]:
    """Returns whether the fit to the bank is due, and whether the fit to its traffic is."""
    fit = head.fits.get(scope) or Fit(0, {})
    least = max(fit.ratings * _GROWTH, tuned.FIRST_FIT)
    heard, outcomes = (fit.parameters.get(name, 0) for name in ("heard", "outcomes"))
    return (
        is_outdated(fit) or head.states[scope].ratings >= least,
        _heard(head, scope) - heard >= max(_FEWEST_NEW_RATINGS, outcomes * _NEW_SHARE),
    )


def refit_if_due(
    engine: Engine, scope: Scope, *, bank_only: bool = False, changed: bool = False
) -> None:
    """Uses the view's own cases alone, so nothing of one user shapes another's ranking.

    With `bank_only`, new ratings are no reason to look at the traffic, as after `add_case`.
    A bank that has `changed` is fitted again, though it has not grown.
    """
    with engine.store.read() as snapshot:
        head = ask_head(snapshot, scope)
    (bank_due, traffic_due), state = _what_is_due(head(), scope), head().states[scope]
    if bank_due := bank_due or (changed and state.ratings >= tuned.FIRST_FIT):
        fitted = Fit(state.ratings, {"bank": asdict(_fit_bank(engine, scope))})
        with engine.store.write(scope) as transaction:
            if transaction.head.states[scope].epoch != state.epoch:
                return  # the view was erased meanwhile
            transaction.set_fit(scope, fitted)
    if bank_due or (traffic_due and not bank_only):
        recalibrate(engine, scope)


def after_removal(engine: Engine, scope: Scope) -> None:
    """Takes a rating that has gone out of each confidence that it had shifted."""
    with engine.store.read() as snapshot:
        head = ask_head(snapshot, scope)
    for view, fit in head().fits.items():
        if fit.parameters.get("traffic"):
            recalibrate(engine, view)


def recalibrate(engine: Engine, scope: Scope) -> None:
    """Fits the view's confidence to its rated exchanges, and the shared view's to pooled votes."""
    with engine.store.read() as snapshot:
        head, outcomes = read_head(snapshot, scope), snapshot.outcomes(scope, _SAMPLE)
    state, heard, model = head.states[scope], _heard(head, scope), head.embedder
    before = head.fits.get(scope)
    shared = None if scope.shared else head.fits.get(scope.shared_view)
    if scope.shared and head.team.settings.pool_ratings and model:
        with engine.indexes.rows(scope, PoolIndex, model["width"]) as pool:
            outcomes += pool.outcomes(engine.store, _SAMPLE)
    fit = Fit(before.ratings, before.parameters | {"traffic": {}}) if before else Fit(0, {})
    shift = traffic.shift(parameters([fit, shared] if shared else [fit]), outcomes)
    fit.parameters.update(traffic=shift, heard=heard, outcomes=len(outcomes))
    with engine.store.write(scope) as transaction:
        # A fit that another thread stored meanwhile is at least as new as this one.
        latest = transaction.head
        if latest.states[scope].epoch == state.epoch and latest.fits.get(scope) == before:
            transaction.set_fit(scope, fit)


def _fit_bank(engine: Engine, scope: Scope) -> Parameters:
    with engine.checked() as (snapshot, model):
        index = CaseIndex(model.width)  # its own, so that no request waits for it
        latest = snapshot.changed(scope, index.kind, 0, snapshot.before_last_rated(scope, _BANK))
        rehearsed = 0
        for case in islice(latest, _BANK):
            index.extend([_without_a_models_words(case)])
            rehearsed += "rehearsed" in case.case
    bank = index.neighbours(np.arange(len(index.vectors)))
    verdicts = [max(one.votes, key=lambda vote: (vote.sign > 0, vote.order)) for one in bank]
    count = _NEIGHBOURS_WHEN_LARGE if index.count == _BANK else NEIGHBOURS
    around = partial(neighbourhood, unrelated=model.unrelated, embed=_once_each(engine.embedder))
    trials = _trials(index, bank, verdicts, count, around)
    successes = [vote for vote in verdicts if vote.sign > 0]
    fitted = fitting.fit(successes, trials, 2 * rehearsed > len(successes))
    return replace(fitted, neighbours=count)


def _without_a_models_words(case: Row) -> Row:
    """A model's phrasings are nearer to each other than people's are, and would flatter the fit."""
    written = case.case.get("rehearsed", ())
    own = {n: text for n, text in enumerate(case.case.get("phrasings", ())) if text not in written}
    vectors = case.vectors | ({"phrasings": case.vectors["phrasings"][list(own)]} if own else {})
    body = case.body | {"phrasings": list(own.values()), "look_alikes": []}
    return replace(case, body=body, vectors=vectors)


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


def bank(fit: Fit) -> Parameters | None:
    stored: dict[str, Any] = fit.parameters.get("bank", fit.parameters)
    if "weights" not in stored:
        return None
    if not is_outdated(fit):
        return Parameters(**stored)
    dense = stored.get("dense", stored["labels"])
    uneven = stored.get("uneven", float(not dense))
    start = confidence.defaults(labels=stored["labels"])
    return replace(start, noise=stored["noise"], dense=dense, uneven=uneven)


def is_outdated(fit: Fit) -> bool:
    """Whether an earlier release made the fit, so that its weights are for other signals."""
    stored = fit.parameters
    weights = stored.get("bank", stored).get("weights") or stored.get("traffic", {})
    return bool(weights) and set(weights) != {*SIGNALS, "bias"}


def parameters(fits: Sequence[Fit]) -> Parameters:
    """The bank with the most ratings gives the weights, and each view's traffic shifts them."""
    largest = max(fits, key=lambda fit: fit.ratings, default=Fit(0, {}))
    found = bank(largest) or confidence.defaults()
    for fit in (fit for fit in fits if not is_outdated(fit)):
        found = traffic.shifted(found, fit.parameters.get("traffic", {}))
    return found
