"""Memento and the floor, behind the interface that every system is measured through."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

import faiss
import numpy as np
from langchain_core.embeddings import Embeddings

from benchmarks.data import Example
from benchmarks.speed.corpus import Batch
from langchain_memento import Memento

WIDTH = 384
K = 5
_TURNS_A_SESSION = 20


class System(ABC):
    """Making one opens what its folder holds."""

    @abstractmethod
    def __init__(self, folder: Path, embeddings: Embeddings) -> None: ...

    @abstractmethod
    def fill(self, batches: Iterable[Batch]) -> None:
        """In whatever way is quickest. This is not measured."""

    @abstractmethod
    def write(self, example: Example) -> object:
        """One record, as durably as the system can."""

    @abstractmethod
    def recall(self, question: str) -> int:
        """Returns how many were found."""

    def close(self) -> None:
        return


class Ours(System):
    def __init__(self, folder: Path, embeddings: Embeddings) -> None:
        url = folder / "url"
        location = url.read_text() if url.exists() else folder / "memory.db"
        self.memory = Memento(location, embeddings=embeddings)

    def close(self) -> None:
        self.memory.close()


class Cases(Ours):
    def fill(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self.memory.add_cases({"input": e.question, "output": e.answer} for e in batch.examples)

    def write(self, example: Example) -> str:
        return self.memory.add_case(example.question, example.answer)

    def recall(self, question: str) -> int:
        return len(self.memory.recall_cases(question, k=K))


def turns(examples: Iterable[Example], start: int) -> Iterable[dict[str, str]]:
    for n, example in enumerate(examples, start):
        speaker, session = ("user", "assistant")[n % 2], str(n // _TURNS_A_SESSION)
        yield {"text": example.question, "speaker": speaker, "session_id": session}


class Turns(Ours):
    def fill(self, batches: Iterable[Batch]) -> None:
        count = 0
        for batch in batches:
            count += len(self.memory.add_turns(turns(batch.examples, count)))

    def write(self, example: Example) -> str:
        return self.memory.add_turn(example.question)

    def recall(self, question: str) -> int:
        return len(self.memory.recall_turns(question, k=K))


class Floor(System):
    """Bare FAISS to recall, and a bare SQLite commit to write."""

    def __init__(self, folder: Path, embeddings: Embeddings) -> None:
        self._embeddings, self._file = embeddings, folder / "index.faiss"
        saved = self._file.exists()
        self._index = faiss.read_index(str(self._file)) if saved else faiss.IndexFlatIP(WIDTH)
        self._db = sqlite3.connect(folder / "bare.db")
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            " CREATE TABLE IF NOT EXISTS records (text, vector)"
        )

    def _vector(self, text: str) -> np.ndarray[tuple[int, ...], np.dtype[np.float32]]:
        return np.array([self._embeddings.embed_query(text)], np.float32)

    def fill(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._index.add(batch.vectors)
        faiss.write_index(self._index, str(self._file))

    def write(self, example: Example) -> None:
        with self._db:
            row = (example.question, self._vector(example.question).tobytes())
            self._db.execute("INSERT INTO records VALUES (?, ?)", row)

    def recall(self, question: str) -> int:
        return len(self._index.search(self._vector(question), K)[1][0])
