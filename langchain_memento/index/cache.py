"""Keeps one index for each view and kind, caught up with the store and bounded in bytes."""

import heapq
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import ClassVar, TypeVar

from langchain_memento.checks import now
from langchain_memento.records import Scope
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.store.store import Store

CACHE_BYTES = 512 * 1024 * 1024
_BYTES_AN_INDEX = 8192
_BYTES_A_ROW = 2048


class ViewIndex(ABC):
    """A view's records of one family of kinds, as of `revision`."""

    kind: ClassVar[str]

    def __init__(self, width: int, epoch: int) -> None:
        self.width, self.epoch = width, epoch
        self.revision = 0
        self.rows: dict[int, Row] = {}
        self.bytes = _BYTES_AN_INDEX
        self._removed = 0
        self._expiries: list[tuple[int, int]] = []

    @abstractmethod
    def _add(self, row: Row) -> None: ...

    @abstractmethod
    def _remove(self, row: Row) -> None: ...

    @property
    def is_mostly_gaps(self) -> bool:
        return self._removed > max(len(self.rows), 1000)

    def catch_up(self, snapshot: Snapshot, scope: Scope, revision: int) -> None:
        if revision != self.revision:
            for pk in snapshot.removed(scope, self.kind, self.revision) if self.rows else ():
                self._drop(pk)
            for row in snapshot.changed(scope, self.kind, self.revision):
                self._drop(row.pk)
                self._add(row)
                self.rows[row.pk] = replace(row, vectors={})
                self.bytes += _BYTES_A_ROW + 4 * len(str((row.body, row.metadata, row.rating)))
                self.bytes += sum(matrix.nbytes for matrix in row.vectors.values())
                if row.expires is not None:
                    heapq.heappush(self._expiries, (row.expires, row.pk))
            self.revision = revision
        while self._expiries and self._expiries[0][0] <= now():
            expires, pk = heapq.heappop(self._expiries)
            if pk in self.rows and self.rows[pk].expires == expires:  # and not put off since
                self._drop(pk)

    def _drop(self, pk: int) -> None:
        if row := self.rows.pop(pk, None):
            self._remove(row)
            self._removed += 1


Index = TypeVar("Index", bound=ViewIndex)


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: ViewIndex | None = None
    bytes: int = 0


class IndexCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._slots: OrderedDict[tuple[Scope, str], _Slot] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    @contextmanager
    def current(self, scope: Scope, kind: type[Index], width: int) -> Iterator[Index]:
        """The index with every committed write in it, for this thread alone."""
        key = (scope, kind.kind)
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with slot.lock:
            index, slot.index = slot.index, None  # one that fails halfway is not kept
            with self._store.read() as snapshot:
                state = snapshot.state(scope)
                if (
                    not isinstance(index, kind)
                    or index.epoch != state.epoch
                    or index.revision < state.pruned
                    or index.is_mostly_gaps
                ):
                    index = kind(width, state.epoch)
                index.catch_up(snapshot, scope, state.revision)
            slot.index = index
            self._account(key, slot, index.bytes)
            yield index

    def _account(self, key: tuple[Scope, str], slot: _Slot, size: int) -> None:
        with self._lock:
            if self._slots.get(key) is slot:
                self._bytes += size - slot.bytes
                slot.bytes = size
            # One request uses five indexes; dropping any of them would rebuild it every time.
            while self._bytes > CACHE_BYTES and len(self._slots) > 5:
                self._bytes -= self._slots.popitem(last=False)[1].bytes

    def drop(self, tenant: str | None = None) -> None:
        """Let go of a tenant's indexes, or of all."""
        with self._lock:
            for key in [key for key in self._slots if tenant in (None, key[0].tenant)]:
                self._bytes -= self._slots.pop(key).bytes
