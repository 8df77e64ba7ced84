"""Keeps one index for each view and kind, caught up with the store and bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from langchain_memento.concurrency import forks
from langchain_memento.index.base import Index, LocalIndex
from langchain_memento.results import Scope
from langchain_memento.store.rows import ViewState
from langchain_memento.store.store import Store

CACHE_BYTES = 512 * 1024 * 1024
_BYTES_AN_INDEX = 16384
_GROWTH = 1.02
_MOST_SHARE = 4  # one index counts for at most a quarter, or it would push out all the others

Key = tuple[Scope, str]


@dataclass
class Slot:
    """`index` belongs to whoever holds `lock`. It is weighed again when it has `grown`."""

    key: Key
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: Index | None = None
    bytes: int = 0
    grown: float = 0


class IndexCache(forks.Aware):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._slots: OrderedDict[Key, Slot] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    @contextmanager
    def current(
        self, key: Key, seen: ViewState | None, others: Callable[[], Iterator[Index]]
    ) -> Iterator[Slot]:
        """The slot, locked, with an index that has every write up to `seen`, or else up to now.

        Its own index is tried first, and then the `others`.
        """
        with self._lock:
            slot = self._slots.get(key) or self._slots.setdefault(key, Slot(key))
            self._slots.move_to_end(key)
        with slot.lock:
            if not (slot.index and seen and slot.index.covers(seen)):
                index, slot.index = slot.index, None  # one that fails halfway is not kept
                if index is None or not index.catch_up(self._store, key[0]):
                    self.put(slot, next(o for o in others() if o.catch_up(self._store, key[0])))
                elif isinstance(index, LocalIndex) and index.count + index.gaps > slot.grown:
                    self.put(slot, index)
                else:
                    slot.index = index
            yield slot

    def put(self, slot: Slot, index: Index | None) -> None:
        """With the slot's lock held."""
        slot.index, size = index, _BYTES_AN_INDEX
        if isinstance(index, LocalIndex):
            size = min(size + index.bytes, CACHE_BYTES // _MOST_SHARE)
            slot.grown = (index.count + index.gaps) * _GROWTH
        with self._lock:
            if self._slots.get(slot.key) is slot:
                self._bytes += size - slot.bytes
                slot.bytes = size
            # One request uses five indexes; dropping any of them would rebuild it every time.
            while self._bytes > CACHE_BYTES and len(self._slots) > 5:
                self._bytes -= self._slots.popitem(last=False)[1].bytes

    def slots(self) -> list[Slot]:
        with self._lock:
            return list(self._slots.values())

    def drop(self, wanted: Callable[[Scope], bool] = lambda _: True) -> None:
        with self._lock:
            for key in [key for key in self._slots if wanted(key[0])]:
                self._bytes -= self._slots.pop(key).bytes

    def in_child(self) -> None:
        self._lock = threading.Lock()
        busy = {slot.key[0] for slot in self._slots.values() if slot.lock.locked()}
        self.drop(busy.__contains__)
