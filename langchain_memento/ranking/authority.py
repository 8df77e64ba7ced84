"""Weighs the staff's word and the pooled votes against a user's own ratings."""

import numpy as np

from langchain_memento.ranking import corrections, tuned
from langchain_memento.ranking.evidence import Neighbourhood, Vote


def overruled(near: Neighbourhood) -> set[Vote]:
    """Returns the votes of people and judges that go against a staff answer on its own question.

    On the very same question, that is any other answer. On a rephrased one, it is a bad rating or
    a correction of the staff's answer.
    """
    found: set[Vote] = set()
    if not any(vote.is_staff for one in near.neighbours for vote in one.votes):
        return found
    placed = [(i, vote) for i, one in enumerate(near.neighbours) for vote in one.votes]
    vouched = [(i, vote) for i, vote in placed if vote.is_staff and vote.sign > 0]
    others = [(i, vote) for i, vote in placed if not (vote.is_staff or vote.pooled)]
    cosines = near.cosines[np.ix_([i for i, _ in vouched], [i for i, _ in others])]
    for first, second in np.argwhere(cosines >= tuned.REPHRASED_QUESTION).tolist():
        (at, staff), (i, vote) = vouched[first], others[second]
        questions = staff.question.text, vote.question.text
        is_against = _goes_against(vote, staff, near.similarities[at, i] >= tuned.SAME_QUESTION)
        if is_against and not corrections.are_different(*questions, near.cosines[at, i]):
            found.add(vote)
    return found


def _goes_against(vote: Vote, staff: Vote, same_question: bool) -> bool:
    if vote.answer.key == staff.answer.key:
        return vote.sign < 0
    replaces_it = vote.replaces is not None and vote.replaces.key == staff.answer.key
    return vote.sign > 0 and (same_question or replaces_it)


def disputed(near: Neighbourhood) -> dict[str, float]:
    """Returns the share of pooled votes against each answer on its shared case's own question."""
    signs: dict[str, list[float]] = {}
    for neighbour in near.neighbours:
        for vote in neighbour.votes:
            if vote.pooled and vote.pooled.at_home:
                signs.setdefault(vote.answer.key, []).append(vote.sign)
    return {
        key: -sum(sign for sign in given if sign < 0) / (len(given) + tuned.VOUCHED_VOTES)
        for key, given in signs.items()
    }
