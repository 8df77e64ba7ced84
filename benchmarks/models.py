"""The chat model of the end-to-end benchmarks."""

import argparse
from collections.abc import Callable
from typing import Any, TypeVar

from langchain_core.caches import InMemoryCache
from langchain_core.language_models import BaseChatModel, SimpleChatModel
from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_openai import ChatOpenAI

from benchmarks.harness import progress
from examples.chatbot import LOCAL_MODEL

_BATCH = 16
T = TypeVar("T")


class _BatchingModel(SimpleChatModel):
    """A local model that answers prompts in batches, and reads their common start once.

    One at a time, a run takes several times as long on a CPU.
    """

    tokenizer: Any
    network: Any
    max_tokens: int
    replies: dict[tuple[int, ...], str]

    @property
    def _llm_type(self) -> str:
        return "local"

    def _call(self, messages: list[BaseMessage], *_: Any, **__: Any) -> str:
        """The reply, or nothing until `answer_waiting` has run."""
        chat = convert_to_openai_messages(messages)
        tokens = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
        return self.replies.setdefault(tuple(tokens), "")

    def answer_waiting(self) -> None:
        waiting = sorted((tokens for tokens, reply in self.replies.items() if not reply), key=len)
        for start in progress(range(0, len(waiting), _BATCH), "generating"):
            batch = waiting[start : start + _BATCH]
            self.replies.update(zip(batch, self._generate_all(batch), strict=True))

    def _generate_all(self, batch: list[tuple[int, ...]]) -> list[str]:
        import torch

        shared = next(
            (i for i, column in enumerate(zip(*batch, strict=False)) if len(set(column)) > 1),
            len(batch[0]) - 1,
        )
        width = max(map(len, batch))
        # Padding goes between the common start and the rest, and is masked.
        padded = torch.tensor(
            [[*one[:shared], *[-1] * (width - len(one)), *one[shared:]] for one in batch]
        )
        with torch.no_grad():
            past = self.network(padded[:1, :shared], use_cache=True).past_key_values
        past.batch_repeat_interleave(len(batch))
        made = self.network.generate(
            input_ids=padded.clamp(min=0),
            attention_mask=(padded >= 0).long(),
            cache=past,
            max_new_tokens=self.max_tokens,
            do_sample=False,
        )
        return [
            reply or " "
            for reply in self.tokenizer.batch_decode(made[:, width:], skip_special_tokens=True)
        ]


def run(model: BaseChatModel, trials: Callable[[], T]) -> T:
    """Run trials that do not depend on each other. A local model first collects their prompts."""
    if isinstance(model, _BatchingModel):
        trials()
        model.answer_waiting()
    return trials()


def add_option(parser: argparse.ArgumentParser, default: str = LOCAL_MODEL) -> None:
    parser.add_argument(
        "--model",
        default=default,
        help="a Hugging Face model, or openai:NAME (with OPENAI_API_KEY and OPENAI_BASE_URL)",
    )


def load(name: str, max_tokens: int, dtype: str = "float32") -> BaseChatModel:
    """Decoding is greedy, so a prompt that two methods share is answered once."""
    if name.startswith("openai:"):
        hosted = name.removeprefix("openai:")
        return ChatOpenAI(
            model=hosted, temperature=0, use_responses_api=False, cache=InMemoryCache()
        )
    from transformers import AutoModelForCausalLM, AutoTokenizer

    return _BatchingModel(
        tokenizer=AutoTokenizer.from_pretrained(name),
        network=AutoModelForCausalLM.from_pretrained(name, dtype=dtype),
        max_tokens=max_tokens,
        replies={},
    )
