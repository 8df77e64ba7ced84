"""Keeps answers that are known to be wrong out of the prompt: models copy them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from langchain_memento import language
from langchain_memento.engine.engine import Engine
from langchain_memento.index.votes import CaseFilter, Cases
from langchain_memento.language.contrasts import Contrast, contrast
from langchain_memento.ranking import corrections, overlap, tuned
from langchain_memento.ranking.cases import Ballot
from langchain_memento.ranking.evidence import Answer, Neighbour, Vote
from langchain_memento.ranking.overlap import Floats
from langchain_memento.recall.cases import gather
from langchain_memento.recall.query import Query
from langchain_memento.recall.turns import Said
from langchain_memento.results import Recalled
from langchain_memento.store.database import Later
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot

_MOST_REVISIONS = 8


@dataclass(frozen=True)
class Verdict:
    """The answer was wrong. `correction` is what to show in its place, if anything."""

    correction: str | None


def ask_cases(snapshot: Snapshot, query: Query, turns: Iterable[Row]) -> Later[dict[str, Row]]:
    """Asks for the cases that these turns were recorded with, by id."""
    ids = {turn.turn["case_id"] for turn in turns if "case_id" in turn.turn}
    return snapshot.ask_own(query.scope, list(ids))


class WrongAnswers:
    """Judges assistant turns by their own rating, and by ratings of the same answer."""

    def __init__(
        self,
        engine: Engine,
        query: Query,
        cases: Mapping[str, Row],
        ballot: Ballot | None,
        shown: list[Recalled],
    ) -> None:
        """`cases` come from `ask_cases`, for all the turns that `of` may be asked about."""
        self._engine, self._query, self._cases = engine, query, cases
        neighbours = ballot.near.neighbours if ballot else []
        self._near = [n for n in neighbours if any(vote.replaces for vote in n.votes)]
        # A rating that goes against the staff's answer changes nothing in the prompt.
        self._overruled = {vote.case for vote in ballot.overruled} if ballot else set()
        self._shown = {case.answer for case in shown}

    def of(self, answer: Said, question: Said | None) -> Verdict | None:
        """`None` if nothing speaks against the answer."""
        if language.role(answer.row.turn["speaker"]) != "assistant":
            return None
        case = self._cases.get(answer.row.turn.get("case_id", ""))
        text, verdict, approved = answer.row.turn["text"], None, None
        if case and case.rating and case.pk not in self._overruled:
            if case.rating.correction:
                text, verdict = case.rating.correction, Verdict(case.rating.correction)
            elif case.rating.only_rejects:
                verdict = Verdict(None)
            if case.rating.has_good_answer:
                approved = case.rated
        for _ in range(_MOST_REVISIONS):  # a correction may itself have been corrected
            said = Answer(text, language.answer_key(text), answer.vector)
            vote = self._latest_against(said, question, approved)
            if vote is None:
                break
            if vote.replaces is None:
                return Verdict(None)
            text, verdict, approved = vote.answer.text, Verdict(vote.answer.text), vote.order
        return verdict

    def is_beside_the_point(self, said: Said) -> bool:
        """Whether a past question only looks like the query, so that its answer would mislead.

        That is a near miss, or a follow-up, which meant something else in its own conversation.
        """
        case = self._cases.get(said.row.turn.get("case_id", ""))
        if case is None or language.role(said.row.turn["speaker"]) != "user":
            return False
        if case.case.get("follow_up"):
            return self._cosine(said.vector, self._query.vector) >= tuned.REPHRASED_QUESTION
        kind = contrast(self._query.text, said.passage)
        if kind is Contrast.THING:
            return self._cosine(said.vector, self._query.vector) < tuned.SYNONYMOUS_THING[0]
        return kind in (Contrast.OPPOSED, Contrast.VALUE)

    def _latest_against(
        self, answer: Answer, question: Said | None, approved: tuple[int, int] | None
    ) -> Vote | None:
        def failed(index: Cases, case_filter: CaseFilter) -> list[Neighbour]:
            return index.failures(case_filter, [answer.key])

        against = []
        for neighbour in gather(self._engine, self._query, failed) + self._near:
            for vote in (one for one in neighbour.votes if one.case not in self._overruled):
                if vote.replaces:
                    is_later = approved is None or vote.order > approved
                    unvouched = question is None or approved is None
                    if is_later and self._corrects(neighbour, vote, answer, question, unvouched):
                        against.append(vote)
                elif (
                    vote.sign < 0
                    and vote.answer.key == answer.key
                    and approved is None
                    and self._is_like(neighbour, question, tuned.LIKE_QUESTION)
                ):
                    against.append(vote)
        return max(against, key=lambda vote: (bool(vote.replaces), vote.order), default=None)

    def _corrects(
        self, at: Neighbour, vote: Vote, answer: Answer, question: Said | None, unvouched: bool
    ) -> bool:
        """What the prompt shows as corrected is not left standing beside it, in any words."""
        assert vote.replaces
        beside = unvouched and vote.answer.text in self._shown
        if beside and vote.replaces.key == answer.key != vote.answer.key:
            return True
        least = tuned.LIKE_QUESTION
        if beside and self._cosine(answer.vector, vote.replaces.vector) >= tuned.RESTATED_ANSWER:
            least = tuned.CORRECTION_REACH
        return self._is_like(at, question, least) and corrections.repeats(
            answer, vote.replaces, vote.answer
        )

    def _is_like(self, neighbour: Neighbour, question: Said | None, least: float) -> bool:
        if question is None:
            return False
        cosine = self._cosine(neighbour.vector, question.vector)
        return cosine >= least and not corrections.are_different(
            neighbour.question.text, question.passage, cosine
        )

    def _cosine(self, first: Floats, second: Floats) -> float:
        return float(overlap.rescaled(first @ second, self._query.model.unrelated))
