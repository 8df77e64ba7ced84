"""Orders unrated answers for review, starting with those that memory is least sure of."""

import threading
import time
from dataclasses import dataclass, replace

from langchain_memento import language
from langchain_memento.engine.engine import Engine
from langchain_memento.engine.topic import Topic
from langchain_memento.ranking import overlap
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.query import Query, embedded
from langchain_memento.results import Recalled, Record, Scope
from langchain_memento.store import overview
from langchain_memento.store.rows import Relation, Row

_PAGE = 8
_SECONDS_A_REQUEST = 0.15


@dataclass(frozen=True)
class Unrated:
    """An answer that waits for a rating.

    `best` is the answer that memory would give now. `sureness` is the confidence of `best`, times
    how well the two answers agree. For a follow-up, `before` has the turns that it refers to.
    """

    record: Record
    sureness: float
    best: Recalled | None
    before: list[Record]


@dataclass(frozen=True)
class Page:
    """Holds the least sure `answers`. Of `total` unrated answers, `weighed` have a sureness yet."""

    answers: list[Unrated]
    weighed: int
    total: int


class Queue:
    """Works out the sureness of a view's unrated answers, a few in each request.

    Weighing one answer takes a whole recall, so a request stops at a time limit. The newest answers
    are weighed first. The queue keeps only numbers between requests, so it holds no text of an
    erased user.
    """

    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine, self._scope = engine, scope
        self._sureness: dict[int, float] = {}
        self._fresh: set[int] = set()  # the answers that were weighed since the last rating
        self._ratings = 0
        self._lock = threading.Lock()

    def page(self) -> Page:
        with self._lock:
            with self._engine.store.read() as snapshot:
                pks = overview.unrated(snapshot, self._scope)
                ratings = sum(snapshot.state(view).ratings for view in self._scope.visible)
            if ratings != self._ratings:
                self._ratings, self._fresh = ratings, set()
            known = self._sureness = {pk: self._sureness[pk] for pk in pks if pk in self._sureness}
            pks.sort(reverse=True)
            pks.sort(key=lambda pk: known.get(pk, -1))
            deadline = time.monotonic() + _SECONDS_A_REQUEST
            for pk in (pk for pk in pks if pk not in self._fresh):
                self._weigh(pk)
                if time.monotonic() > deadline:
                    break
            first = sorted((pk for pk in pks if pk in known), key=known.__getitem__)[:_PAGE]
            answers = sorted(filter(None, map(self._weigh, first)), key=lambda one: one.sureness)
            return Page(answers, len(known), len(pks))

    def _weigh(self, pk: int) -> Unrated | None:
        scope = self._scope
        with self._engine.store.read() as snapshot:
            found = snapshot.by_pk(scope, [pk])
            before = snapshot.by_pk(scope, snapshot.targets(pk, Relation.FOLLOWS))
        if not found:
            return None  # The case was forgotten meanwhile.
        (row,) = found
        text, vector = row.case["input"], row.vectors["input"][0]
        topic = Topic(before) if before else None
        query = replace(embedded(self._engine, scope, text, vector, None, {}), topic=topic)
        best = next(iter(RankedCases(self._engine, query, 1).best(1, 0.0)), None)
        sureness = (best.confidence or 0.0) * self._agreement(row, best, query) if best else 0.0
        self._sureness[pk] = sureness
        self._fresh.add(pk)
        return Unrated(row.record(), sureness, best, [turn.record() for turn in before])

    def _agreement(self, row: Row, best: Recalled, query: Query) -> float:
        """Returns how well a recorded answer agrees with memory's own answer, from 0 to 1."""
        if language.answer_key(row.case["output"]) == language.answer_key(best.answer or ""):
            return 1.0
        with self._engine.store.read() as snapshot:
            case = snapshot.visible(self._scope, best.record.id, vectors=True)
        if case is None:
            return 0.0
        cosine = case.vectors.get("correction", case.vectors["output"]) @ row.vectors["output"][0]
        # Embeddings cannot tell "$5" from "$8", so an answer in other words counts half at most.
        return float(overlap.rescaled(cosine, query.model.unrelated).clip(0, 1)[0]) / 2
