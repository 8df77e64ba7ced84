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
    voting = [[vote for vote in one.votes if not vote.pooled] for one in near.neighbours]
    vouched = [(i, v) for i, votes in enumerate(voting) for v in votes if v.is_staff and v.sign > 0]
    doubters = np.array([any(not vote.is_staff for vote in votes) for votes in voting])
    for at, staff in vouched if doubters.any() else ():
        for i in np.flatnonzero(doubters & (near.cosines[at, :-1] >= tuned.REPHRASED_QUESTION)):
            is_same = near.similarities[at, i] >= tuned.SAME_QUESTION
            against = [one for one in voting[i] if _goes_against(one, staff, is_same)]
            questions = staff.question.text, near.neighbours[i].question.text
            if against and not corrections.are_different(*questions, near.cosines[at, i]):
                found.update(against)
    return found


def _goes_against(vote: Vote, staff: Vote, same_question: bool) -> bool:
    if vote.is_staff:
        return False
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
