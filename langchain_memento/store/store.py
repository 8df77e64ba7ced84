"""The store's narrow interface: a snapshot to read, a transaction to write."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_memento.retention import Retention
from langchain_memento.store import retaining
from langchain_memento.store.rows import Read
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.store.sqlite import Database
from langchain_memento.store.transaction import Transaction

_READS_IN_A_BATCH = 256


class Store:
    def __init__(
        self, location: str | os.PathLike[str] | None, retention: Retention | None = None
    ) -> None:
        self.retention = retention or Retention()
        self._database = Database(location)
        self._reads: deque[Read] = deque()

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        with self._database.reading() as connection:
            yield Snapshot(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """The one way to write. Waiting READ events go first, which keeps the log in order."""
        reads: list[Read] = []
        try:
            with self._database.writing() as connection:
                reads = [self._reads.popleft() for _ in range(len(self._reads))]
                transaction = Transaction(connection, self.retention)
                transaction.log_reads(reads)
                yield transaction
                retaining.settle(transaction)
        except BaseException:
            self._reads.extendleft(reversed(reads))
            raise

    def note_read(self, read: Read) -> bool:
        """Queue a READ event without the write lock. Returns whether a flush is due."""
        self._reads.append(read)
        return len(self._reads) >= _READS_IN_A_BATCH

    def flush_reads(self) -> None:
        if self._reads:
            with self.write():
                pass

    def purge(self) -> None:
        self._database.purge()

    def close(self) -> None:
        try:
            self.flush_reads()
        finally:
            self._database.close()
