"""A pool of connections to PostgreSQL, and transactions on them. Its errors stop here."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from langchain_memento.concurrency import forks
from langchain_memento.errors import InvalidValueError, MissingExtraError, StorageError
from langchain_memento.store import database
from langchain_memento.store.database import BUSY_SECONDS, Lock
from langchain_memento.store.postgres import address, dialect, setup

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg_pool import ConnectionPool, PoolTimeout
except ImportError as error:
    raise MissingExtraError(
        'a postgresql:// location needs the "postgres" extra: pip install "psycopg[binary,pool]",'
        ' or pip install ".[postgres]" in a checkout of langchain-memento'
    ) from error

CONNECTIONS = 10
_WRITERS = 7  # who may all be waiting for one lock, and must leave connections for readers
_CONNECT_SECONDS = 10
_DOUBLINGS = frozenset(2**n for n in range(6, 18))
_DEFAULTS = {
    "connect_timeout": _CONNECT_SECONDS,
    "fallback_application_name": "langchain-memento",
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
}
_ADVICE = {
    "53100": "; free some space on the server and try again",
    "55P03": f"; another writer held it for {BUSY_SECONDS:.0f} seconds",
    "42501": "; grant the role that right",
}


class _Result:
    def __init__(self, cursor: psycopg.Cursor[Any]) -> None:
        self.rowcount = cursor.rowcount
        self._rows = list(map(dialect.read, cursor.fetchall())) if cursor.description else []

    @property
    def lastrowid(self) -> int | None:
        return self._rows[0][0] if self._rows else None

    def fetchone(self) -> Any:
        return next(iter(self._rows), None)

    def fetchall(self) -> list[Any]:
        return self._rows

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows)


class _Connection:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._cursor = connection.cursor(binary=True)

    def execute(self, statement: str, values: Sequence[Any] = (), /) -> _Result:
        result = _Result(self._cursor.execute(dialect.statement(statement), dialect.stored(values)))
        if statement.startswith("INSERT INTO records") and result.lastrowid in _DOUBLINGS:
            # Without statistics the planner picks indexes that make a first import quadratic, and
            # the server gathers them only after a commit.
            self._cursor.execute(b"ANALYZE (SKIP_LOCKED) records, events, ratings, links")
        return result


class Postgres(forks.Aware):
    """Settings and locks last for one transaction, so a pooler in front of the server is safe."""

    path: Path | None = None

    def __init__(self, location: str) -> None:
        url, self._schema = address.parse(location)
        self._name, self._closed = address.shown(location), False
        try:
            given: dict[str, Any] = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # its message quotes the URL
            raise InvalidValueError(
                "the PostgreSQL URL cannot be read; its form is postgresql://user:password@host/"
                "database, with any of @ / ? % in the password percent-encoded"
            ) from None
        if any("@" in str(given.get(part, ""))[1:] for part in ("host", "port", "dbname")):
            raise InvalidValueError("percent-encode any @ or / in the PostgreSQL URL's password")
        self._options: dict[str, Any] = {**_DEFAULTS, **given}
        # A prepared statement belongs to one server session, which a pooler swaps under us.
        self._options.update(autocommit=True, client_encoding="utf8", prepare_threshold=None)
        with self._translated(), psycopg.connect(**self._options) as connection:
            self._settings = setup.prepare(connection, self._schema, self._name)
            self.read_only = setup.is_read_only(connection, self._schema)
        self._inherited: list[object] = []
        self._pool, self._writers = self._new_pool(), threading.Semaphore(_WRITERS)
        super().__init__()

    def _new_pool(self) -> ConnectionPool:
        return ConnectionPool(
            kwargs=self._options,
            min_size=0,
            max_size=CONNECTIONS,
            open=False,
            num_workers=1,
            reconnect_timeout=_CONNECT_SECONDS / 2,
        )

    def in_child(self) -> None:
        self._inherited.append(self._pool)  # closing it would end the parent's sessions
        self._pool, self._writers = self._new_pool(), threading.Semaphore(_WRITERS)

    def reading(self) -> AbstractContextManager[_Connection]:
        begin = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {self._settings}"
        return self._transaction(begin)

    @contextmanager
    def writing(self, lock: Lock) -> Iterator[_Connection]:
        """Each statement sees all that was committed before it, so also before the lock was won."""
        locks = [
            f"pg_advisory_xact_lock_shared({self._key(lock[:depth])})"
            for depth in range(1, len(lock))
        ]
        locks.append(f"pg_advisory_xact_lock({self._key(lock)})")
        taken = "; ".join(f"SELECT {one}" for one in locks)
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._settings}; {taken}"
        with self._writers, self._transaction(begin) as connection:
            yield connection

    def _key(self, lock: Lock) -> int:
        named = repr([self._schema, *lock]).encode()
        return int.from_bytes(hashlib.blake2b(named, digest_size=7).digest())

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[_Connection]:
        if self._closed:
            raise database.closed()
        with self._translated():
            pool, connection = self._pool, self._begun(begin)
            try:
                yield _Connection(connection)
                connection.commit()
            finally:
                self._give_back(pool, connection)

    def _begun(self, begin: str) -> psycopg.Connection[Any]:
        """After a restart, the pool's connections are dead. Nothing is done yet, so try another."""
        self._pool.open()
        while True:
            connection = self._borrowed()
            try:
                connection.execute(begin.encode())
            except BaseException as error:
                lost = isinstance(error, psycopg.Error) and connection.closed
                self._give_back(self._pool, connection)
                if not lost:
                    raise
            else:
                return connection

    def _borrowed(self) -> psycopg.Connection[Any]:
        for _ in range(round(BUSY_SECONDS)):
            try:
                return self._pool.getconn(timeout=1)
            except PoolTimeout:
                # The pool would wait and not say why. This raises the cause, if it is the server.
                psycopg.connect(**self._options).close()
        raise StorageError(
            f"cannot use {self._name}: all {CONNECTIONS} connections were busy for a minute"
        )

    @staticmethod
    def _give_back(pool: ConnectionPool, connection: psycopg.Connection[Any]) -> None:
        if connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            try:
                connection.rollback()
            except psycopg.Error:  # the error that ended the transaction is on its way up
                connection.close()
        pool.putconn(connection)

    def purge(self) -> None:
        """The server's own vacuum and the turnover of its log do that."""

    def close(self) -> None:
        self._closed = True
        self._pool.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # The details of a server's error can quote a row.
            cause = error.diag.message_primary or " ".join(str(error).split())
            advice = _ADVICE.get(error.sqlstate or "", "")
            raise StorageError(f"cannot use {self._name}: {cause}{advice}") from error
