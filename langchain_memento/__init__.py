"""LangChain memory that learns from feedback, without fine-tuning."""

from importlib import import_module
from typing import TYPE_CHECKING

from langchain_memento.embeddings import LocalEmbeddings
from langchain_memento.errors import ErasedError, MementoError
from langchain_memento.memento import Memento
from langchain_memento.recall.prompt import Wording
from langchain_memento.recall.reranker import LocalReranker
from langchain_memento.records import (
    Blame,
    Consolidated,
    Context,
    Diagnosis,
    Event,
    Flushed,
    Lookup,
    Recalled,
    Record,
    Stats,
    Suggestion,
    Usage,
)
from langchain_memento.retention import Retention
from langchain_memento.upkeep.settings import AutoUpkeep

if TYPE_CHECKING:
    from langchain_memento.integrations.memory import MementoMemory as MementoMemory
    from langchain_memento.integrations.retriever import MementoRetriever
    from langchain_memento.integrations.runnable import with_memento

# `MementoMemory` is public too. It is left out so that `import *` works without its extra.
__all__ = [
    "AutoUpkeep",
    "Blame",
    "Consolidated",
    "Context",
    "Diagnosis",
    "ErasedError",
    "Event",
    "Flushed",
    "LocalEmbeddings",
    "LocalReranker",
    "Lookup",
    "Memento",
    "MementoError",
    "MementoRetriever",
    "Recalled",
    "Record",
    "Retention",
    "Stats",
    "Suggestion",
    "Usage",
    "Wording",
    "with_memento",
]

# Imported at first use: LangChain's model classes can pull in transformers, and torch with it.
_ADAPTERS = {"MementoMemory": "memory", "MementoRetriever": "retriever", "with_memento": "runnable"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ADAPTERS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.integrations.{_ADAPTERS[name]}"), name)
