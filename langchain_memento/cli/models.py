"""The options that choose the command's chat model and embedding model."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer
from langchain_core.embeddings import Embeddings

from langchain_memento.cli import terminal
from langchain_memento.errors import InvalidValueError
from langchain_memento.models import chat
from langchain_memento.models.chat import OPENAI, Choice
from langchain_memento.models.embeddings import LocalEmbeddings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_option = functools.partial(typer.Option, rich_help_panel="Model")


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None,
        _option(
            envvar="MEMENTO_MODEL",
            help="NAME, PROVIDER:NAME or local. By default, the first provider that has a key.",
        ),
    ] = None
    api_key: Annotated[str | None, _option(help="The key for --model's provider.")] = None
    temperature: Annotated[
        float | None, _option(min=0, max=2, help="By default, the model's own.")
    ] = None
    max_tokens: Annotated[int | None, _option(min=1, help="The longest answer.")] = None

    def choose(self) -> Choice:
        return _with_key_hidden(chat.choose(self.model, self.api_key, terminal.note))

    def load(self, choice: Choice) -> "BaseChatModel":
        waiting = terminal.waiting("Loading it; the first use downloads it")
        with nullcontext() if choice.provider else waiting:
            return chat.load(choice, terminal.note, self.temperature, self.max_tokens)


def _with_key_hidden(choice: Choice) -> Choice:
    if choice.key:
        terminal.hide(choice.key.get_secret_value())
    return choice


def chat_model() -> "BaseChatModel":
    """The model of the first key in the environment, or else the local one."""
    return ModelOptions().load(ModelOptions().choose())


class NamedEmbeddings(Embeddings):
    """The embedding model of a name, loaded at first use. `advance` hears of texts done."""

    def __init__(self, model_name: str) -> None:
        self.model_name = model_name
        self.advance: Callable[[int], None] = lambda _: None

    @functools.cached_property
    def _model(self) -> Embeddings:
        if not self.model_name.startswith(("openai:", "text-embedding-")):
            return LocalEmbeddings(self.model_name)
        if not OPENAI.key:
            raise InvalidValueError("it needs OPENAI_API_KEY")
        from langchain_openai import OpenAIEmbeddings

        name = self.model_name.removeprefix("openai:")
        choice = _with_key_hidden(chat.hosted(OPENAI, name, OPENAI.key, terminal.note))
        return OpenAIEmbeddings(
            model=choice.name,
            api_key=choice.key,
            base_url=OPENAI.other_url or OPENAI.url,
            check_embedding_ctx_length=False,
        )

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = self._model.embed_documents(texts)
        self.advance(len(texts))
        return vectors

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]
