"""Scores turns by meaning, words, time and structure, and says which bear on the query at all."""

import functools
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langchain_memento.concurrency import blas
from langchain_memento.ranking import kinds, logistic, shipped, tuned
from langchain_memento.ranking.kinds import Intent
from langchain_memento.ranking.overlap import Floats

# What a turn is like, whatever the query.
TRAITS = np.dtype(
    [
        ("at", np.int64),
        ("session", np.int64),
        ("speaker", np.int64),
        ("importance", np.float32),
        ("length", np.float32),
        ("statement", np.float32),
        ("by_assistant", np.bool_),
        ("question", np.bool_),
        ("tells_time", np.bool_),
        ("tells_change", np.bool_),
        ("has_digits", np.bool_),
        ("about_another", np.bool_),
        ("names_subject", np.bool_),
        ("follow_up", np.bool_),
    ],
    align=True,
)


@dataclass(frozen=True)
class TurnQuery:
    """`knows_subjects` and `knows_kinds` say which classifiers fit the embedding model."""

    vector: NDArray[np.float32]
    terms: list[str]
    speakers: Set[str]
    period: tuple[int, int] | None
    asks_for_time: bool
    intent: Intent
    knows_subjects: bool
    knows_kinds: bool
    unrelated: float
    tags: Sequence[int]


@dataclass(frozen=True)
class Pool:
    """The turns worth scoring for a query, then the turns around them, one row each.

    The first `len(around)` are the candidates. `around` holds the rows of the two turns before
    each and the two after, or -1. `words` has a column of BM25 scores for each term.
    """

    query: TurnQuery
    traits: NDArray[Any]
    around: NDArray[np.int64]
    vectors: Floats  # of each turn's best chunk
    meaning: Floats
    words: Floats
    rarity: Floats
    is_code: NDArray[np.bool_]
    addressed: NDArray[np.bool_]

    @functools.cached_property
    def coverage(self) -> Floats:
        """The share of the query's words that each turn holds, rare words counting more."""
        return np.asarray((self.words > 0) @ self.rarity / max(self.rarity.sum(), 1e-9))

    @functools.cached_property
    def codes(self) -> Floats:
        """The same for its numbers and codes alone, scaled down where they are common."""
        rarity = self.rarity * self.is_code
        return np.asarray((self.words > 0) @ rarity / max(rarity.sum(), 1.0))

    @functools.cached_property
    def in_period(self) -> NDArray[np.bool_]:
        start, end = self.query.period or (0, 0)
        return np.asarray((self.traits["at"] >= start) & (self.traits["at"] < end))

    @functools.cached_property
    def follows_question(self) -> NDArray[np.bool_]:
        before = self.around[:, 1]
        return np.asarray((before >= 0) & self.traits["question"][before])

    @functools.cached_property
    def told(self) -> Floats:
        """The chance that each candidate is a person's statement about themselves."""
        traits = self.traits[: len(self.around)]
        return np.asarray(traits["statement"] * ~traits["by_assistant"], float)

    @functools.cached_property
    def subject_chances(self) -> Floats:
        """A row for each candidate, and a column for each subject, if there are any."""
        vectors = self.vectors[: len(self.around)]
        return kinds.chances(vectors) if self.query.knows_subjects else vectors[:, :0]

    @functools.cached_property
    def same_subject(self) -> Floats:
        """From 0 to 1, how surely each candidate is on the query's subject."""
        if not self.query.knows_subjects:
            return np.zeros(len(self.around))
        return np.sqrt(self.subject_chances @ kinds.chances(self.query.vector), dtype=float)

    def weights(self, purpose: str) -> dict[str, float]:
        variant = "with subjects" if self.query.knows_subjects else "without subjects"
        return dict(shipped.weights("turns")[variant][purpose])


def signals(pool: Pool) -> dict[str, Floats]:
    """What the fitted weights of a score apply to, for each candidate."""
    count = len(pool.around)
    traits = pool.traits[:count]
    # "Yes please" says nothing itself, so it is found only through the turns around it.
    speaks = ~pool.traits["follow_up"]
    # The last row is for the -1 of a missing neighbour.
    meaning = np.append(10 * pool.meaning * speaks, 0)
    by_term = np.vstack([pool.words * speaks[:, None], np.zeros(len(pool.rarity))])
    words = _of_best(by_term.sum(axis=1))
    before, nearby = pool.around[:, 1], np.column_stack([np.arange(count), pool.around])
    borrowed = by_term[nearby] * np.array([1, *tuned.NEARBY_WORDS])[:, None]
    return {
        "meaning": meaning[:count],
        "words": words[:count],
        "no_question": 1.0 - traits["question"],
        "words_nearby": _of_best(borrowed.max(axis=1).sum(axis=1)),
        "best_nearby": meaning[nearby].max(axis=1),
        "meaning_nearby": meaning[pool.around[:, [0, 2]]].mean(axis=1),
        "answers_meaning": meaning[before] * pool.follows_question,
        "answers_words": words[before] * pool.follows_question,
        "statement": traits["statement"].astype(float),
        "own_statement": pool.told,
        "subject": pool.same_subject * pool.told,
        "speaker": pool.addressed[:count].astype(float),
        "in_period": pool.in_period[:count].astype(float),
        "dates_it": traits["tells_time"] * float(pool.query.asks_for_time),
        "tells_time": traits["tells_time"].astype(float),
    }


@blas.one_thread
def parts(pool: Pool, half_life: int | None, importance_weight: float) -> dict[str, Floats]:
    """The parts of each candidate's score.

    A request for advice has weights of its own, since it seldom repeats the words that it needs.
    The two sets of weights are mixed by the chance that the query is such a request.
    """
    count, advice = len(pool.around), pool.query.intent.advice
    traits = pool.traits[:count]
    for_advice, otherwise = pool.weights("advice"), pool.weights("other")
    found = {
        name: (advice * for_advice[name] + (1 - advice) * otherwise[name]) * values
        for name, values in signals(pool).items()
    }
    repeats = np.isclose(pool.meaning[:count], 1, atol=0.01) & ~traits["follow_up"]
    found["exact"] = tuned.EXACT_WEIGHT * (repeats + pool.codes[:count])
    found["importance"] = importance_weight * (traits["importance"] - 0.5)
    if half_life:
        age = (traits["at"].max() - traits["at"]) / half_life
        found["recency"] = tuned.RECENCY_WEIGHT * 0.5**age
    return found


def _of_best(values: Floats) -> Floats:
    return values / max(float(values.max()), 1e-9)


def related_signals(pool: Pool) -> dict[str, Floats]:
    """What the fitted weights apply to. None of them depends on how good the other turns are."""
    count, before = len(pool.around), pool.around[:, 1]
    advice, recollection = pool.query.intent
    question_is_nearer_by = (pool.meaning[before] - pool.meaning[:count]).clip(0)
    return {
        "meaning": pool.meaning[:count],
        "coverage": pool.coverage[:count],
        "answers_meaning": question_is_nearer_by * pool.follows_question,
        "statement_for_advice": pool.told * advice,
        "statement_for_recollection": pool.traits["statement"][:count] * recollection,
        "subject": pool.same_subject * pool.told * (advice + recollection),
    }


def related(pool: Pool, replaced: Sequence[tuple[int, int]] = ()) -> NDArray[np.bool_]:
    """For each candidate. A turn with the query's code, date or all its words always is.

    So is a turn that replaces a related one. `replaced` has such pairs, the older turn first.
    """
    likely = logistic.chance(related_signals(pool), pool.weights("related")) >= tuned.LIKELY
    named = (pool.codes >= tuned.RELATED_WORDS) | np.isclose(pool.coverage, 1) | pool.in_period
    found = np.asarray(likely | named[: len(likely)])
    for old, new in replaced:
        found[new] |= found[old]
    return found
