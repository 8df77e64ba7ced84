import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from langchain_memento import Memento, MementoError
from langchain_memento.store import schema, sqlite


def run(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("content", [b"x", b"input,output\n" * 100, None])
def test_a_foreign_file_is_refused_untouched(tmp_path, content):
    path = tmp_path / "theirs.db"
    if content:
        path.write_bytes(content)
    else:
        run(path, "CREATE TABLE records (x)")
    before = path.read_bytes()
    with pytest.raises(MementoError, match="not a Memento database"):
        Memento(path)
    assert path.read_bytes() == before


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(MementoError, match="must be a file"):
        Memento(tmp_path)


def test_a_newer_format_is_refused(memory, path):
    run(path, "PRAGMA user_version = 99")
    with pytest.raises(MementoError, match=r"newer release.*upgrade"):
        Memento(path)


def test_a_backup_that_is_restored_under_a_running_process_is_what_it_recalls(memory, path, toy):
    case = memory.add_case("opening hours", "nine to five")
    with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(":memory:")) as backup:
        live.backup(backup)
        memory.feedback(case, 0, correction="ten to six")
        assert memory.suggest("opening hours").answer == "ten to six"
        backup.backup(live)
    with Memento(path, embeddings=toy) as other:
        other.add_turn("the revision is as high as before")
    assert memory.suggest("opening hours").answer == "nine to five"


@pytest.mark.parametrize("location", [r"\\host\share\m.db", PureWindowsPath("//host/share/m.db")])
def test_a_network_share_is_refused_with_the_reason(tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MementoError, match="not safe on a network share; use a local drive"):
        Memento(location)
    assert list(tmp_path.iterdir()) == []


def test_a_migration_applies_whole_or_not_at_all(memory, path, toy, monkeypatch):
    memory.add_turn("kept")
    memory.close()
    current = list(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", [*current, "CREATE TABLE later (x); NONSENSE"])
    with pytest.raises(MementoError):
        Memento(path, embeddings=toy)
    monkeypatch.setattr(schema, "MIGRATIONS", [*current, "CREATE TABLE later (x)"])
    with Memento(path, embeddings=toy) as upgraded:
        assert [turn.text for turn in upgraded.records()] == ["kept"]
    assert run(path, "PRAGMA user_version") == [(len(current) + 1,)]


def test_a_full_disk_loses_nothing(memory):
    memory.add_turn("kept")
    writer = memory._engine.store.database._writer
    writer.execute("PRAGMA max_page_count = 1")
    batch = [{"text": f"turn {n}"} for n in range(200)]
    with pytest.raises(MementoError, match="disk is full; free some space") as raised:
        memory.add_turns(batch)
    assert isinstance(raised.value, OSError)
    assert [found.record.text for found in memory.recall_turns("turn")] == ["kept"]
    writer.execute("PRAGMA max_page_count = 100000")
    assert len(memory.add_turns(batch)) == 200


def test_a_read_does_not_wait_for_a_writer(memory, path):
    memory.add_case("opening hours", "nine to five")
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "nine to five" in memory.context("opening hours").text


def test_an_erasure_that_a_reader_blocks_keeps_the_token_to_try_again(memory, path, monkeypatch):
    monkeypatch.setattr(sqlite, "_PURGE_SECONDS", 0.05)
    monkeypatch.setattr(sqlite, "_CHECKPOINT_SECONDS", 0.01)
    ana, tokens = memory.for_user("ana"), memory.team.tokens
    token = tokens.create("user", user="ana", name="her secret laptop")[1]
    ana.add_turn("secret")
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM records").fetchall()
        with pytest.raises(MementoError, match="call erase again"):
            ana.erase()
    assert tokens.find(token)
    ana.erase()
    assert tokens.find(token) is None
    assert not any(b"secret" in file.read_bytes() for file in path.parent.iterdir())


def test_erase_waits_for_the_checkpoint_of_another_connection(memory, path):
    def checkpoint():
        with closing(sqlite3.connect(path, timeout=60)) as other:
            while other.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0]:
                pass

    def purge_when_it_is_under_way():
        with closing(sqlite3.connect(path)) as other:
            while not other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()[0]:
                time.sleep(0.001)
        threading.Timer(0.2, writer.rollback).start()
        memory._engine.store.database.purge()

    memory.add_turn("hello")
    with closing(sqlite3.connect(path, check_same_thread=False)) as writer:
        writer.execute("BEGIN IMMEDIATE")  # which keeps the other checkpoint under way
        (thread := threading.Thread(target=checkpoint)).start()
        purge_when_it_is_under_way()
        thread.join()
    assert Path(f"{path}-wal").stat().st_size == 0


@pytest.mark.parametrize(
    "location",
    [
        "host=db dbname=x password=hunter2",
        "user = me dbname = hunter2",
        "Server=db;Uid=me;Pwd=hunter2",
        "me:hunter2@db/x",
        Path("postgresql://me:hunter2@db/x"),
    ],
)
@pytest.mark.parametrize("opening", [Memento, Memento.reembed])
def test_a_connection_string_is_not_taken_for_a_file(tmp_path, monkeypatch, location, opening):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MementoError, match="connection string") as raised:
        opening(location)
    assert "hunter2" not in str(raised.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["user=ana/day=3/m.db", "me@home 50%?#.db", "12:30.db"])
def test_an_odd_file_name_is_still_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Memento(name).close()
    assert (tmp_path / name).stat().st_size


READ_ONLY = """
import sys
from langchain_memento import Memento, MementoError
from langchain_memento.store import schema
from tests.toy import ToyEmbeddings
schema.MIGRATIONS += sys.argv[2:]
with Memento(sys.argv[1], embeddings=ToyEmbeddings()) as memory:
    for question in sys.stdin:
        print(memory.suggest(question).answer, flush=True)
    try:
        memory.add_turn("hello")
    except MementoError as error:
        print(error)
    with memory._engine.store.read() as snapshot:
        print(snapshot.value("PRAGMA user_version"))
"""


def reader(path, *migrations):
    """Another process. It drops root's right to write to any file, so that file modes count."""
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*plain, sys.executable, "-c", READ_ONLY, path, *migrations]
    return subprocess.Popen(command, text=True, **pipes)


@pytest.mark.parametrize(
    ("folder_mode", "migrations"), [(0o555, []), (0o755, []), (0o555, ["CREATE TABLE later (x)"])]
)
def test_a_read_only_file_recalls_and_refuses_writes(memory, path, folder_mode, migrations):
    memory.add_case("opening hours", "nine to five")
    memory.close()
    before = path.read_bytes()
    path.chmod(0o444)
    path.parent.chmod(folder_mode)
    printed, errors = reader(path, *migrations).communicate("opening hours\n")
    assert errors == ""
    answer, refusal, version = printed.splitlines()
    assert (answer, int(version)) == ("nine to five", len(schema.MIGRATIONS) + len(migrations))
    assert "is read-only; copy it" in refusal
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_read_only_reader_sees_what_the_files_owner_writes(memory, path, toy):
    memory.add_case("opening hours", "nine to five")
    memory.close()
    path.chmod(0o444)
    with reader(path) as other:
        print("opening hours", file=other.stdin, flush=True)
        assert other.stdout.readline() == "nine to five\n"
        path.chmod(0o644)
        with Memento(path, embeddings=toy) as owner:
            owner.add_case("wire fee", "$5")
            assert other.communicate("wire fee\n")[0].startswith("$5\n")


def test_closing_during_a_read_lets_the_file_go(memory, path):
    memory.add_turn("hello")
    reading = threading.Event()

    def read():
        with memory._engine.store.read() as snapshot:
            snapshot.scopes()
            reading.set()
            time.sleep(0.2)

    thread = threading.Thread(target=read)
    thread.start()
    reading.wait()
    memory.close()
    # SQLite removes the write-ahead log when the last connection closes.
    assert list(path.parent.iterdir()) == [path]
    thread.join()


def test_a_commit_asks_macos_to_flush_the_drive(memory):
    assert memory._engine.store.database._writer.execute("PRAGMA fullfsync").fetchone() == (1,)
