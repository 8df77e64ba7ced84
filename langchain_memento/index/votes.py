"""What a rated case is to an index: a question, and votes on answers to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from langchain_memento import language
from langchain_memento.index import keys
from langchain_memento.models.embeddings import unit
from langchain_memento.ranking.evidence import Answer, Neighbour
from langchain_memento.store.rows import Row, Vectors

CASES_A_QUESTION = 32
FAILURES_AN_ANSWER = 8

# The pks of the shared cases that a view has rated, each with the order of that rating.
Overridden = Mapping[int, tuple[int, int]]


class CaseVote(NamedTuple):
    """A case's vote, before it has a place in an index."""

    answer: Answer
    sign: float
    replaces: Answer | None = None


class FollowUp(NamedTuple):
    """A query that means nothing alone, and what it refers to."""

    vector: Vectors
    topic: Vectors
    negated: bool
    unrelated: float


@dataclass
class CaseFilter:
    """Which cases a query may see."""

    tags: Sequence[int] = ()
    follow_up: FollowUp | None = None
    overridden: Overridden = field(default_factory=dict)


class Cases(Protocol):
    """A view's rated cases, by question. Ranking can use the neighbours without a lock."""

    def overridden(self) -> Overridden: ...

    def nearest(self, case_filter: CaseFilter, vector: Vectors, count: int) -> list[Neighbour]: ...

    def failures(self, case_filter: CaseFilter, answer_keys: Sequence[str]) -> list[Neighbour]:
        """The latest questions on which each answer was rated bad or corrected."""


def with_topic(vector: Vectors, topic: Vectors) -> Vectors:
    return unit(vector + topic)


def question_key(row: Row) -> int:
    """Repeats of a question share a key, and so take one place in a search."""
    if row.case.get("follow_up"):
        return keys.key("follow-up", row.pk)
    return keys.key("question", language.canonical(row.case["input"]))


def question_vector(row: Row) -> Vectors:
    vector = row.vectors["input"]
    return with_topic(vector, row.vectors["topic"]) if "topic" in row.vectors else vector


def failure_key(answer_key: str) -> int:
    return keys.key("failure", answer_key)


def votes_of(row: Row) -> list[CaseVote]:
    assert row.rating
    if row.case.get("follow_up") and "topic" not in row.vectors:
        return []  # what it followed was forgotten
    output = _answer(row.case["output"], row.vectors["output"][0])
    if row.rating.correction is None:
        sign = 2 * row.rating.reward - 1
        if sign > 0 and row.metadata.get("unfinished"):
            return []  # a reply that was cut off is no answer to give again, however it was rated
        return [CaseVote(output, sign)] if sign else []
    right = _answer(row.rating.correction, row.vectors["correction"][0])
    # A retracted correction has no vector any more, and a bad vote goes by words alone.
    wrong = [output, *(_answer(text, right.vector) for text in row.rating.retracted)]
    votes = []
    for answer in {answer.key: answer for answer in wrong}.values():
        votes.append(CaseVote(right, 1.0, answer))
        if answer.key != right.key:
            votes.append(CaseVote(answer, -1.0))
    return votes


def _answer(text: str, vector: Vectors) -> Answer:
    return Answer(text, language.answer_key(text), vector)
