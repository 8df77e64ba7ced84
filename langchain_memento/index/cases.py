"""A view's rated cases, grouped by question, so that repeats take one place in a search."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from weakref import WeakValueDictionary

import numpy as np

from langchain_memento import language
from langchain_memento.embeddings import unit
from langchain_memento.index.cache import ViewIndex
from langchain_memento.index.vectors import VectorIndex
from langchain_memento.ranking.evidence import Answer, Neighbour, Question, Vote
from langchain_memento.store.rows import Row, Vectors

_CASES_A_QUESTION = 32
_CORRECTIONS_AN_ANSWER = 8


@dataclass(eq=False)
class Entry:
    """A question and its cases' votes. A follow-up keeps its own vector and its topic's."""

    question: Question
    position: int
    follow_up: tuple[Vectors, Vectors] | None
    votes: dict[int, list[Vote]] = field(default_factory=dict)


Admits = Callable[[Entry, Row], bool]


def with_topic(vector: Vectors, topic: Vectors) -> Vectors:
    return unit(vector + topic)


class CaseIndex(ViewIndex):
    kind = "case"

    def __init__(self, width: int, epoch: int) -> None:
        super().__init__(width, epoch)
        self.entries: dict[str | int, Entry] = {}
        self.overridden: dict[int, tuple[int, int]] = {}  # shared cases, and when
        self.follow_ups: set[Entry] = set()
        self._vectors = VectorIndex(width)
        self._at: list[Entry] = []
        self._entry_of: dict[int, Entry] = {}
        self._answers: WeakValueDictionary[str, Answer] = WeakValueDictionary()
        self._failures: dict[str, dict[int, Entry]] = {}

    @staticmethod
    def _key(row: Row) -> str | int:
        return row.pk if row.body.get("follow_up") else language.canonical(row.body["input"])

    def _add(self, row: Row) -> None:
        if row.overrides is not None:
            self.overridden[row.overrides] = row.rated
        if row.body.get("follow_up") and "topic" not in row.vectors:
            return  # what it followed was forgotten
        entry = self.entries.get(self._key(row)) or self._new_entry(row)
        entry.votes[row.pk] = self._votes(row, entry.question)
        self._entry_of[row.pk] = entry
        for vote in entry.votes[row.pk]:
            if vote.sign < 0:
                self._failures.setdefault(vote.answer.key, {})[row.pk] = entry

    def _new_entry(self, row: Row) -> Entry:
        vector, follow_up = row.vectors["input"], None
        if "topic" in row.vectors:
            follow_up = (vector[0], row.vectors["topic"][0])
            vector = with_topic(vector, row.vectors["topic"])
        entry = Entry(Question(row.body["input"]), self._vectors.add(vector)[0], follow_up)
        self._at.append(entry)
        self.entries[self._key(row)] = entry
        if follow_up:
            self.follow_ups.add(entry)
        return entry

    def _votes(self, row: Row, question: Question) -> list[Vote]:
        assert row.rating
        output = self._answer(row.body["output"], row.vectors["output"])
        if row.rating.correction is None:
            sign = 2 * row.rating.reward - 1
            return [Vote(row.pk, question, output, sign, row.rated)] if sign else []
        right = self._answer(row.rating.correction, row.vectors["correction"])
        # A retracted correction has no vector any more, and a bad vote goes by words alone.
        wrong = [output, *(Answer(text, right.vector) for text in row.rating.retracted)]
        votes = []
        for answer in {answer.key: answer for answer in wrong}.values():
            votes.append(Vote(row.pk, question, right, 1.0, row.rated, replaces=answer))
            if answer.key != right.key:
                votes.append(Vote(row.pk, question, answer, -1.0, row.rated))
        return votes

    def _answer(self, text: str, vectors: Vectors) -> Answer:
        return self._answers.setdefault(text, Answer(text, vectors[0]))

    def _remove(self, row: Row) -> None:
        if row.overrides is not None:
            self.overridden.pop(row.overrides, None)
        if entry := self._entry_of.pop(row.pk, None):
            for vote in entry.votes.pop(row.pk):
                if vote.sign < 0:
                    del self._failures[vote.answer.key][row.pk]
            if not entry.votes:
                del self.entries[self._key(row)]
                self.follow_ups.discard(entry)
                self._vectors.remove(entry.position)

    def nearest(
        self, vector: Vectors, count: int, admits: Admits, suspects: Iterable[Entry]
    ) -> list[Entry]:
        """The nearest questions. Only `suspects` are checked against `admits`, before the cut."""
        allowed = np.ones(len(self._vectors), np.bool_)
        for entry in suspects:
            allowed[entry.position] = any(admits(entry, self.rows[pk]) for pk in entry.votes)
        return [self._at[position] for position in self._vectors.search(vector, count, allowed)]

    def vector(self, entry: Entry) -> Vectors:
        return np.asarray(self._vectors.get(np.array([entry.position]))[0])

    def entries_of(self, pks: Iterable[int]) -> list[Entry]:
        return [self._entry_of[pk] for pk in pks if pk in self._entry_of]

    def failures_of(self, answer_key: str) -> list[Entry]:
        """The latest questions on which this answer was rated bad or corrected."""
        failed = self._failures.get(answer_key, {})
        return list(islice(reversed(failed.values()), _CORRECTIONS_AN_ANSWER))

    def neighbours(self, entries: list[Entry], admits: Admits) -> list[Neighbour]:
        """Copies that ranking can use without the lock, with each question's latest votes."""
        if not entries:
            return []
        vectors = self._vectors.get(np.array([entry.position for entry in entries]))
        found = []
        for entry, vector in zip(entries, vectors, strict=True):
            admitted = (pk for pk in reversed(entry.votes) if admits(entry, self.rows[pk]))
            votes = [vote for pk in islice(admitted, _CASES_A_QUESTION) for vote in entry.votes[pk]]
            if len(entry.votes) > _CASES_A_QUESTION:
                votes += self._last_success(entry, admitted)
            if votes:
                found.append(
                    Neighbour(entry.question, vector, sorted(votes, key=lambda v: v.order))
                )
        return found

    @staticmethod
    def _last_success(entry: Entry, older: Iterable[int]) -> list[Vote]:
        """A run of thumbs-downs must not push out the one case that has the right answer."""
        return next(
            (entry.votes[pk] for pk in older if any(v.sign > 0 for v in entry.votes[pk])), []
        )
