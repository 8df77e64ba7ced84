"""Chooses a chat model from a name and the keys in the environment, and loads it."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import SecretStr

from langchain_memento.errors import InvalidValueError, MementoError, ModelError, describe

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

logger = logging.getLogger("langchain_memento")

Note = Callable[[str], None]

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_LOCAL_MAX_TOKENS = 256
_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Provider:
    """A service with OpenAI's wire format. `families` are how its own models' names begin."""

    name: str
    key_variables: tuple[str, ...]
    url_variables: tuple[str, ...]
    url: str
    default: str
    families: tuple[str, ...] = ()

    @property
    def key(self) -> str | None:
        return _variable(*self.key_variables)

    @property
    def other_url(self) -> str | None:
        return _variable(*self.url_variables)


PROVIDERS = OPENAI, KIMI, DOUBAO, OPENROUTER = (
    Provider(
        "openai",
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        "https://api.openai.com/v1",
        "gpt-4o-mini",
        ("gpt-", "chatgpt-", "ft:", "o1", "o3", "o4"),
    ),
    Provider(
        "kimi",
        ("KIMI_API_KEY", "MOONSHOT_API_KEY"),
        ("KIMI_BASE_URL", "MOONSHOT_BASE_URL"),
        "https://api.moonshot.ai/v1",
        "kimi-k2.6",
        ("kimi-", "moonshot-"),
    ),
    Provider(
        "doubao",
        ("DOUBAO_API_KEY",),
        ("DOUBAO_BASE_URL",),
        "https://ark.cn-beijing.volces.com/api/v3",
        "doubao-seed-1-8-251228",
        ("doubao-", "ep-"),
    ),
    Provider(
        "openrouter",
        ("OPENROUTER_API_KEY",),
        ("OPENROUTER_BASE_URL",),
        "https://openrouter.ai/api/v1",
        "openai/gpt-4o-mini",
    ),
)
_MAKERS = {"gpt-": "openai", "o1-": "openai", "claude-": "anthropic", "kimi-": "moonshotai"}
_OPENROUTER_KEY = "sk-or-"


@dataclass(frozen=True)
class Choice:
    """A model, and where it runs: with no provider, on this machine."""

    name: str
    provider: Provider | None = None
    key: SecretStr | None = None


def chat_model(name: str | None = None, *, note: Note = logger.info) -> "BaseChatModel":
    """Returns the model of the first provider that has a key set, or else a small local model.

    `name` chooses a model, as the command's `--model` does. `note` is told which one is used.
    """
    return load(choose(name, None, note), note)


def load(
    choice: Choice, note: Note, temperature: float | None = None, max_tokens: int | None = None
) -> "BaseChatModel":
    if choice.provider is None:
        note(f"Using {choice.name}, on this machine.")
        with failures(choice.name):
            return _local(choice.name, temperature, max_tokens)
    from langchain_openai import ChatOpenAI

    url = choice.provider.other_url or choice.provider.url
    note(f"Using {choice.name}, at {url.rpartition('@')[2]}.")
    with failures(choice.name):
        return ChatOpenAI(
            model=choice.name,
            api_key=choice.key,
            base_url=url,
            temperature=temperature,
            max_completion_tokens=max_tokens,
            timeout=_TIMEOUT_SECONDS,
            use_responses_api=False,
        )


def _local(name: str, temperature: float | None, max_tokens: int | None) -> "BaseChatModel":
    from langchain_huggingface import ChatHuggingFace, HuggingFacePipeline
    from transformers import pipeline

    generate = pipeline(
        "text-generation",
        name,
        dtype="float32",  # on most CPUs, bfloat16 is several times slower
        return_full_text=False,
        max_new_tokens=max_tokens or _LOCAL_MAX_TOKENS,
        do_sample=bool(temperature),
        temperature=temperature or 1.0,
    )
    return ChatHuggingFace(
        llm=HuggingFacePipeline(pipeline=generate, model_id=name), tokenizer=generate.tokenizer
    )


def choose(model: str | None, api_key: str | None, note: Note) -> Choice:
    head, _, rest = (model or "").partition(":")
    if head == "local":
        return Choice(rest or LOCAL_MODEL)
    named = [provider for provider in PROVIDERS if provider.name == head]
    name = rest if named else model or ""
    if api_key:
        return hosted(named[0] if named else _whose(api_key, name), name, api_key.strip(), note)
    able = named or _able(name)
    for provider in able:
        if provider.key:
            return hosted(provider, name, provider.key, note)
    if model:
        raise InvalidValueError(
            f"{model} needs a key: set {_keys(able)}, in the environment or in .env;"
            " or use --model local"
        )
    note(f"No key is set. For better answers than a small model's, set {_keys(able)}.")
    return Choice(LOCAL_MODEL)


def _maker(name: str) -> Provider | None:
    return next((one for one in PROVIDERS if name.casefold().startswith(one.families)), None)


def _able(name: str) -> list[Provider]:
    """The providers that may serve a model, in order of preference."""
    if "/" in name or name.startswith("claude-"):
        return [OPENROUTER, OPENAI] if OPENAI.other_url else [OPENROUTER]
    return [maker, OPENROUTER] if (maker := _maker(name)) else list(PROVIDERS)


def _whose(key: str, name: str) -> Provider:
    """A guess would hand the key to a stranger."""
    if key.startswith(_OPENROUTER_KEY):
        return OPENROUTER
    if provider := _maker(name) or (OPENAI if OPENAI.other_url else None):
        return provider
    raise InvalidValueError(
        "say whose key --api-key is, with --model PROVIDER or --model PROVIDER:NAME;"
        f" the providers are {', '.join(one.name for one in PROVIDERS)}"
    )


def hosted(provider: Provider, name: str, key: str, note: Note) -> Choice:
    if not (key.isascii() and key.isprintable()):
        raise InvalidValueError(f"the key for {provider.name} has a stray character; copy it again")
    name = _on_openrouter(name, note) if provider is OPENROUTER else name
    return Choice(name or provider.default, provider, SecretStr(key))


def _on_openrouter(name: str, note: Note) -> str:
    if override := _variable("OPENROUTER_MODEL"):
        if name and name != override:
            note(f"OPENROUTER_MODEL overrides {name}.")
        return override
    if not name or "/" in name:
        return name
    for family, maker in _MAKERS.items():
        if name.startswith(family):
            return f"{maker}/{name}"
    note(
        f"OpenRouter's id for {name} is not known, so this falls back to {OPENROUTER.default}."
        " Give the id in full, as MAKER/NAME."
    )
    return OPENROUTER.default


def _keys(providers: list[Provider]) -> str:
    *first, last = (name for provider in providers for name in provider.key_variables)
    return f"{', '.join(first)} or {last}" if first else last


def _variable(*names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


@contextmanager
def failures(name: str) -> Iterator[None]:
    """The border at which a provider's or a local model's own errors become ours."""
    try:
        yield
    except (MementoError, BrokenPipeError):
        raise
    except Exception as error:
        raise ModelError(f"{name} failed: {describe(error)}") from error
