"""What a rated case is to an index: a question, and votes on answers to it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from langchain_memento import language
from langchain_memento.index import keys
from langchain_memento.models.embeddings import unit
from langchain_memento.ranking import overlap
from langchain_memento.ranking.evidence import Answer, shape
from langchain_memento.store.rows import Row, Stale, Vectors

CASES_A_QUESTION = 32
FAILURES_AN_ANSWER = 8


class CaseVote(NamedTuple):
    """A case's vote, before it has a place in an index."""

    answer: Answer
    sign: float
    replaces: Answer | None = None


class Wording(NamedTuple):
    """A question that a case is filed under. Repeats share a `key`.

    `fits` is false for a look-alike, which the case's answer does not fit.
    """

    key: int
    text: str
    vector: Vectors
    is_phrasing: bool = False
    is_rehearsed: bool = False
    fits: bool = True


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
    overridden: Set[int] = frozenset()  # the pks of the shared cases that the view has objected to
    phrasings: bool = True


def with_topic(vector: Vectors, topic: Vectors) -> Vectors:
    return unit(vector + topic)


def question_key(row: Row) -> int:
    """Repeats of a question share a key, and so take one place in a search."""
    if row.case.get("follow_up"):
        return keys.key("follow-up", row.pk)
    return key_of(row.case["input"])


def key_of(question: str) -> int:
    return keys.key("question", language.canonical(question))


def wordings(row: Row) -> list[Wording]:
    """Returns a case's own question first. Only a case with a good answer has its phrasings."""
    vector = row.vectors["input"]
    if "topic" in row.vectors:
        vector = with_topic(vector, row.vectors["topic"])
    found = [Wording(question_key(row), row.case["input"], vector)]
    for part in ("phrasings", "look_alikes") if row.good_answer else ():
        for n, text in enumerate(row.body.get(part, ())):
            fits, vector = part == "phrasings", row.vectors[part][n : n + 1]
            is_rehearsed = not fits or text in row.case.get("rehearsed", ())
            found.append(Wording(key_of(text), text, vector, True, is_rehearsed, fits))
    return found


def objects(row: Row) -> bool:
    """Whether a row is a user's own rating against a shared case, as that case still is."""
    assert row.rating
    return row.overrides is not None and not row.stale and not row.rating.approves


def evidence(row: Row) -> float:
    """Returns what a reply's rating says for the shared case that it followed, from -1 to 1.

    An answer that was edited still fits where it fitted, and starts free of objections.
    """
    assert row.rating
    sign = -1.0 if row.rating.correction else 2 * row.rating.reward - 1
    return max(sign, 0.0) if row.stale else sign


def shape_of(answer: Answer, row: Row) -> tuple[int, overlap.Features]:
    """Returns a `Vote`'s `shape` and `shape_features`."""
    text = shape(answer, row.case["input"])
    return keys.key("shape", text), overlap.hashed(language.ends(text).split())


def failure_key(answer_key: str) -> int:
    return keys.key("failure", answer_key)


def votes_of(row: Row) -> list[CaseVote]:
    assert row.rating
    if row.case.get("follow_up") and "topic" not in row.vectors:
        return []  # what it followed was forgotten
    output = _answer(row.case["output"], row.vectors["output"][0])
    if row.followed and (row.rating.correction is None or row.stale == Stale.ALL):
        return [CaseVote(output, evidence(row))] if evidence(row) else []
    if row.stale == Stale.ALL:
        return []
    if row.rating.correction is None:
        sign = 2 * row.rating.reward - 1
        if sign > 0 and (row.stale or row.metadata.get("unfinished")):
            return []  # a reply that is out of date or was cut off is no answer to give again
        return [CaseVote(output, sign)] if sign else []
    right = _answer(row.rating.correction, row.vectors["correction"][0])
    if row.is_staffs and row.is_curated:  # which has the effect of an edit
        return [CaseVote(right, 1.0)]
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
