"""Connections and transactions. SQLite's errors stop here."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langchain_memento.errors import InvalidTypeError, InvalidValueError, StorageError
from langchain_memento.store import schema

BUSY_SECONDS = 60.0
_PURGE_SECONDS = 5.0


class Database:
    """One connection that writes, and a pool that reads without waiting for it."""

    def __init__(self, location: str | os.PathLike[str] | None) -> None:
        self._path = _path(location)
        self._name = str(self._path or "the in-memory database")
        self._write_lock = threading.RLock()
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        with self._translated():
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = self._connect()
            try:
                self._prepare()
            except BaseException:
                self._writer.close()
                raise

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._path or ":memory:", BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _prepare(self) -> None:
        # SQLite takes a file of one byte for an empty database, and would overwrite it.
        if self._path and self._path.stat().st_size == 1:
            raise self._not_ours()
        version = schema.format_of(self._writer, self._name)
        self._enter_wal()
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            self._writer.execute(f"PRAGMA {pragma}")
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
        """A consistent snapshot."""
        if self._path is None:
            with self._write_lock, self._transaction(self._writer, "BEGIN"):
                yield self._writer
            return
        self._require_open()
        try:
            connection = self._idle.pop()
        except IndexError:
            with self._translated():
                connection = self._connect()
        try:
            with self._transaction(connection, "BEGIN"):
                yield connection
        finally:
            self._idle.append(connection)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of it is on disk when the block ends, or none of it is."""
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
        with self._write_lock, self._translated():
            self._closed = True
            while self._idle:
                self._idle.pop().close()
            self._writer.close()

    def _require_open(self) -> None:
        if self._closed:
            raise InvalidValueError("this memory is closed; open it again with Memento(...)")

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
        raise InvalidTypeError(f"location must be a path, got {type(location).__name__}")
    path = os.fsdecode(location)
    if "://" in path:  # not echoed: a URL may hold a password
        raise InvalidValueError("location is a URL, but only the path of a SQLite file will do")
    if not path.strip() or "\0" in path:
        raise InvalidValueError("location is not a path; leave it out to keep nothing on disk")
    return Path(os.path.expanduser(path)).absolute()
