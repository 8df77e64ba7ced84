import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from langchain_memento import LocalEmbeddings, Memento
from langchain_memento.index import base, files, vectors
from langchain_memento.index.vectors import VectorIndex
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.writing import writer

COUNT = 120


@pytest.fixture(autouse=True)
def _large_is_small(monkeypatch):
    monkeypatch.setattr(base, "LARGE", 100)
    monkeypatch.setattr(writer, "_MANY", 50)
    monkeypatch.setattr(files, "_WORTH_SAVING", 10)


@pytest.fixture
def filled(path, toy):
    with Memento(path, embeddings=toy) as memory:
        memory.add_cases(
            {
                "input": f"ask w{n} t{n % 9}",
                "output": f"said{n}x",
                "id": f"c{n}",
                "metadata": {"n": n},
            }
            for n in range(COUNT)
        )
        memory.add_turns({"text": f"note w{n} t{n % 9}", "id": f"t{n}"} for n in range(COUNT))
        memory.feedback("c3", 0, correction="better")
        assert memory.stats().background_error is None
    return path


@pytest.fixture
def loaded(monkeypatch):
    """The ids of the records that indexes took from the database."""
    ids, real = [], Snapshot.changed

    def changed(*arguments):
        for row in real(*arguments):
            ids.append(row.id)
            yield row

    monkeypatch.setattr(Snapshot, "changed", changed)
    return ids


def saved(path):
    return sorted(path.with_name(f"{path.name}-indexes").glob("*"))


def recalls(path, toy):
    with Memento(path, embeddings=toy) as memory:
        found = [
            *memory.recall_cases("ask w3 t3", min_confidence=0),
            *memory.recall_cases("ask w3 t3", min_confidence=0, filter={"n": 77}),
            *memory.recall_turns("w5 t5"),
        ]
    return [(one.record.id, one.answer, round(one.score, 3)) for one in found]


def test_opening_takes_only_the_writes_since_the_index_file(filled, toy, loaded, monkeypatch):
    with Memento(filled, embeddings=toy) as memory:
        memory.add_turn("note w5 t5 again", id="late")
    with monkeypatch.context() as patch:
        patch.setattr(vectors, "sort_into_cells", lambda _: loaded.append("trained"))
        from_snapshots = recalls(filled, toy)
    assert set(loaded) - {"c3"} == {"late"}
    assert from_snapshots[0][:2] == ("c3", "better")
    shutil.rmtree(saved(filled)[0].parent)
    assert recalls(filled, toy) == from_snapshots


@pytest.mark.parametrize("damage", ["flipped", "cut", "empty", "swapped"])
def test_a_damaged_index_file_is_rebuilt(filled, toy, loaded, damage):
    expected, files = recalls(filled, toy), saved(filled)
    contents = [file.read_bytes() for file in files]
    for file, own, other in zip(files, contents, contents[::-1], strict=True):
        half = len(own) // 2
        # More bytes than a member's header has, since nothing reads some of a header's fields.
        flipped = own[:half] + bytes(byte ^ 1 for byte in own[half:][:200]) + own[half + 200 :]
        file.write_bytes({"flipped": flipped, "cut": own[:half], "empty": b""}.get(damage, other))
    assert recalls(filled, toy) == expected
    assert len(set(loaded)) == 2 * COUNT
    loaded.clear()
    assert (recalls(filled, toy), loaded, len(saved(filled))) == (expected, [], 2)


def test_a_database_restored_from_a_backup_ignores_later_index_files(filled, toy, tmp_path):
    with closing(sqlite3.connect(filled)) as db:
        db.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    for word in ("lost", "kept"):
        shutil.copy(tmp_path / "backup.db", filled)
        with Memento(filled, embeddings=toy) as memory:
            memory.add_turns({"text": f"{word} {n}", "session_id": str(n)} for n in range(20))
            assert memory.recall_turns(f"{word} 7")[0].record.text == f"{word} 7"


def test_no_index_file_keeps_what_was_forgotten_or_erased(filled, toy):
    def held(text):
        return any(text in file.read_bytes() for file in saved(filled))

    assert all(map(held, (b"said17x", b"ask w17 ")))
    with Memento(filled, embeddings=toy) as memory:
        memory.forget("c17")
    assert (held(b"said17x"), held(b"ask w17 "), held(b"said18x")) == (False, False, True)
    with Memento(filled, embeddings=toy) as memory:
        memory.add_case("ask again", "said17x")
        assert memory.suggest("ask again", min_confidence=0).answer == "said17x"
        memory.erase()
        assert saved(filled) == []
    assert saved(filled) == []


def test_erasing_reaches_a_published_case_in_another_users_index_file(filled, toy):
    with Memento(filled, embeddings=toy) as memory:
        ana = memory.for_user("ana")
        memory.feedback(ana.publish(ana.add_case("her question", "goldfish")), 1)
        memory.forget("c1")  # which has the snapshot written again
    assert any(b"goldfish" in file.read_bytes() for file in saved(filled))
    with Memento(filled, embeddings=toy) as memory:
        memory.for_user("ana").erase()
    assert not any(b"goldfish" in file.read_bytes() for file in saved(filled))


KILLED = """
import os, sys
from langchain_memento import Memento
from langchain_memento.index.indexes import Indexes
from tests.toy import ToyEmbeddings
Indexes.erase = Indexes.scrub = lambda *_: os._exit(0)  # just after the commit
memory = Memento(sys.argv[1], embeddings=ToyEmbeddings())
eval(sys.argv[2])
sys.exit(1)
"""


@pytest.fixture
def published(filled, toy):
    with Memento(filled, embeddings=toy) as memory:
        ana = memory.for_user("ana")
        ana.publish(ana.add_case("her question", "goldfish", id="hers"))
        memory.shared.add_cases({"input": f"faq {n}", "output": f"a{n}"} for n in range(COUNT))
    assert any(b"goldfish" in file.read_bytes() for file in saved(filled))
    return filled


@pytest.mark.parametrize(
    ("removal", "text"),
    [
        ("memory.for_user('ana').erase()", b"goldfish"),
        ("memory.for_user('ana').forget('hers')", b"goldfish"),
        ("memory.erase()", b"said17x"),
    ],
)
def test_reopening_finishes_a_removal_that_was_killed(published, toy, removal, text):
    subprocess.run([sys.executable, "-c", KILLED, published, removal], check=True)
    with Memento(published, embeddings=toy) as memory:
        assert not any(text in file.read_bytes() for file in saved(published))
        assert memory.suggest("faq 7", min_confidence=0).answer == "a7"


def test_no_index_file_has_a_published_case_once_erase_returns(published, toy):
    with Memento(published, embeddings=toy) as memory:
        memory._engine.indexes._worker.submit("other work", None, lambda: time.sleep(0.5))
        memory.for_user("ana").erase()
        assert not any(b"goldfish" in file.read_bytes() for file in saved(published))


def test_re_embedding_leaves_no_index_file_behind(filled, toy):
    Memento.reembed(filled, toy)
    assert saved(filled) == []


def test_a_index_file_that_cannot_be_written_is_reported_and_recall_goes_on(filled, toy):
    expected, folder = recalls(filled, toy), saved(filled)[0].parent
    shutil.rmtree(folder)
    folder.write_text("in the way")
    assert recalls(filled, toy) == expected
    with Memento(filled, embeddings=toy) as memory:
        memory.recall_turns("note")
        memory._engine.indexes.wait()
        assert "indexing failed" in memory.stats().background_error


def test_cells_find_the_real_models_nearest_and_all_that_a_filter_allows(monkeypatch):
    things, verbs, times = map(
        str.split,
        [
            "card loan parcel flight password invoice ticket phone order account",
            "cancel track renew change find pay block print share delete",
            "today tomorrow abroad online again urgently twice quickly later safely",
        ],
    )
    texts = [f"How do I {v} my {t} {w}?" for t in things for v in verbs for w in times]
    stored = np.array(LocalEmbeddings().embed_documents(texts), np.float32)
    queries = np.array(LocalEmbeddings().embed_documents([f"{t} trouble" for t in things]), "f")
    monkeypatch.setattr(vectors, "_PROBES", 16)
    index = VectorIndex(stored.shape[1])
    index.add(stored[:800])
    index.adopt(vectors.sort_into_cells(index.fractions.all))
    index.add(stored[800:])
    allowed = np.isin(np.arange(len(stored)), [3, 500, 999])
    shared = [len({*index.search(q, 10)} & {*np.argsort(-stored @ q)[:10]}) for q in queries]
    assert sum(shared) >= 95
    assert all({*index.search(query, 10, allowed)} == {3, 500, 999} for query in queries)


@pytest.mark.parametrize("call", ["record", "feedback", "context", "lookup", "forget"])
@pytest.mark.usefixtures("unfitted")
def test_a_request_does_no_more_in_the_database_when_the_view_is_large(toy, monkeypatch, call):
    def steps(size):
        with Memento(embeddings=toy) as memory:
            # At both sizes, more turns bear on the question than a context reads.
            memory.add_turns({"text": f"w{n % 10} x{n}", "session_id": "old"} for n in range(size))
            memory.add_cases({"input": f"w{n}", "output": "a", "id": str(n)} for n in range(size))
            memory.context("w1")
            memory._engine.store.flush_reads()
            taken = []
            memory._engine.store.database._writer.set_progress_handler(lambda: taken.append(1), 10)
            arguments = {"record": ("q", "a"), "feedback": ("1", 1)}.get(call, ("1",))
            getattr(memory, call)(*arguments)
            memory.context("w1")
            return len(taken)

    monkeypatch.setattr(base, "LARGE", 10**6)
    assert steps(1000) < 1.3 * steps(200)
