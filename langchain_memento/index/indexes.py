"""Hands out current indexes, and looks after the large ones in the background."""

import time
from collections.abc import Callable, Iterator, Set
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TypeVar, cast

from langchain_memento.concurrency.background import Background
from langchain_memento.errors import StorageError
from langchain_memento.index import base, vectors
from langchain_memento.index.base import Index, LocalIndex, SavedIndex
from langchain_memento.index.cache import IndexCache, Key, Slot
from langchain_memento.index.cases import CaseIndex
from langchain_memento.index.files import IndexFiles
from langchain_memento.index.notes import NoteIndex
from langchain_memento.index.pooled import PoolIndex, pool_state
from langchain_memento.index.postgres.base import PostgresIndex, erase_in_postgres
from langchain_memento.index.postgres.cases import PostgresCases
from langchain_memento.index.postgres.turns import PostgresTurns
from langchain_memento.index.turns import TurnIndex
from langchain_memento.language import Languages
from langchain_memento.results import Scope
from langchain_memento.store.head import Head, ask_head
from langchain_memento.store.rows import ViewState
from langchain_memento.store.store import Store

# A view's rated cases, by question. Ranking can use the neighbours without a lock.
Cases = CaseIndex | PostgresCases
Rows = TypeVar("Rows", bound=LocalIndex)
AnyIndex = TypeVar("AnyIndex", bound=Index)

_PAUSE_SECONDS = 600.0  # after a failure, or every read would start the work again
_SWEEP_SECONDS = 1.0  # so that erasures in a row share one look at the cached indexes
_SAVED: dict[str, type[SavedIndex]] = {kind.kind: kind for kind in (CaseIndex, TurnIndex)}
_ON_POSTGRES: dict[str, type[PostgresIndex]] = {
    kind.kind: kind for kind in (PostgresCases, PostgresTurns)
}


def remove_saved(store: Store, scopes: Set[Scope]) -> None:
    IndexFiles(store).remove(scopes)
    if store.on_postgres:
        erase_in_postgres(store, scopes)


def _is_large(index: LocalIndex) -> bool:
    return isinstance(index, SavedIndex) and index.count >= base.LARGE


def _states(head: Head) -> dict[Key, ViewState]:
    states: dict[Key, ViewState] = {}
    for scope, state in head.states.items():
        states |= {(scope, kind.kind): state for kind in (CaseIndex, TurnIndex, NoteIndex)}
        if scope.shared and head.team.settings.pool_ratings:
            states[scope, PoolIndex.kind] = pool_state(head.team, state)
    return states


class Indexes:
    """Gives each request its indexes.

    `seen` is the view's state when the request began. An index that already covers that state
    is used without asking the database. `erased` is called when any process has erased a view.
    """

    def __init__(
        self, store: Store, background: Background, erased: Callable[[], None], languages: Languages
    ) -> None:
        self._erased, self._languages = erased, languages
        self._erasure: str | None = None
        self._store, self._worker = store, Background(background)
        self.cache, self._files = IndexCache(store), IndexFiles(store)
        self._moves_to_postgres = store.on_postgres and not store.read_only
        self._paused_until: dict[Scope, float] = {}
        if not store.read_only:
            try:
                self._files.remove()  # a process may have been killed just after a removal
            except StorageError as error:
                background.report("removing old index files", error)

    def refresh(self, head: Head) -> None:
        """Brings the cached indexes of a request's views up to date, in one round trip."""
        if head.erasure != self._erasure:
            self._erasure = head.erasure
            self._erased()
            self._worker.submit_later("dropping erased indexes", self._sweep, _SWEEP_SECONDS)
        self.cache.refresh(_states(head))

    def _sweep(self) -> None:
        """Nobody may ever read an erased view again, so its indexes do not wait for that."""
        slots = self.cache.slots()
        with self._store.read() as snapshot:
            heads = {scope: ask_head(snapshot, scope) for scope in {slot.key[0] for slot in slots}}
        erased = set()
        for slot in slots:
            scope, head, index = slot.key[0], heads[slot.key[0]](), slot.index
            if index and index.epoch != _states(head).get(slot.key, head.states[scope]).epoch:
                erased.add(scope)
        self.cache.drop(erased.__contains__)

    def cases(
        self, scope: Scope, width: int, seen: ViewState | None = None
    ) -> AbstractContextManager[Cases]:
        return self.rows(scope, CaseIndex, width, seen)

    @contextmanager
    def rows(
        self, scope: Scope, kind: type[Rows], width: int, seen: ViewState | None = None
    ) -> Iterator[Rows]:
        """For cases and turns, PostgreSQL's own index may stand in for one of this `kind`."""
        with self._slot(scope, kind, width, seen) as slot:
            index = slot.index
            if isinstance(index, LocalIndex):
                if self._wants_care(index):
                    self._submit(scope, kind, width)
                yield cast(Rows, index)
                return
        assert isinstance(index, PostgresIndex)
        with index.searching() as reader:  # with no lock: the server takes many threads at once
            yield cast(Rows, reader)

    def _slot(
        self, scope: Scope, kind: type[LocalIndex], width: int, seen: ViewState | None
    ) -> AbstractContextManager[Slot]:
        def others() -> Iterator[Index]:
            if issubclass(kind, SavedIndex):
                if self._store.on_postgres:
                    yield _ON_POSTGRES[kind.kind](self._store, scope, width)
                elif saved := self._files.load(scope, kind, width):
                    yield saved
            yield kind(width)

        return self.cache.current((scope, kind.kind), seen, lambda: map(self._set_up, others()))

    def _set_up(self, index: AnyIndex) -> AnyIndex:
        index.languages = self._languages
        return index

    def _wants_care(self, index: LocalIndex) -> bool:
        moves = _is_large(index) and (self._moves_to_postgres or index.vectors.has_outgrown_cells)
        return moves or index.is_mostly_gaps or self._files.is_due(index)

    def _submit(self, scope: Scope, kind: type[LocalIndex], width: int, save: bool = False) -> None:
        def job() -> None:
            try:
                self._care(scope, kind, width, save)
            except Exception:
                self._paused_until[scope] = time.monotonic() + _PAUSE_SECONDS
                raise
            self._paused_until.pop(scope, None)

        if save or self._paused_until.get(scope, 0.0) <= time.monotonic():
            self._worker.submit("indexing", (scope, kind, save), job)

    def keep_up(self, scope: Scope, width: int) -> None:
        """Indexes a large batch of writes in the background, so that no read has to."""
        for kind in _SAVED.values():
            self._submit(scope, kind, width)

    def scrub(self, scope: Scope) -> bool:
        """Has the tenant's saved indexes that hold a removed record written again.

        A removal can reach copies in other views. Returns whether there were any such indexes.
        """
        with self._store.read() as snapshot:
            stale = snapshot.indexes_with_forgotten(scope.tenant)
            model = snapshot.setting("embedder")
        for view, family in stale:
            self._submit(view, _SAVED[family], model["width"], save=True)
        return bool(stale)

    def _care(self, scope: Scope, kind: type[LocalIndex], width: int, save: bool) -> None:
        with self._slot(scope, kind, width, None) as slot:
            index = slot.index
        if not isinstance(index, LocalIndex):
            return
        if _is_large(index) and self._moves_to_postgres:
            self._set_up(_ON_POSTGRES[kind.kind](self._store, scope, width)).build()
            with slot.lock:
                self.cache.put(slot, None)
            return
        if index.is_mostly_gaps:
            index = self._set_up(kind(width))
            index.catch_up(self._store, scope)
        outgrown = _is_large(index) and index.vectors.has_outgrown_cells
        cells = vectors.sort_into_cells(index.vectors.fractions.all) if outgrown else None
        with slot.lock:
            if cells:
                index.vectors.adopt(cells)
            if index is not slot.index:
                # What the slot held may have served later writes, or an erasure.
                if not index.catch_up(self._store, scope):
                    return
                self.cache.put(slot, index)
        if (save or outgrown or self._files.is_due(index)) and not self._store.read_only:
            self._files.save(slot)

    def erase(self, scopes: Set[Scope]) -> None:
        """Call it after the records have gone. When it returns, no index file has their text."""
        tenants = {scope.tenant for scope in scopes}
        self.cache.drop(lambda scope: scope in scopes or (scope.shared and scope.tenant in tenants))
        for tenant in tenants:
            if self.scrub(Scope(tenant)):
                self._worker.wait()
        remove_saved(self._store, scopes)  # and the files that could not be written again

    def wait(self) -> None:
        self._worker.wait()

    def close(self) -> None:
        self._worker.wait()
        for slot in self.cache.slots():
            if self._files.is_worth_saving(slot.index):
                self._worker.submit("indexing", slot.key, partial(self._files.save, slot))
        self._worker.finish()
        self.cache.drop()
