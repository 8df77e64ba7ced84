"""A view's turns: by meaning, by words, and by their place in a session."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from langchain_memento import language
from langchain_memento.index.cache import ViewIndex
from langchain_memento.index.vectors import Mask, Positions, VectorIndex
from langchain_memento.index.words import WordIndex
from langchain_memento.ranking import overlap
from langchain_memento.ranking.overlap import Floats
from langchain_memento.ranking.turns import TRAITS, Pool
from langchain_memento.store.rows import Row, Vectors

_FROM_EACH_SEARCH = 100
_PLACE = np.dtype(
    [(name, np.int64) for name in ("pk", "before", "after", "chunk", "chunks")]
    + [("alive", np.bool_)]
)


@dataclass(frozen=True)
class TurnQuery:
    vector: Vectors
    terms: list[str]
    speakers: Set[str]
    period: tuple[int, int] | None
    asks_for_time: bool
    unrelated: float


class TurnIndex(ViewIndex):
    kind = "turn"

    def __init__(self, width: int, epoch: int) -> None:
        super().__init__(width, epoch)
        self.speakers: dict[str, int] = {}
        self._vectors, self._words = VectorIndex(width), WordIndex()
        self._vector_sum = np.zeros(width)
        # The last element is never used, so position -1 stands for "no turn" in both.
        self._traits, self._places = np.zeros(16, TRAITS), self._blank_places(16)
        self._count = 0
        self._position: dict[int, int] = {}
        self._sessions: dict[str | None, tuple[int, list[tuple[int, int, int]]]] = {}

    @staticmethod
    def _blank_places(count: int) -> Any:
        places = np.zeros(count, _PLACE)
        places["before"] = places["after"] = -1
        return places

    def _add(self, row: Row) -> None:
        position = self._position[row.pk] = self._count
        self._count += 1
        if self._count == len(self._places):
            self._traits = np.concatenate([self._traits, np.zeros(self._count, TRAITS)])
            self._places = np.concatenate([self._places, self._blank_places(self._count)])
        session, order = self._sessions.setdefault(row.session, (len(self._sessions), []))
        at = bisect_left(order, (row.at, row.pk, position))
        order.insert(at, (row.at, row.pk, position))
        before = order[at - 1][2] if at else -1
        after = order[at + 1][2] if at + 1 < len(order) else -1
        chunks = self._vectors.add(row.vectors["text"])
        self._vector_sum += row.vectors["text"][0]
        self._places[position] = (row.pk, -1, -1, chunks.start, len(chunks), True)
        self._join(before, position)
        self._join(position, after)
        text = row.body["text"]
        terms = language.terms(text)
        self._traits[position] = (
            row.at,
            session,
            self.speakers.setdefault(row.body["speaker"], len(self.speakers)),
            row.importance,
            len(terms),
            self._words.add(terms),
            language.is_question(text),
            language.tells_a_time(text),
            language.tells_of_change(text),
            before >= 0 and language.is_assent(text),
        )

    def _join(self, before: int, after: int) -> None:
        if before >= 0:
            self._places["after"][before] = after
        if after >= 0:
            self._places["before"][after] = before

    def _remove(self, row: Row) -> None:
        position = self._position.pop(row.pk)
        place, order = self._places[position], self._sessions[row.session][1]
        del order[bisect_left(order, (row.at, row.pk, position))]
        self._join(place["before"], place["after"])
        self._vector_sum -= self._vectors.get(np.array([place["chunk"]]))[0]
        place["alive"] = False

    def beside(self, row: Row, side: str) -> Row | None:
        """The turn `"before"` or `"after"` this one in its session."""
        position = self._places[side][self._position.get(row.pk, -1)]
        return self.rows[int(self._places["pk"][position])] if position >= 0 else None

    def chunks(self, row: Row) -> Vectors:
        place = self._places[self._position[row.pk]]
        return self._vectors.get(np.arange(place["chunk"], place["chunk"] + place["chunks"]))

    def pool(
        self, query: TurnQuery, count: int, wanted: Mapping[str, Any], hidden: Set[int]
    ) -> tuple[list[Row], Pool] | None:
        """At least `count` candidates, where there are so many, and what ranking needs."""
        places, traits = self._places[: self._count], self._traits[: self._count]
        allowed = places["alive"].copy()
        allowed[[self._position[pk] for pk in hidden if pk in self._position]] = False
        for pk, row in self.rows.items() if wanted else ():
            allowed[self._position[pk]] &= row.matches(wanted)
        if not count or not allowed.any():
            return None
        matches = self._words.search(query.terms, places["alive"])
        candidates = self._candidates(query, matches, allowed, max(count, _FROM_EACH_SEARCH))
        around = self._around(candidates)
        members = np.concatenate([candidates, np.setdiff1d(around[around >= 0], candidates)])
        row_of = np.full(self._count + 1, -1)
        row_of[members] = np.arange(len(members))
        words = np.zeros((len(members) + 1, len(matches)))  # the last row takes the rest
        by_session = np.zeros(len(self._sessions))
        for term, (_, positions, scores) in enumerate(matches):
            words[row_of[positions], term] = scores
            sessions = np.unique(traits["session"][positions])
            by_session[sessions] += np.log((len(by_session) + 1) / (len(sessions) + 0.5))
        vectors = self._best_chunks(members, query.vector)
        usual = self._vector_sum @ query.vector / len(self.rows)
        addressed = [self.speakers[name] for name in query.speakers if name in self.speakers]
        return [self.rows[pk] for pk in places["pk"][candidates].tolist()], Pool(
            traits=traits[members],
            around=row_of[around],
            vectors=vectors,
            meaning=overlap.rescaled(vectors @ query.vector, query.unrelated),
            usual_meaning=float(overlap.rescaled(usual, query.unrelated)),
            words=words[:-1],
            rarity=np.array([rarity for rarity, _, _ in matches]),
            is_code=np.array([language.is_code(term) for term in query.terms], bool),
            session_words=by_session[traits["session"][members]] / max(by_session.max(), 1e-9),
            addressed=np.isin(traits["speaker"][members], addressed),
            period=query.period,
            asks_for_time=query.asks_for_time,
            latest=int(traits["at"][places["alive"]].max()),
        )

    def _candidates(
        self,
        query: TurnQuery,
        matches: Sequence[tuple[float, Positions, Floats]],
        allowed: Mask,
        count: int,
    ) -> Positions:
        """The best by meaning, by words and within the period, and the turns beside them."""
        by_words = np.zeros(self._count)
        for _, positions, scores in matches:
            by_words[positions] += scores
        worded = np.flatnonzero(by_words * allowed)[::-1]  # of equals, the latest
        found = [
            worded[np.argsort(-by_words[worded], kind="stable")[:count]],
            self._nearest(query.vector, allowed, count),
        ]
        if query.period:
            at = self._traits["at"][: self._count]
            dated = allowed & (at >= query.period[0]) & (at < query.period[1])
            found.append(self._nearest(query.vector, dated, count))
        best = np.concatenate(found)
        widened = np.union1d(best, self._around(best)[:, 1:])
        return np.asarray(widened[(widened >= 0) & allowed[widened]])

    def _nearest(self, vector: Vectors, allowed: Mask, count: int) -> Positions:
        places = self._places[: self._count]
        left, found = allowed.copy(), np.empty(0, np.int64)
        while len(found) < count and left.any():  # one long turn's chunks may fill a search
            chunks = self._vectors.search(vector, count, np.repeat(left, places["chunks"]))
            turns = np.searchsorted(places["chunk"], chunks, side="right") - 1
            left[turns] = False
            found = np.union1d(found, turns)
        return found

    def _around(self, positions: Positions) -> Positions:
        before, after = self._places["before"], self._places["after"]
        sides = [before[before[positions]], before[positions]]
        return np.stack([*sides, after[positions], after[after[positions]]], axis=1)

    def _best_chunks(self, positions: Positions, vector: Vectors) -> Vectors:
        places = self._places[positions]
        best = self._vectors.get(places["chunk"])
        for i in np.flatnonzero(places["chunks"] > 1):
            chunks = self.chunks(self.rows[int(places["pk"][i])])
            best[i] = chunks[np.argmax(chunks @ vector)]
        return best
