"""Text to unit vectors, through any LangChain `Embeddings`."""

import functools
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from langchain_memento import language
from langchain_memento.concurrency import forks
from langchain_memento.errors import InvalidTypeError, InvalidValueError, ModelError
from langchain_memento.models import onnx

Vectors = NDArray[np.float32]

DEFAULT_MODEL = onnx.DEFAULT_MODEL
_BATCH = 512
_CACHED_TEXTS = 2048
_CHUNKS_IN_A_GIST = 8
_SAME_MODEL_DISTANCE = 0.2  # a cosine of 0.98: room for rounding and other hardware

# Questions with no common subject. How alike a model finds them is its cosine for
# "unrelated", and the first one's vector identifies the model. Stored files rely on both.
_UNRELATED = (
    "How do I boil an egg?",
    "Which planet has the most moons?",
    "How do I oil my bicycle?",
    "What is a sonnet?",
    "How do I unjam my printer?",
    "Who won the chess final?",
    "How do I end my tenancy?",
    "Why does my cat purr?",
    "Can I fly to Nepal?",
    "How do I sort a list?",
    "How do I treat hay fever?",
    "How do I tune my violin?",
)

_loading = threading.Lock()


@functools.cache
def _load(model_name: str) -> Callable[[list[str]], Vectors]:
    if model_name == DEFAULT_MODEL and (fast := onnx.load()):
        return fast.encode
    from sentence_transformers import SentenceTransformer

    model, lock = SentenceTransformer(model_name), threading.Lock()

    def encode(texts: list[str]) -> Vectors:
        with lock:  # its tokenizer is not safe to share between threads
            return np.asarray(model.encode(texts, show_progress_bar=False))

    return encode


class LocalEmbeddings(Embeddings):
    """A sentence-transformers model, by name or folder, loaded at first use.

    With the extra `onnx`, the default model runs on ONNX Runtime, and gives the same vectors.
    """

    def __init__(self, model_name: str = DEFAULT_MODEL) -> None:
        self.model_name = model_name

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        with _loading:
            encode = _load(self.model_name)
        return list(encode(texts).tolist()) if texts else []

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


@dataclass(frozen=True)
class Signature:
    """What a database notes about the model that made its vectors."""

    name: str
    width: int
    probe: list[float]
    unrelated: float

    def require(self, stored: "Signature") -> None:
        """Refuse to mix models. Vectors decide, since two wrappers may name one model apart."""
        if self.width != stored.width or math.dist(self.probe, stored.probe) > _SAME_MODEL_DISTANCE:
            raise InvalidValueError(
                f"this memory was embedded with {stored.name} ({stored.width} dimensions), but"
                f" {self.name} ({self.width} dimensions) gives other vectors; open it with the"
                " first model, or re-embed it with Memento.reembed(location, embeddings)"
            )


def unit(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def gist(chunks: Vectors) -> Vectors:
    """One vector, as a matrix of one row, for a text of any length."""
    if len(chunks) == 1:
        return chunks
    return unit(np.asarray(chunks[_spread(len(chunks))].sum(axis=0, keepdims=True)))


def _spread(count: int) -> list[int]:
    if count <= _CHUNKS_IN_A_GIST:
        return list(range(count))
    return [round(at) for at in np.linspace(0, count - 1, _CHUNKS_IN_A_GIST)]


def _pieces(text: str) -> list[str]:
    return [text[start:end] for start, end in language.chunks(text)]


class Embedder(forks.Aware):
    """Checks, normalises and caches what a model returns.

    Queries go through `embed_documents` too: a question is compared with stored questions,
    so both must lie in one space, and a request's text is then embedded only once.
    """

    def __init__(self, embeddings: Embeddings | None) -> None:
        self._model = LocalEmbeddings() if embeddings is None else embeddings
        if not callable(getattr(self._model, "embed_documents", None)):
            raise InvalidTypeError(
                f"embeddings must be a LangChain Embeddings, got {type(embeddings).__name__};"
                " for a sentence-transformers model, pass LocalEmbeddings(name)"
            )
        names = (getattr(self._model, field, None) for field in ("model_name", "model", "model_id"))
        self.name = next((n for n in names if isinstance(n, str)), type(self._model).__name__)
        self._cache: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()
        self._width: int | None = None
        super().__init__()

    def in_child(self) -> None:
        self._lock = threading.Lock()

    def chunks(self, texts: Sequence[str]) -> list[Vectors]:
        """For each text, a vector for each of its chunks."""
        return self._grouped([_pieces(text) for text in texts])

    def gists(self, texts: Sequence[str]) -> list[Vectors]:
        """For each text, its `gist`, without embedding the chunks that a gist leaves out."""
        groups = [[pieces[i] for i in _spread(len(pieces))] for pieces in map(_pieces, texts)]
        return [gist(chunks) for chunks in self._grouped(groups)]

    def signature(self, stored: Signature | None) -> Signature:
        """Measures the model. Against a `stored` signature, one sentence is enough."""
        (vectors,) = self._grouped([list(_UNRELATED[:1] if stored else _UNRELATED)])
        if stored:
            unrelated = stored.unrelated
        else:
            cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
            unrelated = float(np.clip(cosines.mean(), 0, 0.9))
        probe = vectors[0].astype(float).round(4).tolist()
        return Signature(self.name, len(probe), probe, unrelated)

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()

    def _grouped(self, groups: list[list[str]]) -> list[Vectors]:
        vectors = self._vectors(piece for group in groups for piece in group)
        return [np.array([vectors[piece] for piece in group]) for group in groups]

    def _vectors(self, pieces: Iterable[str]) -> dict[str, Vectors]:
        wanted = dict.fromkeys(pieces)
        with self._lock:
            known = {piece: self._cache[piece] for piece in wanted if piece in self._cache}
        # Texts of like length share a batch, which saves a local model most of its padding.
        missing = sorted((piece for piece in wanted if piece not in known), key=len)
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            known.update(zip(batch, map(np.copy, self._embed(batch)), strict=True))
        with self._lock:
            for piece in list(wanted)[-_CACHED_TEXTS:]:
                self._cache[piece] = known[piece]
                self._cache.move_to_end(piece)
            while len(self._cache) > _CACHED_TEXTS:
                self._cache.popitem(last=False)
        return known

    def _embed(self, texts: list[str]) -> Vectors:
        try:
            vectors = np.asarray(self._model.embed_documents(texts), np.float32)
        except Exception as error:
            # A provider's refusal may quote the key; the cause stays attached for debugging.
            status = getattr(error, "status_code", None)
            cause = f"HTTP {status}; check its key" if status in (401, 403) else error
            raise ModelError(
                f"the embedding model {self.name} failed: {type(error).__name__}: {cause}"
            ) from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ModelError(f"{self.name} returned shape {vectors.shape} for {len(texts)} texts")
        if not np.isfinite(vectors).all():
            raise ModelError(f"{self.name} returned a vector that holds NaN or infinity")
        self._width = self._width or vectors.shape[1]
        if vectors.shape[1] != self._width:
            raise ModelError(f"{self.name} went from {self._width} to {vectors.shape[1]} numbers")
        return unit(vectors)
