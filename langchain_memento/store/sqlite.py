"""Connections and transactions. SQLite's errors stop here."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langchain_memento.concurrency import forks
from langchain_memento.errors import InvalidTypeError, InvalidValueError, StorageError
from langchain_memento.store import database, schema
from langchain_memento.store.database import BUSY_SECONDS, Location, Lock

_PURGE_SECONDS = 5.0
_WRITING = ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON", "cache_size = -16384")


class SQLite(forks.Aware):
    """One connection that writes, and a pool that reads without waiting for it."""

    def __init__(self, location: Location | None) -> None:
        self.path = _path(location)
        self._name = str(self.path or "the in-memory database")
        self._write_lock = threading.RLock()
        self._idle: list[sqlite3.Connection] = []
        self._readers, self._gate = list[object](), threading.Lock()
        self._opened: sqlite3.Connection | None = None
        self._closed = False
        with self._translated():
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._prepare()
            except BaseException:
                self._disconnect()
                raise
        super().__init__()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self.path or ":memory:", BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    @property
    def _writer(self) -> sqlite3.Connection:
        self._require_open()
        if self._opened is None:
            with self._translated():
                connection = self._connect()
                for pragma in _WRITING:
                    connection.execute(f"PRAGMA {pragma}")
            self._opened = connection
        return self._opened

    def _prepare(self) -> None:
        # SQLite takes a file of one byte for an empty database, and would overwrite it.
        if self.path and self.path.is_file() and self.path.stat().st_size == 1:
            raise self._not_ours()
        version = schema.format_of(self._writer, self._name)
        self._enter_wal()
        if version < len(schema.MIGRATIONS):
            with self.writing() as connection:
                schema.migrate(connection, self._name)

    def _enter_wal(self) -> None:
        # The switch ignores the busy timeout, so processes that create one file together retry.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._writer.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        if self.path is None:
            with self._write_lock, self._transaction(self._writer, "BEGIN"):
                yield self._writer
            return
        self._require_open()
        with self._gate, self._translated():
            connection = self._idle.pop() if self._idle else self._connect()
            self._readers.append(connection)
        try:
            with self._transaction(connection, "BEGIN"):
                yield connection
        finally:
            self._idle.append(connection)
            self._readers.remove(connection)

    @contextmanager
    def writing(self, lock: Lock = ()) -> Iterator[sqlite3.Connection]:
        """SQLite has one writer at a time, whatever the `lock`."""
        with self._write_lock, self._transaction(self._writer, "BEGIN IMMEDIATE"):
            yield self._writer

    @contextmanager
    def _transaction(self, connection: sqlite3.Connection, begin: str) -> Iterator[None]:
        self._require_open()
        with self._translated(), connection:
            connection.execute(begin)
            yield

    def purge(self) -> None:
        """Empty the write-ahead log, which still holds deleted text."""
        with self._write_lock, self._translated():
            self._writer.execute(f"PRAGMA busy_timeout = {_PURGE_SECONDS * 1000:.0f}")
            try:
                blocked = self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                self._writer.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}")
        if blocked:
            raise StorageError(
                f"the records are erased, but an open reader keeps their text in the write-ahead"
                f" log of {self._name}; call erase again when it has finished"
            )

    def close(self) -> None:
        with self._write_lock, self._gate, self._translated():
            self._closed = True
            self._disconnect()

    def _disconnect(self) -> None:
        while self._idle:
            self._idle.pop().close()
        if self._opened:
            self._opened.close()
        self._opened = None

    def before_fork(self) -> None:
        """A child would believe that it held the parent's file locks, so both connect afresh."""
        self._write_lock.acquire()
        self._gate.acquire()
        deadline = time.monotonic() + BUSY_SECONDS
        while self._readers and time.monotonic() < deadline:
            time.sleep(0.001)
        # An embedding model may fork inside a write. Such a child never uses the database.
        if self.path and not (self._opened and self._opened.in_transaction):
            self._disconnect()

    def in_parent(self) -> None:
        self._gate.release()
        self._write_lock.release()

    in_child = in_parent

    def _require_open(self) -> None:
        if self._closed:
            raise database.closed()

    def _not_ours(self) -> InvalidValueError:
        return InvalidValueError(f"{self._name} is not a Memento database; choose another path")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._not_ours() from error
            advice = {
                sqlite3.SQLITE_FULL: "; free some space and try again",
                sqlite3.SQLITE_IOERR: "; the disk may be full or failing",
                sqlite3.SQLITE_BUSY: f"; another writer held it for {BUSY_SECONDS:.0f} seconds",
                sqlite3.SQLITE_CORRUPT: "; restore it from a backup",
                sqlite3.SQLITE_CANTOPEN: "; it must be a file in a folder that you can write to",
            }.get(code, "")
            raise StorageError(f"cannot use {self._name}: {error}{advice}") from error


def _path(location: object) -> Path | None:
    if location is None or location == ":memory:":
        return None
    if not isinstance(location, str | os.PathLike):
        raise InvalidTypeError(f"location must be a path or a URL, got {type(location).__name__}")
    path = os.fsdecode(location)
    if "://" in path:  # not echoed: a URL may hold a password
        raise InvalidValueError("location is a URL, but only one that starts postgresql:// will do")
    if not path.strip() or "\0" in path:
        raise InvalidValueError("location is not a path; leave it out to keep nothing on disk")
    return Path(os.path.expanduser(path)).absolute()
