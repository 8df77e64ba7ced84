"""A rating votes; a correction supersedes. This finds the votes that no longer count."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace

import numpy as np

from langchain_memento import language
from langchain_memento.language.contrasts import Contrast, contrast
from langchain_memento.language.values import changes_number, repeats_value
from langchain_memento.ranking import overlap, tuned
from langchain_memento.ranking.evidence import Answer, Neighbourhood, Vote

Placed = tuple[int, Vote]  # a neighbour's position, and a vote on it


@dataclass
class Superseded:
    """`heirs` has the vote that takes a cancelled one's place, where a number has changed."""

    cancelled: set[Vote] = field(default_factory=set)
    heirs: dict[Vote, Vote] = field(default_factory=dict)


def superseded(near: Neighbourhood, overruled: Set[Vote] = frozenset()) -> Superseded:
    """A vote that is `overruled` cancels nothing. A pooled one goes with its shared case."""
    found = Superseded(set(overruled))
    if not any(vote.replaces for neighbour in near.neighbours for vote in neighbour.votes):
        return found
    placed = [(i, vote) for i, neighbour in enumerate(near.neighbours) for vote in neighbour.votes]
    pooled = [vote for _, vote in placed if vote.pooled]
    placed = [(i, vote) for i, vote in placed if not vote.pooled and vote not in overruled]
    corrections = {(i, v.answer.key, v.replaces.key): v for i, v in placed if v.replaces}
    by_answer: dict[str, list[Placed]] = {}
    for i, vote in placed:
        if vote.sign > 0:
            by_answer.setdefault(vote.answer.key, []).append((i, vote))
    for (at, _, _), correction in sorted(corrections.items(), key=lambda item: item[1].order):
        found.cancelled.update(_on_same_question(near, at, correction))
        _on_like_questions(near, at, correction, by_answer, found)
    lost = {vote.case for vote in found.cancelled if vote.sign > 0}
    found.cancelled.update(vote for vote in pooled if vote.case in lost)
    found.heirs = {
        vote: replace(heir, question=vote.question, replaces=None, inherited=True)
        for vote, heir in found.heirs.items()
        if heir not in found.cancelled
    }
    return found


def repeats(answer: Answer, wrong: Answer, right: Answer) -> bool:
    """Whether an answer says what a correction replaced, in its words or by its values."""
    if answer.key in (wrong.key, right.key):
        return answer.key != right.key
    said = f" {answer.key} "
    if " " in wrong.key and f" {wrong.key} " in said and f" {right.key} " not in said:
        return True
    return repeats_value(answer.text, wrong.text, right.text)


def are_different(first: str, second: str, cosine: float) -> bool:
    """Whether two questions ask about different things, however alike they look."""
    if first == second:
        return False
    kind = contrast(first, second)
    if kind in (Contrast.THING, Contrast.VERB):
        return cosine < tuned.SYNONYMOUS_QUESTION
    return kind is Contrast.OPPOSED or language.name_different_things(first, second)


def _precedes(near: Neighbourhood, placed: Placed, at: int, correction: Vote) -> bool:
    i, vote = placed
    if vote.pooled or (vote.is_staff and not correction.is_staff):
        return False
    return vote.order < correction.order and not are_different(
        vote.question.text, correction.question.text, near.cosines[at, i]
    )


def _on_same_question(near: Neighbourhood, at: int, correction: Vote) -> Iterator[Vote]:
    """Here the correction is the last word: on rival answers, and on doubts about its own."""
    for i in np.flatnonzero(near.similarities[at, :-1] >= tuned.SAME_QUESTION).tolist():
        for vote in near.neighbours[i].votes:
            agrees = vote.answer.text == correction.answer.text
            if agrees != (vote.sign > 0) and _precedes(near, (i, vote), at, correction):
                yield vote


def _on_like_questions(
    near: Neighbourhood,
    at: int,
    correction: Vote,
    by_answer: dict[str, list[Placed]],
    found: Superseded,
) -> None:
    """Cancels earlier support for the replaced answer.

    The answer may have changed, as a fee does. Then all its support goes. Or it may have been
    given to the wrong question. Then its support goes only for a query nearer to the correction.
    """
    wrong, right = correction.replaces, correction.answer
    assert wrong
    support = []
    for votes in by_answer.values():
        within = [one for one in votes if near.cosines[at, one[0]] >= tuned.CORRECTION_REACH]
        if within and repeats(within[0][1].answer, wrong, right):
            support += [one for one in within if _precedes(near, one, at, correction)]
    if not support:
        return
    places = sorted({i for i, _ in support})
    is_new = all(v.order >= correction.order or v.replaces for _, v in by_answer[right.key])
    changed = []
    if is_new and near.cosines[at, places].max() >= _rephrased_from(near, places):
        changed = [vote for _, vote in support]
    elif is_new:
        changed = [vote for i, vote in support if _restates(near, (i, vote), at, wrong)]
    found.cancelled.update(changed)
    if changed and changes_number(wrong.text, right.text):
        elsewhere = [vote for vote in changed if vote.question is not correction.question]
        found.heirs |= dict.fromkeys(elsewhere, correction)
    if near.similarities[-1, at] >= near.similarities[-1, places].max():
        found.cancelled.update(vote for _, vote in support)


def _restates(near: Neighbourhood, placed: Placed, at: int, wrong: Answer) -> bool:
    """Whether another wording of the wrong answer shows that two questions have one subject.

    The very same words show nothing, since "It is $5." answers many questions.
    """
    i, vote = placed
    answers = overlap.rescaled(vote.answer.vector @ wrong.vector, near.unrelated)
    alike = (answers + near.cosines[at, i]) / 2 >= tuned.RESTATED_ANSWER
    return vote.answer.key != wrong.key and bool(alike)


def _rephrased_from(near: Neighbourhood, places: list[int]) -> float:
    """How near a question must be to count as one of these: about as near as they are."""
    if len(places) == 1:
        return tuned.REPHRASED_QUESTION
    among = near.cosines[np.ix_(places, places)] - np.eye(len(places))
    usual = np.median(among.max(axis=1))
    return float(np.clip(usual - 0.2, tuned.LIKE_QUESTION, tuned.REPHRASED_QUESTION))
