"""Finds the shared cases that have a question, or that might fit it."""

from collections.abc import Iterable, Sequence

from langchain_memento.arguments import defaults
from langchain_memento.engine.engine import Engine
from langchain_memento.index import votes
from langchain_memento.index.votes import CaseFilter
from langchain_memento.ranking.evidence import NEIGHBOURS, Neighbour
from langchain_memento.results import Scope
from langchain_memento.store.rows import Row, Vectors


class SharedCases:
    """One tenant's shared cases that have a good answer."""

    def __init__(self, engine: Engine, tenant: str) -> None:
        self._engine, self._scope = engine, Scope(tenant, shared=True)

    def asked_as(self, questions: Sequence[str]) -> dict[str, list[Row]]:
        """Returns the cases that have each text as their question or a phrasing, latest first."""
        keys = {question: votes.key_of(question) for question in questions}
        with self._engine.indexes.cases(self._scope, self._engine.model().width) as index:
            found = {one.question.key: _cases([one]) for one in index.by_question([*keys.values()])}
        rows = self.by_pk(pk for pks in found.values() for pk in pks)
        return {
            question: [rows[pk] for pk in found.get(key, ()) if pk in rows]
            for question, key in keys.items()
        }

    def nearest(self, vector: Vectors) -> list[Row]:
        with self._engine.indexes.cases(self._scope, self._engine.model().width) as index:
            found = index.nearest(CaseFilter(), vector, NEIGHBOURS)
        pks = _cases(sorted(found, key=lambda one: -float(one.vector @ vector)))[: defaults.K]
        rows = self.by_pk(pks)
        return [rows[pk] for pk in pks if pk in rows]

    def by_pk(self, pks: Iterable[int]) -> dict[int, Row]:
        with self._engine.store.read() as snapshot:
            rows = snapshot.by_pk(self._scope, sorted(set(pks)), vectors=False)
        return {row.pk: row for row in rows if row.good_answer}


def _cases(neighbours: Iterable[Neighbour]) -> list[int]:
    good = (vote.case for one in neighbours for vote in reversed(one.votes) if vote.sign > 0)
    return list(dict.fromkeys(good))
