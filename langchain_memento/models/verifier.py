"""The optional second look at a case: does the stored question ask the same as the query?"""

import functools
import json
import logging
import threading
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from langchain_memento.models import onnx

logger = logging.getLogger("langchain_memento")

Verifier = Callable[[str, list[str]], Sequence[float]]
Pair = tuple[str, str]
Logits = NDArray[np.floating]

DEFAULT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
_MOST_TOKENS = 128


class LocalVerifier:
    """Asks a model of natural language inference whether two questions imply each other.

    The model is named as on the Hugging Face hub, or by its folder, and loads at first use. It
    runs on ONNX Runtime if it has the file `onnx/model.onnx`, and otherwise on torch.
    """

    def __init__(self, model_name: str = DEFAULT_MODEL) -> None:
        self.model_name = model_name
        self._lock = threading.Lock()

    def __call__(self, query: str, texts: list[str]) -> list[float]:
        """Returns, for each stored question, the probability that it asks the same as the query."""
        if not texts:
            return []
        *weights, bias = _fitted()
        logits = self._evidence([(query, text) for text in texts]) @ np.array(weights) + bias
        return list((1 / (1 + np.exp(-logits))).tolist())

    def _evidence(self, pairs: list[Pair]) -> Logits:
        """Returns the lesser and greater log-odds of entailment, and the mean of contradiction."""
        both_ways = [one for first, second in pairs for one in ((first, second), (second, first))]
        with self._lock:
            run, labels = self._model
            logits = run(both_ways).reshape(len(pairs), 2, -1)

        def odds(label: str) -> Logits:
            others = np.delete(logits, labels[label], axis=2)
            return np.asarray(logits[..., labels[label]] - np.logaddexp.reduce(others, axis=2))

        entailed = odds("entailment")
        return np.column_stack([entailed.min(1), entailed.max(1), odds("contradiction").mean(1)])

    @functools.cached_property
    def _model(self) -> tuple[Callable[[list[Pair]], Logits], dict[str, int]]:
        from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

        config = json.loads(self._file("config.json").read_bytes())
        labels = {name.lower(): int(number) for number, name in config["id2label"].items()}
        try:
            weights = self._file("onnx/model.onnx")
        except (FileNotFoundError, EntryNotFoundError, HfHubHTTPError) as error:
            logger.info("%s runs on torch, as it has no ONNX weights: %s", self.model_name, error)
            return _on_torch(self.model_name), labels
        return _on_onnx(weights, self._file("tokenizer.json")), labels

    def _file(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        if Path(self.model_name).is_dir():
            return Path(self.model_name, name).resolve(strict=True)
        return Path(hf_hub_download(self.model_name, name))


@functools.cache
def _fitted() -> list[float]:
    """`python -m benchmarks.faq.fit` fits these weights."""
    return list(json.loads(resources.files(__package__).joinpath("verifier.json").read_bytes()))


def _on_onnx(weights: Path, tokenizer_file: Path) -> Callable[[list[Pair]], Logits]:
    from tokenizers import Tokenizer

    session, tokenizer = onnx.session(weights), Tokenizer.from_file(str(tokenizer_file))
    tokenizer.enable_truncation(_MOST_TOKENS)
    tokenizer.no_padding()

    def run_one(pair: Pair) -> Logits:
        encoded = tokenizer.encode(*pair)
        known = {
            "input_ids": encoded.ids,
            "attention_mask": encoded.attention_mask,
            "token_type_ids": encoded.type_ids,
        }
        inputs = {one.name: np.array([known[one.name]], np.int64) for one in session.get_inputs()}
        return np.asarray(session.run(None, inputs)[0][0])

    return lambda pairs: np.array([run_one(pair) for pair in pairs])


def _on_torch(model_name: str) -> Callable[[list[Pair]], Logits]:
    from sentence_transformers import CrossEncoder
    from torch import nn

    model = CrossEncoder(model_name, max_length=_MOST_TOKENS)
    return lambda pairs: np.asarray(
        model.predict(pairs, activation_fn=nn.Identity(), show_progress_bar=False)
    )
