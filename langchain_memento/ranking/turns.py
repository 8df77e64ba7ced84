"""Scores turns by a linear mix of meaning, words, time and the conversation's structure."""

import functools
import json
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langchain_memento.ranking import tuned
from langchain_memento.ranking.overlap import Floats

# What a turn is like, whatever the query.
TRAITS = np.dtype(
    [
        ("at", np.int64),
        ("session", np.int64),
        ("speaker", np.int64),
        ("importance", np.float32),
        ("length", np.float32),
        ("novelty", np.float32),
        ("question", np.bool_),
        ("tells_time", np.bool_),
        ("tells_change", np.bool_),
        ("follow_up", np.bool_),
    ],
    align=True,
)
OFFSETS = (-2, -1, 1, 2)
_WINDOW_SHARES = np.array([0.6, 0.8, 0.6, 0.5])  # of a word found at each of the OFFSETS
_DAY = 86_400_000_000


@dataclass(frozen=True)
class Pool:
    """The turns worth scoring for a query, then the turns around them, one row each.

    The first `len(around)` are the candidates. `around` holds the rows at each of `OFFSETS`
    in their session, or -1. `words` has a column of BM25 scores for each of the query's terms.
    """

    traits: NDArray[Any]
    around: NDArray[np.int64]
    vectors: Floats  # of each turn's best chunk
    meaning: Floats
    usual_meaning: float
    words: Floats
    rarity: Floats
    is_code: NDArray[np.bool_]
    session_words: Floats
    addressed: NDArray[np.bool_]
    period: tuple[int, int] | None
    asks_for_time: bool
    latest: int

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
        start, end = self.period or (0, 0)
        return np.asarray((self.traits["at"] >= start) & (self.traits["at"] < end))

    @functools.cached_property
    def related(self) -> NDArray[np.bool_]:
        """Whether a turn is about the query at all. A score only says which is best."""
        by_words = (self.coverage >= tuned.RELATED_TURN_WORDS) | (
            self.codes >= tuned.RELATED_TURN_WORDS
        )
        return (self.meaning >= tuned.RELATED_TURN) | by_words | self.in_period


@functools.cache
def weights() -> dict[str, float]:
    """`python -m benchmarks.fit_turns` fits them, on LoCoMo's conversations 0 to 4."""
    return dict(json.loads(resources.files(__package__).joinpath("turns.json").read_bytes()))


def signals(pool: Pool) -> dict[str, Floats]:
    """What the fitted weights apply to, for each candidate."""
    count = len(pool.around)
    traits = pool.traits[:count]
    # "Yes please" says nothing itself, so it is found only through the turns around it.
    speaks = ~pool.traits["follow_up"]
    meaning = 10 * (pool.meaning - pool.usual_meaning) * speaks
    by_term = pool.words * speaks[:, None]
    words = _of_best(by_term.sum(axis=1))

    def around(values: NDArray[Any]) -> Floats:
        padded = np.zeros((len(values) + 1, *values.shape[1:]))
        padded[:-1] = values
        return padded.take(pool.around, axis=0)

    order = pool.traits["session"].argsort()
    ordered = pool.traits["session"][order]
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    sessions = ordered[firsts].searchsorted(traits["session"])

    def session_best(values: Floats) -> Floats:
        return np.asarray(np.maximum(np.maximum.reduceat(values[order], firsts), 0)[sessions])

    nearby = functools.reduce(
        np.maximum, (around(by_term) * _WINDOW_SHARES[:, None]).swapaxes(0, 1)
    )
    beside, asked = around(meaning), around(pool.traits["question"])[:, 1]
    since = (traits["at"] - pool.period[1]) / _DAY if pool.period else np.full(count, -1.0)
    return {
        "meaning": meaning[:count],
        "words": words[:count],
        "coverage": (pool.coverage * speaks)[:count],
        "words_nearby": _of_best(np.maximum(by_term[:count], nearby).sum(axis=1)),
        "meaning_two_before": beside[:, 0],
        "meaning_before": beside[:, 1],
        "meaning_after": beside[:, 2],
        "answers_meaning": beside[:, 1] * asked,
        "answers_words": around(words)[:, 1] * asked,
        "session_meaning": session_best(meaning),
        "session_words": session_best(words),
        "session_coverage": pool.session_words[:count],
        "speaker": pool.addressed[:count].astype(float),
        "in_period": pool.in_period[:count].astype(float),
        "after_period": (since >= 0) * np.exp(-np.abs(since) / 7),
        "dates_it": traits["tells_time"] * float(pool.asks_for_time),
        "tells_time": traits["tells_time"].astype(float),
        "answers": asked,
        "question": traits["question"].astype(float),
        "opens_session": (pool.around[:, 1] < 0).astype(float),
        "length": np.log1p(np.minimum(traits["length"], 40)),
        "novelty": np.log1p(np.minimum(traits["novelty"], 10)),
    }


def parts(pool: Pool, half_life: int | None, importance_weight: float) -> dict[str, Floats]:
    """The parts of each candidate's score."""
    count = len(pool.around)
    traits, fitted = pool.traits[:count], weights()
    found = {name: fitted[name] * values for name, values in signals(pool).items()}
    same_text = (pool.meaning[:count] - tuned.SAME_TEXT).clip(0) * ~traits["follow_up"]
    found["same_text"] = tuned.SAME_TEXT_WEIGHT * same_text
    found["code"] = tuned.CODE_WEIGHT * pool.codes[:count]
    found["importance"] = importance_weight * (traits["importance"] - 0.5)
    if half_life:
        found["recency"] = tuned.RECENCY_WEIGHT * 0.5 ** ((pool.latest - traits["at"]) / half_life)
    return found


def _of_best(values: Floats) -> Floats:
    return values / max(float(values.max()), 1e-9)
