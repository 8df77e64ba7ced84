"""What the benchmarks share: their options, cached vectors and the report."""

import argparse
import json
import os
import sqlite3
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from langchain_core.embeddings import Embeddings
from tqdm import tqdm

from benchmarks.data import Example
from langchain_memento import LocalEmbeddings, Memento
from langchain_memento.models.embeddings import DEFAULT_MODEL, Vectors, unit

T = TypeVar("T")


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, default=Path("../shared/data"), metavar="DIR")
    options.add_argument("--output", type=Path, default=Path("results"), metavar="DIR")
    options.add_argument("--split", choices=["test", "dev"], default="test")
    options.add_argument("--embeddings", default=DEFAULT_MODEL, metavar="MODEL")
    return options


def progress(items: Iterable[T], label: str) -> Iterable[T]:
    return tqdm(items, label, leave=False, mininterval=1)


class CachedEmbeddings(Embeddings):
    """The real model's vectors, kept between runs, so that all methods get the same ones."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.model_name: str = options.embeddings
        self._model = LocalEmbeddings(self.model_name)
        options.output.mkdir(parents=True, exist_ok=True)
        path = options.output / f"vectors-{self.model_name.replace('/', '--')}.db"
        self._cache = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self._cache.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, data BLOB)")

    def _cached(self, text: str) -> Any:
        return self._cache.execute("SELECT data FROM vectors WHERE text = ?", (text,)).fetchone()

    def matrix(self, texts: Sequence[str]) -> Vectors:
        missing = sorted({text for text in texts if not self._cached(text)}, key=len)
        batches = [missing[start : start + 512] for start in range(0, len(missing), 512)]
        for batch in progress(batches, "embedding") if len(batches) > 1 else batches:
            vectors = unit(np.array(self._model.embed_documents(batch), np.float32))
            with self._cache:
                rows = zip(batch, map(np.ndarray.tobytes, vectors), strict=True)
                self._cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return np.stack([np.frombuffer(self._cached(text)[0], np.float32) for text in texts])

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(self.matrix(texts).tolist())

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def filled(embeddings: Embeddings, examples: Iterable[Example], **settings: Any) -> Memento:
    memory = Memento(embeddings=embeddings, **settings)
    memory.add_cases({"input": one.question, "output": one.answer} for one in examples)
    return memory


def percent(hits: Iterable[float]) -> float:
    return round(100 * float(np.mean(list(hits))), 2)


def resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])  # Linux only
    return round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6, 1)


def new_schema(url: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}schema=benchmark_{uuid.uuid4().hex}"


def report(options: argparse.Namespace, name: str, rows: dict[str, dict[str, Any]]) -> None:
    """Print each row's figures, and add the rows, curves included, to the benchmark's JSON."""
    for row, figures in rows.items():
        shown = [f"{key} {value}" for key, value in figures.items() if not isinstance(value, list)]
        print(f"{name} {row}: {', '.join(shown)}", flush=True)
    path = stem(options, name).with_suffix(".json")
    earlier = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(earlier | rows, indent=1))


def stem(options: argparse.Namespace, name: str) -> Path:
    model = options.embeddings.split("/")[-1].replace(".", "_")
    return Path(options.output, f"{name}-{options.split}-{model}")
