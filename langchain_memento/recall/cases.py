"""Finds a query's neighbours among the cases that a view sees, and ranks their answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from langchain_memento import language
from langchain_memento.engine import Engine
from langchain_memento.index.cases import CaseIndex, Entry, with_topic
from langchain_memento.ranking import confidence, overlap, prior
from langchain_memento.ranking.cases import SIGNALS, Ballot
from langchain_memento.ranking.confidence import Parameters
from langchain_memento.ranking.evidence import NEIGHBOURS, Neighbour, Neighbourhood, Question
from langchain_memento.recall.query import Query
from langchain_memento.records import Recalled, Scope, Suggestion
from langchain_memento.store.rows import Row

_SAME_TOPIC, _SAME_FOLLOW_UP = 0.75, 0.35
_LEADING = 4


@dataclass
class Gathered:
    """Neighbours from the view and from `shared`, with the rows behind their votes."""

    neighbours: list[Neighbour] = field(default_factory=list)
    rows: dict[int, Row] = field(default_factory=dict)


def gather(
    engine: Engine, query: Query, choose: Callable[[CaseIndex, "Sight"], Iterable[Entry]]
) -> Gathered:
    found, sight = Gathered(), Sight(query)
    for scope in query.scope.visible:
        with engine.indexes.current(scope, CaseIndex, query.model.width) as index:
            neighbours = index.neighbours(list(dict.fromkeys(choose(index, sight))), sight.admits)
            found.neighbours += neighbours
            found.rows |= {v.case: index.rows[v.case] for n in neighbours for v in n.votes}
            sight.overridden |= index.overridden
    return found


class Sight:
    """Which cases a query may see."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._topic = query.topic.vector if query.topic else None
        self.overridden: dict[int, tuple[int, int]] = {}

    def admits(self, entry: Entry, row: Row) -> bool:
        return (
            (row.pk not in self.overridden or self._corrected_since(row))
            and (not self._query.filter or row.matches(self._query.filter))
            and (entry.follow_up is None or self._follows_the_same(entry))
        )

    def _corrected_since(self, shared: Row) -> bool:
        """A user's thumbs-up on a shared answer must not hide its later correction."""
        corrected = bool(shared.rating and shared.rating.correction)
        return corrected and shared.rated > self.overridden[shared.pk]

    def suspects(self, index: CaseIndex) -> Iterable[Entry]:
        """The questions that `admits` might refuse."""
        if self._query.filter:
            return index.entries.values()
        return [*index.follow_ups, *index.entries_of(self.overridden)]

    def _follows_the_same(self, entry: Entry) -> bool:
        if self._topic is None or entry.follow_up is None:
            return False
        query, (said, topic) = self._query, entry.follow_up
        cosines = np.array([said @ query.vector, topic @ self._topic])
        alike = overlap.rescaled(cosines, query.model.unrelated) >= (_SAME_FOLLOW_UP, _SAME_TOPIC)
        return bool(alike.all()) and (
            language.is_negated(entry.question.text) == language.is_negated(query.text)
        )


def parameters(engine: Engine, scope: Scope) -> Parameters:
    """The fit of the view or of `shared`, whichever has seen more ratings."""
    with engine.store.read() as snapshot:
        fits = [fit for view in scope.visible if (fit := snapshot.fit(view))]
    if not fits:
        return confidence.defaults()
    return Parameters(**max(fits, key=lambda fit: fit.ratings).parameters)


class RankedCases:
    """A query's answers, best first."""

    def __init__(self, engine: Engine, query: Query, count: int) -> None:
        count = max(count, NEIGHBOURS)
        vector = with_topic(query.vector, query.topic.vector) if query.topic else query.vector
        leading: list[str] = []

        def choose(index: CaseIndex, sight: Sight) -> list[Entry]:
            entries = index.nearest(vector, count, sight.admits, sight.suspects(index))
            if len(entries) == count:
                # A much-repeated answer could crowd its own correction out of the neighbours.
                first = index.neighbours(entries[:_LEADING], sight.admits)
                leading.extend(vote.answer.key for n in first for vote in n.votes if vote.sign > 0)
            return entries + [e for key in dict.fromkeys(leading) for e in index.failures_of(key)]

        found = gather(engine, query, choose)
        self.rows, self.neighbours = found.rows, found.neighbours
        self.order: list[int] = []
        self.ballot: Ballot | None = None
        if not found.neighbours:
            return
        fitted = parameters(engine, query.scope)
        near = Neighbourhood(Question(query.text), vector, found.neighbours, query.model.unrelated)
        self.ballot = Ballot(near, labels=fitted.labels)
        self._scores = self.ballot.scores(fitted.noise)
        self.order = self.ballot.best_first(self._scores)
        self._confidence = fitted.confidence(self._scores.signals)
        # An answer is never surer than one that outranks it.
        self._confidence[self.order] = np.minimum.accumulate(self._confidence[self.order])

    def best(self, k: int, min_confidence: float) -> list[Recalled]:
        """The nearest case of each of the best answers, so that no answer takes two slots."""
        return [self._recalled(a) for a in self.order[:k] if self._confidence[a] >= min_confidence]

    def dropped(self, k: int, min_confidence: float) -> dict[str, str]:
        """Why each neighbouring case, by id, is not among the `best`."""
        if self.ballot is None:
            return {}
        reasons = dict.fromkeys(
            (self.ballot.votes[a][0].case for a in self.order), ""
        )  # best first
        reasons |= dict.fromkeys(self.rows, "bad rating")
        reasons |= {vote.case: "superseded" for vote in self.ballot.superseded if vote.sign > 0}
        for rank, a in enumerate(self.order):
            first, *others = self.ballot.votes[a]
            reasons |= {vote.case: "same answer" for vote in others}
            if self._confidence[a] < min_confidence:
                reasons[first.case] = "confidence"
            elif rank >= k:
                reasons[first.case] = "rank"
            else:
                del reasons[first.case]
        return {self.rows[pk].id: reason for pk, reason in reasons.items()}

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
        memory, trusted = {}, {}
        if self.ballot:
            columns = [SIGNALS.index("support"), SIGNALS.index("similarity")]
            trusted = {self.ballot.keys[a]: a for a in self.order if self._confidence[a] >= least}
            for key, row in zip(
                self.ballot.keys, self._scores.signals[:, columns].tolist(), strict=True
            ):
                if key in trusted or key in by_key:
                    memory[key] = tuple(row)
        combined = prior.combine(by_key, memory)
        key = max(combined, key=combined.__getitem__)
        if key in trusted and combined[key] > by_key[key] / sum(believed.values()) - 1e-12:
            return self._from_memory(trusted[key], spelling.get(key))
        return Suggestion(spelling[key], combined[key], "prior", [])

    def _from_memory(self, a: int, spelling: str | None = None) -> Suggestion:
        assert self.ballot
        count = min(len(self.ballot.votes[a]), _LEADING)
        evidence = [self._recalled(a, nth) for nth in range(count)]
        answer = spelling or evidence[0].answer
        return Suggestion(answer, float(self._confidence[a]), "memory", evidence)

    def _signals(self, a: int) -> dict[str, float]:
        return dict(zip(SIGNALS, self._scores.signals[a].tolist(), strict=True))

    def _recalled(self, a: int, nth: int = 0) -> Recalled:
        assert self.ballot
        votes, signals = self.ballot.votes[a], self._signals(a)
        why = (
            f"{'A correction' if votes[nth].replaces else 'Rated good'}. Nearby cases with this"
            f" answer: {len(votes)}, the nearest at similarity {signals['similarity']:.2f}."
            f" Margin over the best other answer: {signals['margin']:+.2f}."
        )
        if signals["objection"] >= 0.005:
            why += f" Bad ratings took {signals['objection']:.0%} of its support."
        return Recalled(
            record=self.rows[votes[nth].case].record(),
            score=float(self._scores.total[a]),
            parts={name: float(values[a]) for name, values in self._scores.parts.items()},
            confidence=float(self._confidence[a]),
            answer=votes[nth].answer.text,
            signals=signals,
            why=why,
        )
