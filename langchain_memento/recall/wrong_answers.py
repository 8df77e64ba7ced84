"""Keeps answers that are known to be wrong out of the prompt: models copy them."""

from collections.abc import Iterable
from dataclasses import dataclass

from langchain_memento import language
from langchain_memento.engine.engine import Engine
from langchain_memento.index.indexes import Cases
from langchain_memento.index.votes import CaseFilter
from langchain_memento.ranking import overlap, tuned
from langchain_memento.ranking.cases import Ballot
from langchain_memento.ranking.evidence import Neighbour, Vote
from langchain_memento.ranking.overlap import Floats
from langchain_memento.ranking.same_question import are_different, is_same
from langchain_memento.recall.gathering import gather
from langchain_memento.recall.query import Query
from langchain_memento.recall.turns import Hit, Said
from langchain_memento.results import WITHHELD, Recalled, Scope
from langchain_memento.store.database import Later
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot

_MOST_REVISIONS = 8


@dataclass(frozen=True)
class Verdict:
    """The answer is wrong, or out of date. `correction` is what to show in its place, if anything.

    `version` is what a receipt keeps of this.
    """

    correction: str | None = None
    version: int = WITHHELD
    is_outdated: bool = False


def ask_cases(snapshot: Snapshot, query: Query, hits: Iterable[Hit]) -> Later[dict[str, Row]]:
    """Asks for the cases that these turns and the window's were recorded with, by id."""
    said = (one.row for hit in hits for one in (hit.before, hit.said, hit.after) if one)
    ids = {turn.turn["case_id"] for turn in (*query.window, *said) if "case_id" in turn.turn}
    return snapshot.ask_own(query.scope, list(ids))


class WrongAnswers:
    """Judges assistant turns by their own rating, and by ratings of the same answer."""

    def __init__(
        self,
        engine: Engine,
        query: Query,
        cases: dict[str, Row],
        ballot: Ballot | None,
        shown: list[Recalled],
    ) -> None:
        """`cases` come from `ask_cases`, for all the turns that `of` may be asked about."""
        self._engine, self._query, self.cases = engine, query, cases
        neighbours = ballot.near.neighbours if ballot else []
        self._near = [n for n in neighbours if any(vote.replaces for vote in n.votes)]
        # A rating that goes against the staff's answer changes nothing in the prompt.
        cancelled = ballot.standing.cancelled if ballot else {}
        self._overruled = {vote.case for vote, why in cancelled.items() if why == "overruled"}
        self._shown = {case.answer for case in shown}

    def of(self, answer: Said, question: Said | None) -> Verdict | None:
        """`None` if nothing speaks against the answer."""
        if language.role(answer.row.turn["speaker"]) != "assistant":
            return None
        case = self.cases.get(answer.row.turn.get("case_id", ""))
        verdict = self._own_verdict(answer.row, case)
        if (verdict and not verdict.correction) or (case and case.followed_staff):
            return verdict
        approved = case.rated if case and case.good_answer else None
        for _ in range(_MOST_REVISIONS):  # a correction may itself have been corrected
            text = verdict.correction if verdict and verdict.correction else answer.row.turn["text"]
            found = self._latest_against(language.answer_key(text), question, approved)
            if found is None:
                break
            vote, is_same_question = found
            if vote.replaces is None or not is_same_question or (case and "steps" in case.case):
                return Verdict()
            verdict, approved = Verdict(vote.answer.text, vote.order[1]), vote.order
        return verdict

    def _own_verdict(self, turn: Row, case: Row | None) -> Verdict | None:
        outdated = Verdict(is_outdated=True) if turn.stale else None
        if case is None or case.rating is None or case.pk in self._overruled:
            return outdated
        if case.followed_staff and not case.is_staffs:  # the staff's answer stands until they say
            return outdated
        is_trusted = self._query.team.settings.trust_customers or not case.is_customers_word
        if is_trusted and not case.plan and case.good_answer not in (None, turn.turn["text"]):
            return Verdict(case.good_answer, case.rated[1])
        return outdated or (Verdict() if case.rating.is_bad or case.rating.correction else None)

    def is_beside_the_point(self, said: Said) -> bool:
        """Whether a past question only looks like the query, so that its answer would mislead.

        That is a near miss, or a follow-up, which meant something else in its own conversation.
        """
        case = self.cases.get(said.row.turn.get("case_id", ""))
        if case is None or language.role(said.row.turn["speaker"]) != "user":
            return False
        pair = self._query.text, said.passage, self._cosine(said.vector, self._query.vector)
        return is_same(*pair) if case.case.get("follow_up") else are_different(*pair)

    def _latest_against(
        self, key: str, question: Said | None, approved: tuple[int, int] | None
    ) -> tuple[Vote, bool] | None:
        """Finds a rating of the very same answer, and says whether its question is the same too."""

        def failed(_: Scope, index: Cases, case_filter: CaseFilter) -> list[Neighbour]:
            return index.failures(case_filter, [key])

        against = []
        for neighbour in gather(self._engine, self._query, failed) + self._near:
            cosine = self._cosine(neighbour.vector, question.vector) if question else 0.0
            for vote in neighbour.votes:
                objected = vote.replaces or (vote.answer if vote.sign < 0 else None)
                if objected is None or objected.key != key or vote.is_rehearsed:
                    continue
                if vote.case in self._overruled:
                    continue
                if approved and not (vote.replaces and vote.order > approved):
                    continue
                same = question is not None and is_same(
                    neighbour.question.text, question.passage, cosine
                )
                # What the prompt shows as corrected is not left standing beside it, unvouched.
                is_beside = vote.replaces and vote.answer.text in self._shown
                if same or (not approved and (is_beside or cosine >= tuned.LIKE_QUESTION)):
                    against.append((vote, same))
        return max(
            against, key=lambda one: (one[1], bool(one[0].replaces), one[0].order), default=None
        )

    def _cosine(self, first: Floats, second: Floats) -> float:
        return float(overlap.rescaled(first @ second, self._query.model.unrelated))
