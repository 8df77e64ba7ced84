"""A real PostgreSQL server with pgvector, of the tests' own, on a loopback port."""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

PASSWORD = "hunter2-secret"
INSTALLED = Path(__file__).parents[1] / ".venv/postgres/bin"
# Nothing here cuts the machine's power, so a write that reached the kernel is safe.
SETTINGS = "-c fsync=off -c autovacuum=off -c unix_socket_directories= -c max_connections=200"


class Server:
    def __init__(self, programs, folder):
        self._programs, self.folder = programs, folder
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://memento:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def create(self):
        (self.folder / "password").write_text(PASSWORD)
        self._run(
            *("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", "--wal-segsize=1"),
            *("--username=memento", "--pwfile=password", "--auth=password"),
            "--set=scram_iterations=1",
        )

    def _run(self, program, *arguments, before=()):
        subprocess.run(
            [*before, self._programs / program, "-D", "data", *arguments],
            cwd=self.folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self, file_kilobytes="unlimited"):
        """With `file_kilobytes`, a write that takes a file past that size fails."""
        limit = ("bash", "-c", f'ulimit -f {file_kilobytes}; exec "$@"', "-")
        options = f"-h 127.0.0.1 -p {self.port} {SETTINGS}"
        self._run("pg_ctl", "start", "--wait", "-l", os.devnull, "-o", options, before=limit)

    def follow(self, primary):
        """Starts as a streaming replica."""
        self._run("pg_basebackup", "-d", primary.url, "-R", "--checkpoint=fast", "--no-sync")
        self.start()

    def crash(self):
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def sql(self, statement, database="postgres"):
        with psycopg.connect(self.url, dbname=database, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_url(self):
        return f"{self.url}?schema=test_{uuid.uuid4().hex}"


def _programs():
    """From `POSTGRES_BIN`, or else from where `make postgres` puts them."""
    if "POSTGRES_BIN" not in os.environ and not INSTALLED.exists():
        pytest.skip("no PostgreSQL: run `make postgres`, or set POSTGRES_BIN")
    return Path(os.environ.get("POSTGRES_BIN", INSTALLED)).absolute()


@functools.cache
def _blank():
    """A folder with a new server's files. Copying them is far quicker than making them."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    Server(_programs(), folder).create()
    return folder


@contextmanager
def running(primary=None):
    """Yields a new server, or a replica of the `primary`."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(_programs(), Path(folder))
        if primary:
            server.follow(primary)
        else:
            subprocess.run(["cp", "-Rp", _blank() / "data", folder], check=True)
            server.start()
        try:
            yield server
        finally:
            server.crash()


@contextmanager
def pooler(server, *more):
    """Yields the port of a PgBouncer that pools by transaction, and has `more` settings."""
    program = os.environ.get("PGBOUNCER") or shutil.which("pgbouncer")
    if program is None:
        pytest.skip("no PgBouncer: install it, or set PGBOUNCER")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = f"""
[databases]
postgres = host=127.0.0.1 port={server.port} user=memento password={PASSWORD}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)
        file = Path(folder) / "pgbouncer.ini"
        file.write_text(settings + "\n".join(more))
        command = [program, file]
        with subprocess.Popen(command, user=user, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("process up" in line for line in process.stderr)
                threading.Thread(target=process.stderr.read, daemon=True).start()
                yield port
            finally:
                process.kill()
