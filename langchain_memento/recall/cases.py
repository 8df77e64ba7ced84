"""Finds a query's neighbours among the cases that a view sees, and ranks their answers."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from langchain_memento import language
from langchain_memento.arguments import defaults
from langchain_memento.concurrency import blas
from langchain_memento.engine.engine import Engine
from langchain_memento.engine.neighbourhood import neighbourhood
from langchain_memento.index.indexes import Cases
from langchain_memento.index.votes import CaseFilter
from langchain_memento.language.contrasts import Contrast
from langchain_memento.ranking import overlap, scoring, tuned
from langchain_memento.ranking.cases import Ballot
from langchain_memento.ranking.evidence import Neighbour, Question, Vote
from langchain_memento.ranking.signals import SIGNALS
from langchain_memento.recall.gathering import gather
from langchain_memento.recall.judging import judge
from langchain_memento.recall.query import LanguageGuard, Query
from langchain_memento.results import Recalled, Scope, Suggestion
from langchain_memento.store.database import Later
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot

Choice = tuple[int, Vote]  # an answer, and one of its votes

_LEADING = 4
_LEAST_SHARE = 1 / 4
_CONTRASTS = {
    Contrast.OPPOSED: "a negation, a prefix or a direction differs",
    Contrast.VALUE: "a name or a number differs",
    Contrast.THING: "a word has given way to another",
    Contrast.VERB: "the verb has given way to another",
    Contrast.ADDITION: "one has words that the other lacks",
    Contrast.DETAIL: "each has a name or a number of its own",
}


class RankedCases:
    """A query's answers, best first."""

    def __init__(self, engine: Engine, query: Query, wanted: int, *, borders: bool = True) -> None:
        fitted, vector, leading = query.parameters, query.with_topic, dict[str, None]()
        self._engine, self._query, self._views = engine, query, query.views_with_cases
        self._ratings = sum(query.states[view].ratings for view in self._views)
        self._is_whole_bank = True

        def choose(view: Scope, index: Cases, case_filter: CaseFilter) -> list[Neighbour]:
            # The views share the places by their sizes, since the cost grows with the square.
            share = max(query.states[view].ratings / self._ratings, _LEAST_SHARE)
            count = max(wanted, math.ceil(share * fitted.neighbours))
            nearest = index.nearest(case_filter, vector, count)
            if len(nearest) == count:
                self._is_whole_bank = False
                # A much-repeated answer could crowd its own correction out of the neighbours.
                first = (vote for one in nearest[:_LEADING] for vote in one.votes if vote.sign > 0)
                leading.update(dict.fromkeys(vote.answer.key for vote in first))
            return nearest + index.failures(case_filter, list(leading)) if leading else nearest

        self.neighbours = gather(engine, query, choose, pooled=True)
        self.order: list[int] = []
        question, unrelated = Question.of(query.text), query.model.unrelated
        near = neighbourhood(question, vector, self.neighbours, unrelated, engine.embedder.gists)
        near.said = query.vector if query.topic else None
        with blas.one_thread:
            self.ballot, compared = Ballot(near, labels=fitted.labels), max(wanted, _LEADING)
            if not near.neighbours:
                return
            (self._scores,) = scoring.scores(self.ballot, fitted, [fitted.noise], compared, borders)
        self.order = self._scores.order
        if (official := self.ballot.standing.official) is not None:
            first = self.ballot.keys.index(official)
            self.order = [first, *(answer for answer in self.order if answer != first)]
        self._confidence, self._verified, self._settled = judge(
            self.ballot, self._scores, self.order, fitted, engine.settings.verifier
        )
        self._strangers = self._doubt_unread(self.ballot)

    def _doubt_unread(self, ballot: Ballot) -> set[int]:
        """In a language that the model cannot read, only an exact repeat gets over even odds.

        Returns the answers whose questions share too few of the query's words, which go last.
        """
        guard = LanguageGuard(self._engine, self._query)
        if guard.can_compare(" ".join(map(ballot.stored_question, self.order[:_LEADING]))):
            return set()
        is_repeat = ballot.standing.official or (self.order and ballot.is_repeat(self.order[0]))
        doubted, strangers = self.order[1:] if is_repeat else self.order, set()
        for a in doubted:
            if not any(guard.shares_words(one.question.text) for one in ballot.votes[a][:_LEADING]):
                strangers.add(a)
            self._confidence[a] = 0.0 if a in strangers else min(self._confidence[a], 0.5)
        self.order = sorted(self.order, key=strangers.__contains__)
        return strangers

    def ask(self, snapshot: Snapshot, wanted: Sequence[Choice]) -> Later[list[Recalled]]:
        """The case of each vote, unless it has just gone."""
        found = snapshot.ask_among(self._views, [vote.case for _, vote in wanted])

        def recalled() -> list[Recalled]:
            rows = found()
            return [self._explained(rows[v.case], a, v) for a, v in wanted if v.case in rows]

        return recalled

    def _recalled(self, wanted: Sequence[Choice]) -> list[Recalled]:
        with self._engine.store.read() as snapshot:
            found = self.ask(snapshot, wanted)
        return found()

    @cached_property
    def _is_on_subject(self) -> bool:
        """Goes by the whole texts: two tickets may differ only in who signed them."""
        good = [one.vector for one in self.neighbours if any(v.sign > 0 for v in one.votes)]
        nearest = (np.array(good) @ self._query.with_topic).max()
        size = len(good) if self._is_whole_bank else self._ratings
        sizes, added = tuned.BY_CHANCE
        least = tuned.ON_SUBJECT + np.interp(np.log(size), np.log(sizes), added)
        return bool(overlap.rescaled(nearest, self._query.model.unrelated) >= least)

    def _unfit(self, a: int, min_confidence: float | None) -> str | None:
        """Why an answer is left out, however few there are.

        With no `min_confidence`, a model will choose among them, so doubt alone hides none.
        """
        least = defaults.MIN_CONFIDENCE if min_confidence is None else min_confidence
        if self._confidence[a] >= least:
            return None
        if self.ballot.is_rejected(a):
            return "bad rating"
        if min_confidence is not None:
            return "confidence"
        is_related = self.ballot.to_query[self.ballot.nearest[a]] > 0 and a not in self._strangers
        return None if is_related and self._is_on_subject else "off subject"

    def leading(self, k: int, min_confidence: float | None) -> list[Choice]:
        """The nearest vote of each of the best answers, so that no answer takes two slots.

        A later correction comes right after an answer that it may outdate.
        """
        keys, chosen = self.ballot.keys, dict[int, None]()
        for a in self.order:
            if len(chosen) < k and not self._unfit(a, min_confidence):
                chosen[a] = None
                if later := self.ballot.standing.outdated.get(keys[a]):
                    chosen[keys.index(later)] = None
        return [(a, self.ballot.votes[a][0]) for a in chosen][:k]

    def best(self, k: int, min_confidence: float | None) -> list[Recalled]:
        return self._recalled(self.leading(k, min_confidence))

    def confidences(self, k: int, min_confidence: float) -> dict[str, float]:
        """The confidence in each of the best answers, by its key."""
        return {v.answer.key: self._confidence[a] for a, v in self.leading(k, min_confidence)}

    def dropped(self, k: int, min_confidence: float | None) -> dict[str, str]:
        """Why each neighbouring case, by id, is not among the `best`."""
        votes = [self.ballot.votes[a][0] for a in self.order]
        votes += [vote for one in self.ballot.near.neighbours for vote in one.votes]
        reasons = {vote.case: "bad rating" for vote in votes}
        for vote, reason in self.ballot.standing.cancelled.items():
            if vote.sign > 0 or reason == "overruled":
                reasons[vote.case] = reason
        shown = dict(self.leading(k, min_confidence))
        for a in self.order:
            reason = "same answer" if a in shown else self._unfit(a, min_confidence) or "rank"
            reasons |= {vote.case: reason for vote in self.ballot.votes[a]}
        for vote in shown.values():
            reasons.pop(vote.case, None)
        with self._engine.store.read() as snapshot:
            rows = snapshot.among(self._views, list(reasons))
        return {rows[pk].id: reason for pk, reason in reasons.items() if pk in rows}

    def suggestion(self, believed: Mapping[str, float] | None, least: float) -> Suggestion:
        if believed is not None:
            return self._against_prior(believed, least)
        if not self.order or self._confidence[self.order[0]] < least:
            return Suggestion(None, 0.0, None, [])
        return self._from_memory(self.order[0])

    def _against_prior(self, believed: Mapping[str, float], least: float) -> Suggestion:
        spelling: dict[str, str] = {}
        by_key: dict[str, float] = defaultdict(float)
        for answer in sorted(believed, key=lambda answer: -believed[answer]):
            key = language.answer_key(answer)
            spelling.setdefault(key, answer)
            by_key[key] += believed[answer]
        trusted = {self.ballot.keys[a]: a for a in self.order if self._confidence[a] >= least}
        support, similarity = SIGNALS.index("support"), SIGNALS.index("similarity")
        memory = {
            key: (self._scores.signals[a, support], self._scores.signals[a, similarity])
            for a, key in enumerate(self.ballot.keys)
            if key in trusted or key in by_key
        }
        combined = scoring.with_prior(by_key, memory)
        key = max(combined, key=combined.__getitem__)
        if key in trusted and combined[key] > by_key[key] / sum(believed.values()) - 1e-12:
            return self._from_memory(trusted[key], spelling.get(key))
        return Suggestion(spelling[key], combined[key], "prior", [])

    def _from_memory(self, a: int, spelling: str | None = None) -> Suggestion:
        votes = self.ballot.votes[a][:_LEADING]
        nearest = {vote.case: vote for vote in reversed(votes)}
        evidence = self._recalled([(a, vote) for vote in votes if nearest[vote.case] is vote])
        answer = spelling or votes[0].answer.text
        return Suggestion(answer, float(self._confidence[a]), "memory", evidence)

    def _explained(self, row: Row, a: int, vote: Vote) -> Recalled:
        signals = dict(zip(SIGNALS, self._scores.signals[a].tolist(), strict=True))
        signals |= {"verified": float(self._verified[a]), "settled": float(a in self._settled)}
        parts = {name: float(values[a]) for name, values in self._scores.parts.items()}
        origin, count = "A correction" if vote.replaces else "Rated good", len(self.ballot.votes[a])
        why = (
            f"{origin}. Nearby cases with this"
            f" answer: {count}, the nearest at similarity {signals['similarity']:.2f}."
            f" Margin over the best other answer: {signals['margin']:+.2f}."
        )
        if signals["objection"] >= 0.005:
            against = "Look-alikes or bad ratings" if signals["rehearsed"] else "Bad ratings"
            why += f" {against} took {signals['objection']:.0%} of its support."
        if self.ballot.keys[a] in self.ballot.standing.outdated:
            why += " A later correction of a like question may have outdated it."
        if signals["contrast"] and (contrast := self.ballot.contrast(a)):
            why += f" It may be for another question: {_CONTRASTS[contrast]}."
        return Recalled(
            record=row.record(),
            score=sum(parts.values()),
            parts=parts,
            confidence=float(self._confidence[a]),
            answer=vote.answer.text,
            signals=signals,
            why=why,
            version=vote.order[1],
        )
