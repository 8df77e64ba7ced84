"""One classifier's cases in the store, as records of the kind "row" in the root view."""

import os
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_memento.arguments import checks, defaults
from langchain_memento.errors import InvalidValueError
from langchain_memento.results import Scope
from langchain_memento.store import removal
from langchain_memento.store.rows import Draft, ViewState
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.store.store import Store
from langchain_memento.tabular.cells import Cell, listed

_KIND = "row"
_SCOPE = Scope()


class Stored(NamedTuple):
    """`batch` is the id of the first case that was stored with this one."""

    id: str
    batch: str
    features: dict[str, Cell]
    label: Cell
    prediction: Cell
    right: bool
    probabilities: list[float]


class Bank:
    """`cases` has them in order of arrival. A new list means that some have gone."""

    def __init__(self, location: str | os.PathLike[str] | None, name: str) -> None:
        self._metadata = {"classifier": checks.name("name", name)}
        self.address = (location, name)
        self._store = Store(location)
        self.close = weakref.finalize(self, self._store.close)
        self._state, self._generation = ViewState(), self._store.database.generation
        self._pks: set[int] = set()
        self.cases: list[Stored] = []

    def catch_up(self) -> None:
        with self._store.read() as snapshot:
            self._catch_up(snapshot)

    def _catch_up(self, snapshot: Snapshot) -> None:
        state, since = snapshot.state(_SCOPE), self._state.revision
        if (
            state.epoch != self._state.epoch
            or self._generation != self._store.database.generation
            or not state.pruned <= since <= state.revision
            or not self._pks.isdisjoint(snapshot.ask_removed(_SCOPE, _KIND, since)())
        ):
            self.cases, self._pks, since = [], set(), 0
        for row in sorted(snapshot.changed(_SCOPE, _KIND, since), key=lambda row: row.pk):
            if row.matches(self._metadata) and row.pk not in self._pks:
                self.cases.append(Stored(row.id, **row.table_row["value"]))
                self._pks.add(row.pk)
        self._state, self._generation = state, self._store.database.generation

    def write(self, cases: Sequence[Stored], *, replace: bool) -> None:
        """All of them or none."""
        with self._store.write(_SCOPE) as transaction:
            self._catch_up(transaction)
            if replace:
                for case in self.cases:
                    removal.Removal(transaction).forget(_SCOPE, case.id)
            elif cases and self.cases and cases[0].features.keys() != self.cases[0].features.keys():
                raise self.other_columns(list(cases[0].features))
            for case in cases:
                transaction.insert(_SCOPE, self._draft(case), "fit" if replace else "partial_fit")

    def other_columns(self, columns: Sequence[str]) -> InvalidValueError:
        return InvalidValueError(
            f"the stored cases have the columns {listed(list(self.cases[0].features))}, not"
            f" {listed(columns)}; choose another name, or replace them with fit"
        )

    def _draft(self, case: Stored) -> Draft:
        value: dict[str, Any] = case._asdict()
        return Draft(
            id=value.pop("id"),
            kind=_KIND,
            tier="long",
            at=checks.now(),
            expires=None,
            importance=defaults.IMPORTANCE,
            metadata=self._metadata,
            session=None,
            body={"value": value},
            digest=case.id,  # ids are never given by callers, so none is a retry
        )
