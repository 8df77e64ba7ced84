"""What case ranking works on: a query, the stored questions near it, and their votes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langchain_memento import language
from langchain_memento.ranking import overlap
from langchain_memento.ranking.overlap import Features, Floats

NEIGHBOURS = 128
_WORD_SHARE = 0.25
_TOKENS_IN_A_TEMPLATE = 5
_LONGEST_TEMPLATE = 4000  # characters


@dataclass(eq=False)
class Question:
    text: str

    @cached_property
    def features(self) -> Features:
        return overlap.features(self.text)


@dataclass(eq=False)
class Answer:
    text: str
    vector: Floats

    @cached_property
    def key(self) -> str:
        return language.answer_key(self.text)


@dataclass(eq=False)
class Vote:
    """A case's say on an answer to its question: `sign` runs from -1 (bad) to 1 (good).

    A correction is a good vote that `replaces` an answer, beside a bad vote on that answer.
    """

    case: int
    question: Question
    answer: Answer
    sign: float
    order: tuple[int, int]
    replaces: Answer | None = None

    @cached_property
    def shape(self) -> str:
        """The answer without the names and values that it copied from the question.

        One query written for Ohio and for Texas has one shape, so each supports the other.
        """
        if len(self.answer.text) > _LONGEST_TEMPLATE:
            return self.answer.key
        template = language.without_copied(self.answer.text, language.ends(self.question.text))
        key = language.answer_key(template)
        return key if key.count(" ") >= _TOKENS_IN_A_TEMPLATE else self.answer.key

    @cached_property
    def shape_features(self) -> Features:
        return overlap.hashed(language.ends(self.shape).split())


@dataclass(eq=False)
class Neighbour:
    """A stored question. Repeats of it collapse here, and their votes add up."""

    question: Question
    vector: Floats
    votes: list[Vote]


@dataclass(eq=False)
class Neighbourhood:
    """Matrices cover the neighbours, with the query in the last row and column."""

    query: Question
    vector: Floats
    neighbours: list[Neighbour]
    unrelated: float

    @cached_property
    def cosines(self) -> Floats:
        vectors = np.stack([*(n.vector for n in self.neighbours), self.vector])
        return overlap.rescaled(vectors @ vectors.T, self.unrelated)

    @cached_property
    def similarities(self) -> Floats:
        questions = [*(n.question for n in self.neighbours), self.query]
        shared = overlap.cosines([question.features for question in questions])
        return ((1 - _WORD_SHARE) * self.cosines + _WORD_SHARE * shared).astype(np.float64)
