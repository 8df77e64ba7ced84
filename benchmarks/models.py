"""The chat model of the end-to-end benchmarks."""

import argparse

from langchain_core.caches import InMemoryCache
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI

from examples.chatbot import LOCAL_MODEL, local_model


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default=LOCAL_MODEL,
        help="a Hugging Face model, or openai:NAME (with OPENAI_API_KEY and OPENAI_BASE_URL)",
    )


def load(name: str, max_tokens: int) -> BaseChatModel:
    """Decoding is greedy, so a prompt that two methods share is answered once."""
    if name.startswith("openai:"):
        hosted = name.removeprefix("openai:")
        model: BaseChatModel = ChatOpenAI(model=hosted, temperature=0, use_responses_api=False)
    else:
        model = local_model(name, max_tokens)
    model.cache = InMemoryCache()
    return model
