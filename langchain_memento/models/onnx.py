"""The default embedding model through ONNX Runtime: the same vectors, without torch."""

import importlib.util
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

logger = logging.getLogger("langchain_memento")

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The model's own export, then the same weights as exported for Transformers.js.
_REPOSITORIES = (DEFAULT_MODEL, "Xenova/all-MiniLM-L6-v2")
_MOST_TOKENS = 256  # the model's max_seq_length
_BATCH = 32


class OnnxModel:
    """Safe across threads and forks."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        # Official builds report to Microsoft unless this is set before they load.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        # Its own pool of threads would hang a forked worker, so `encode` brings the threads.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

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
    """`None` without the extra, or where the weights are neither cached nor on the hub."""
    if importlib.util.find_spec("onnxruntime") is None:
        return None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    for cached, repository in product((True, False), _REPOSITORIES):
        try:
            weights, tokenizer = (
                Path(hf_hub_download(repository, name, local_files_only=cached))
                for name in ("onnx/model.onnx", "tokenizer.json")
            )
        except (EntryNotFoundError, HfHubHTTPError) as error:
            logger.debug("no ONNX weights from %s: %s", repository, error)
        else:
            return OnnxModel(weights, tokenizer)
    logger.warning("the ONNX weights of %s cannot be had, so it runs on torch", DEFAULT_MODEL)
    return None
