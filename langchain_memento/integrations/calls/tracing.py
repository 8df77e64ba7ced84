"""What was recalled, as LangChain's documents, and recall as a retriever run."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.documents import Document
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import get_callback_manager_for_config

from langchain_memento.integrations.calls import access
from langchain_memento.memento import Memento
from langchain_memento.results import Recalled


def document(view: Memento, found: Recalled) -> Document:
    record = found.record
    metadata = {"source": "memento", **record.metadata, "score": found.score}
    if record.kind != "case":
        return Document(record.text, id=record.id, metadata=metadata | {"kind": record.kind})
    return Document(
        access.case_text(view, found),
        id=record.id,
        metadata=metadata | {"case_id": record.id, "confidence": found.confidence},
    )


@contextmanager
def retriever_run(
    view: Memento, query: str, config: RunnableConfig | None = None
) -> Iterator[list[Recalled]]:
    """Tells the callbacks of a recall, and of what the caller adds to the list."""
    callbacks = get_callback_manager_for_config(ensure_config(config))
    run = callbacks.on_retriever_start(None, query, name="memento")
    found: list[Recalled] = []
    try:
        yield found
    except Exception as error:
        run.on_retriever_error(error)
        raise
    run.on_retriever_end([document(view, one) for one in found])
