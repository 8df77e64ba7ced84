"""A large view's cases: the server finds the questions, and an index of those does the rest."""

from collections.abc import Sequence

from langchain_memento.index import keys, votes
from langchain_memento.index.cases import CaseIndex
from langchain_memento.index.postgres.base import Noted, PostgresIndex
from langchain_memento.index.votes import CaseFilter
from langchain_memento.ranking.evidence import Neighbour, Vote
from langchain_memento.store.database import NO_LIMIT
from langchain_memento.store.postgres.search import Member
from langchain_memento.store.rows import Row, Vectors

_OVERRIDES = keys.key("overrides")


def _success(question: int) -> int:
    return keys.key("success", question)


class PostgresCases(PostgresIndex):
    kind = "case"

    def _member(self, row: Row, noted: Noted) -> Member:
        said = votes.votes_of(row)
        points = {one.key: one.vector[0] for one in votes.wordings(row)} if said else {}
        held = [votes.failure_key(vote.answer.key) for vote in said if vote.sign < 0]
        if any(vote.sign > 0 for vote in said):
            held += map(_success, points)
        if votes.objects(row):
            held.append(_OVERRIDES)
        tags, counts = keys.tags(row.metadata), dict.fromkeys(held, 1)
        return Member(row.pk, row.at, row.expires, tags, counts, points, facts=row.overrides)

    def _places(self, held: Sequence[int], tags: Sequence[int], limit: int) -> list[int]:
        found = self._tables.holders(held, tags, limit)
        return [place for one in found for place in one[:, 0].tolist()]

    def overridden(self) -> set[int]:
        places = self._places([_OVERRIDES], (), NO_LIMIT)
        found = self._tables.members(places, "facts") if places else []
        return {shared for (shared,) in found}

    def nearest(self, case_filter: CaseFilter, vector: Vectors, count: int) -> list[Neighbour]:
        # Only the rows tell which questions are follow-ups or overridden, so some are spare.
        wanted = count + count // 4
        while True:
            questions = self._tables.nearest(vector, wanted, case_filter.tags, None)
            found = self._index_of(questions, case_filter).nearest(case_filter, vector, count)
            if len(found) >= count or len(questions) < wanted:
                return found
            wanted *= 4

    def failures(self, case_filter: CaseFilter, answer_keys: Sequence[str]) -> list[Neighbour]:
        failed = list(map(votes.failure_key, answer_keys))
        if not (places := self._places(failed, (), votes.FAILURES_AN_ANSWER)):
            return []
        questions = [
            point for (points,) in self._tables.members(places, "points") for point in points
        ]
        return self._index_of(questions, case_filter).failures(case_filter, answer_keys)

    def by_question(self, question_keys: Sequence[int]) -> list[Neighbour]:
        return self._index_of(question_keys, CaseFilter()).by_question(question_keys)

    def good_votes(self, case_filter: CaseFilter, pks: Sequence[int]) -> dict[int, Vote]:
        return self._index_with(pks).good_votes(case_filter, pks)

    def _index_of(self, questions: Sequence[int], case_filter: CaseFilter) -> CaseIndex:
        places = self._places(questions, case_filter.tags, votes.CASES_A_QUESTION)
        if len(places) >= len(questions) + votes.CASES_A_QUESTION - 1:  # one of them may have more
            places += self._places(list(map(_success, questions)), case_filter.tags, 1)
        found = self._tables.members(sorted(set(places)), "record")
        return self._index_with([pk for (pk,) in found])

    def _index_with(self, pks: Sequence[int]) -> CaseIndex:
        index, rows = CaseIndex(self._width), self._snapshot.by_pk(self._scope, pks)
        rows = [row for row in rows if row.rating]
        index.extend(sorted(rows, key=lambda row: (row.revision, row.pk)))
        return index
