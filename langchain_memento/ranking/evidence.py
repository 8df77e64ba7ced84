"""What case ranking works on: a query, the stored questions near it, and their votes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from langchain_memento import language
from langchain_memento.language import comparing
from langchain_memento.ranking import overlap, tuned
from langchain_memento.ranking.overlap import Features, Floats

NEIGHBOURS = 128
_TOKENS_IN_A_TEMPLATE = 5
_LONGEST_TEMPLATE = 4000  # characters


@dataclass(eq=False, slots=True)
class Question:
    """Stored questions of one `key` are repeats."""

    text: str
    features: Features
    key: int = 0

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(text, overlap.features(text))


@dataclass(eq=False, slots=True)
class Answer:
    """`key` is its `language.answer_key`."""

    text: str
    key: str
    vector: Floats


class Pooled(NamedTuple):
    """Marks another user's vote on a shared case. The text of its own question must not be shown.

    `question` is the shared case's, and the vote is `at_home` if it was cast on that very question.
    """

    question: str
    at_home: bool


@dataclass(eq=False, slots=True)
class Vote:
    """A case's say on an answer to its question: `sign` runs from -1 (bad) to 1 (good).

    A correction is a good vote that `replaces` an answer, beside a bad vote on that answer.
    `shape` is a number that stands for the answer's `shape`. `about` is the pk of the shared case
    that the rated reply followed, or 0.
    """

    case: int
    question: Question
    answer: Answer
    sign: float
    order: tuple[int, int]
    replaces: Answer | None
    shape: int
    shape_features: Features
    is_staff: bool = False
    is_phrasing: bool = False
    is_rehearsed: bool = False
    is_customers: bool = False
    about: int = 0
    pooled: Pooled | None = None


def shape(answer: Answer, question: str) -> str:
    """The answer without the names and values that it copied from the question.

    One query written for Ohio and for Texas has one shape, so each supports the other.
    """
    if len(answer.text) > _LONGEST_TEMPLATE or answer.text.isidentifier():
        return answer.key
    key = language.answer_key(comparing.without_copied(answer.text, language.ends(question)))
    return key if key.count(" ") >= _TOKENS_IN_A_TEMPLATE else answer.key


@dataclass(eq=False, slots=True)
class Neighbour:
    """A stored question. Repeats of it collapse here, and their votes add up."""

    question: Question
    vector: Floats
    votes: list[Vote]


@dataclass(eq=False)
class Neighbourhood:
    """Matrices cover the neighbours, with the query in the last row and column.

    The `vector` of a follow-up includes its topic, and `said` is that of its own words.
    """

    query: Question
    vector: Floats
    neighbours: list[Neighbour]
    unrelated: float
    said: Floats | None = None

    @cached_property
    def cosines(self) -> Floats:
        vectors = np.array([*(n.vector for n in self.neighbours), self.vector])
        return overlap.rescaled(vectors @ vectors.T, self.unrelated)

    @cached_property
    def similarities(self) -> Floats:
        questions = [*(n.question for n in self.neighbours), self.query]
        shared = overlap.cosines([question.features for question in questions])
        return (1 - tuned.WORD_SHARE) * self.cosines + tuned.WORD_SHARE * shared
