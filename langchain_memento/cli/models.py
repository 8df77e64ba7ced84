"""The options that choose the command's chat model and embedding model."""

import functools
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from langchain_core.embeddings import Embeddings

from langchain_memento.arguments import defaults
from langchain_memento.cli import terminal
from langchain_memento.errors import InvalidValueError, needing_extra
from langchain_memento.integrations.calls.access import Wording
from langchain_memento.models import chat
from langchain_memento.models.chat import OPENAI, ChatModel, Choice
from langchain_memento.models.embeddings import LocalEmbeddings, Signature, service_at

_option = functools.partial(typer.Option, rich_help_panel="Model")
_OPENAI_FAMILY = "text-embedding-"
_EMBEDDING_SECONDS = 60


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

    def load(self, choice: Choice) -> ChatModel:
        waiting = terminal.waiting("Loading it; the first use downloads it")
        with nullcontext() if choice.provider else waiting:
            return chat.load(choice, terminal.note, self.temperature, self.max_tokens)


def _with_key_hidden(choice: Choice) -> Choice:
    if choice.key:
        terminal.hide(choice.key.get_secret_value())
    return choice


def prompt_settings(choice: Choice) -> tuple[Wording, float | None]:
    """Returns the `wording` and the `min_confidence` for a model. A local one is a small one."""
    if choice.provider:
        return Wording(), None
    return Wording.for_small_models(), defaults.MIN_CONFIDENCE


def chat_model() -> ChatModel:
    """The model of the first key in the environment, or else the local one."""
    return ModelOptions().load(ModelOptions().choose())


class NamedEmbeddings(Embeddings):
    """The embedding model of a name, loaded at first use.

    `stored` is given when a database supplied the name, and not the user. `advance` is told how
    many texts each call has embedded.
    """

    def __init__(self, name: str, stored: Signature | None = None) -> None:
        is_openai = stored is None and name.startswith(_OPENAI_FAMILY)
        self.model_name, self._stored = f"openai:{name}" if is_openai else name, stored
        self.advance: Callable[[int], None] = lambda _: None

    @functools.cached_property
    def _model(self) -> Embeddings:
        provider, _, name = self.model_name.partition(":")
        if not name or (provider != OPENAI.name and provider not in chat.LANGCHAIN_PROVIDERS):
            provider, name = self._stored_provider(), self.model_name
        if provider == "local":
            return LocalEmbeddings(name)
        options: dict[str, Any] = {}
        if provider in ("openai", "azure_openai"):
            options = {"check_embedding_ctx_length": False, "timeout": _EMBEDDING_SECONDS}
        if provider != OPENAI.name:
            with needing_extra(provider, "agents"):
                from langchain.embeddings import init_embeddings
            return init_embeddings(name, provider=provider, **options)
        if not OPENAI.key:
            raise InvalidValueError("it needs OPENAI_API_KEY")
        from langchain_openai import OpenAIEmbeddings

        key = _with_key_hidden(chat.hosted(OPENAI, name, OPENAI.key, terminal.note)).key
        url = OPENAI.other_url or OPENAI.url
        return OpenAIEmbeddings(model=name, api_key=key, base_url=url, **options)

    def _stored_provider(self) -> str:
        """Returns the provider of a bare name. It never guesses where a user's text may go."""
        service = self._stored and self._stored.service
        if not service and not self.model_name.startswith(_OPENAI_FAMILY):
            return "local"
        if service == service_at("openai", OPENAI.other_url or OPENAI.url):
            return "openai"
        if service == service_at("azure_openai", os.environ.get("AZURE_OPENAI_ENDPOINT", "")):
            return "azure_openai"
        raise InvalidValueError(
            f"this memory was embedded by {service or 'a provider that it does not name'};"
            f" say where its texts may go, with --embeddings openai:{self.model_name} or"
            " --embeddings azure_openai:DEPLOYMENT"
        )

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = self._model.embed_documents(texts)
        self.advance(len(texts))
        return vectors

    def embed_query(self, text: str) -> list[float]:
        return self._model.embed_query(text)
