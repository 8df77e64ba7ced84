import sqlite3
from contextlib import closing

import pytest

from langchain_memento import Memento, MementoError
from langchain_memento.store import schema, sqlite

pytestmark = pytest.mark.stores("sqlite")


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
    writer = memory._engine.store._database._writer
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


def test_erase_says_when_a_reader_blocks_the_purge(memory, path, monkeypatch):
    monkeypatch.setattr(sqlite, "_PURGE_SECONDS", 0.05)
    memory.add_turn("secret")
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM records").fetchall()
        with pytest.raises(MementoError, match="call erase again"):
            memory.erase()
    memory.erase()
    assert not any(b"secret" in file.read_bytes() for file in path.parent.iterdir())
