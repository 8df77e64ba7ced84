"""Runs models on ONNX Runtime, which starts far sooner than torch."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

logger = logging.getLogger("langchain_memento")


class Source(NamedTuple):
    """A repository on the Hugging Face Hub, at a commit, so that its files never change."""

    repository: str
    revision: str


DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
# The model's own export, then the same weights as exported for Transformers.js.
_SOURCES: Sequence[Source] = (
    Source(DEFAULT_MODEL, DEFAULT_REVISION),
    Source("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
)
_MOST_TOKENS = 256  # the model's max_seq_length
_BATCH = 32


def fetch(
    sources: Sequence[Source], names: Sequence[str] = ("onnx/model.onnx", "tokenizer.json")
) -> list[Path] | None:
    """Returns the named files of the first source that has them all, or `None` if none has.

    A source that is already in the local cache is preferred, and then no request is made.
    """
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    for cached, (repository, revision) in product((True, False), sources):
        try:
            return [
                Path(hf_hub_download(repository, name, revision=revision, local_files_only=cached))
                for name in names
            ]
        except (EntryNotFoundError, HfHubHTTPError) as error:
            logger.debug("no files from %s: %s", repository, error)
    return None


def session(weights: Path) -> Any:
    """Returns an `InferenceSession` that sends no telemetry, and is safe across forks."""
    # Official builds report to Microsoft unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Its own pool of threads would hang a forked worker, so callers bring their own threads.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


class OnnxModel:
    """The default embedding model. It is safe across threads and forks."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._tokenizer.no_padding()
        self._session = session(weights)

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        """Unit vectors. Texts of one length share a batch, so that nothing is padded."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length: dict[int, list[int]] = {}
        for i, ids in enumerate(tokens):
            by_length.setdefault(len(ids), []).append(i)
        batches = [
            alike[start : start + _BATCH]
            for alike in by_length.values()
            for start in range(0, len(alike), _BATCH)
        ]
        inputs = [np.array([tokens[i] for i in batch], np.int64) for batch in batches]
        with ThreadPoolExecutor(_threads()) as pool:
            means = (pool.map if len(inputs) > 1 else map)(self._means, inputs)
            vectors = np.concatenate(list(means))[np.argsort(np.concatenate(batches))]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _means(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return np.asarray(self._session.run(None, inputs)[0].mean(axis=1))


def _threads() -> int:
    wanted = os.environ.get("OMP_NUM_THREADS", "")  # which torch and FAISS obey too
    return max(int(wanted), 1) if wanted.isdecimal() else min(os.cpu_count() or 1, 8)


def load() -> OnnxModel | None:
    """Returns the default model, or `None` if its weights are neither cached nor on the hub."""
    if files := fetch(_SOURCES):
        return OnnxModel(*files)
    logger.warning("the ONNX weights of %s cannot be had, so it runs on torch", DEFAULT_MODEL)
    return None
