"""A rating votes; a correction supersedes. This finds the votes that no longer count."""

from collections.abc import Iterator

import numpy as np

from langchain_memento import language
from langchain_memento.ranking import tuned
from langchain_memento.ranking.evidence import Neighbourhood, Vote

Placed = tuple[int, Vote]  # a vote and its neighbour's position


def superseded(near: Neighbourhood) -> set[Vote]:
    if not any(vote.replaces for neighbour in near.neighbours for vote in neighbour.votes):
        return set()
    placed = [(i, vote) for i, neighbour in enumerate(near.neighbours) for vote in neighbour.votes]
    corrections = {(i, v.answer.key, v.replaces.key): v for i, v in placed if v.replaces}
    by_answer: dict[str, list[Placed]] = {}
    for i, vote in placed:
        if vote.sign > 0:
            by_answer.setdefault(vote.answer.key, []).append((i, vote))
    cancelled: set[Vote] = set()
    for (i, _, _), correction in corrections.items():
        cancelled.update(_on_same_question(near, i, correction))
        cancelled.update(_on_like_questions(near, i, correction, by_answer))
    return cancelled


def _precedes(vote: Vote, correction: Vote) -> bool:
    return vote.order < correction.order and (
        vote.question is correction.question
        or not language.name_different_things(vote.question.text, correction.question.text)
    )


def _on_same_question(near: Neighbourhood, at: int, correction: Vote) -> Iterator[Vote]:
    """Here the correction is the last word: on rival answers, and on doubts about its own."""
    for i in np.flatnonzero(near.similarities[at, :-1] >= tuned.SAME_QUESTION):
        for vote in near.neighbours[i].votes:
            agrees = vote.answer.text == correction.answer.text
            if agrees != (vote.sign > 0) and _precedes(vote, correction):
                yield vote


def _on_like_questions(
    near: Neighbourhood, at: int, correction: Vote, by_answer: dict[str, list[Placed]]
) -> list[Vote]:
    """Earlier support for the replaced answer.

    Either that answer changed (a new fee) and all its support goes, or it was given to the wrong
    question (two close intents) and goes only for a query nearer to the correction.
    """
    assert correction.replaces
    wrong, right = correction.replaces.key, correction.answer.key
    support = [
        (i, vote)
        for key, votes in by_answer.items()
        if language.repeats(key, wrong, right)
        for i, vote in votes
        if near.cosines[at, i] >= tuned.CORRECTION_REACH and _precedes(vote, correction)
        if near.cosines[at, i] >= tuned.SYNONYMOUS_QUESTION
        or not language.swap_one_word(vote.question.text, correction.question.text)
    ]
    if not support:
        return []
    places = sorted({i for i, _ in support})
    is_new = all(vote.order >= correction.order or vote.replaces for _, vote in by_answer[right])
    changed = is_new and near.cosines[at, places].max() >= _rephrased_from(near, places)
    nearer = near.similarities[-1, at] >= near.similarities[-1, places].max()
    return [vote for _, vote in support] if changed or nearer else []


def _rephrased_from(near: Neighbourhood, places: list[int]) -> float:
    """How near a question must be to count as one of these: about as near as they are."""
    if len(places) == 1:
        return tuned.REPHRASED_QUESTION
    among = near.cosines[np.ix_(places, places)] - np.eye(len(places))
    return float(
        np.clip(np.median(among.max(axis=1)) - 0.15, tuned.LIKE_QUESTION, tuned.REPHRASED_QUESTION)
    )
