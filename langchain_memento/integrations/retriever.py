"""The adapter for retrieval chains."""

import asyncio
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever, RetrieverLike
from langchain_core.runnables import RunnableConfig, ensure_config

from langchain_memento.arguments import defaults
from langchain_memento.integrations.calls import access, identity, per_call, tracing
from langchain_memento.integrations.calls.call import OnError, Policy
from langchain_memento.integrations.calls.per_call import PerCall
from langchain_memento.memento import Memento


class MementoRetriever(BaseRetriever):
    """Returns good cases as documents, ahead of those of `base_retriever` if there is one.

    `user_id` and `session_id` come from `configurable`. `k` counts cases only; it,
    `min_confidence` and `filter` can also be given per call. `filter` is a dict, or a function of
    the call's config. Any standing rules come first, as one document, unless `rules` is false.
    """

    memento: Memento
    base_retriever: RetrieverLike | None = None
    k: int = defaults.K
    min_confidence: float | None = None
    filter: PerCall = None
    rules: bool = True
    require_user: bool | None = None
    on_error: OnError = "raise"

    model_config = {"extra": "forbid"}  # noqa: RUF012

    # `BaseRetriever` does not hand the config on, so these two do.
    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return super().invoke(input, config, run_config=ensure_config(config), **kwargs)

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return await super().ainvoke(input, config, run_config=ensure_config(config), **kwargs)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        cases = self._cases(query, kwargs)
        if self.base_retriever is None:
            return cases
        return cases + self.base_retriever.invoke(query, _child(kwargs, run_manager.get_child()))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        cases = await asyncio.to_thread(self._cases, query, kwargs)
        if self.base_retriever is None:
            return cases
        config = _child(kwargs, run_manager.get_child())
        return cases + await self.base_retriever.ainvoke(query, config)

    def _cases(self, query: str, options: dict[str, Any]) -> list[Document]:
        k, least, filter = (
            options.get(key, getattr(self, key)) for key in ("k", "min_confidence", "filter")
        )
        policy = Policy(self.memento, self.require_user, self.on_error, k, least, filter=filter)
        wanted = per_call.value("filter", filter, options["run_config"])
        ids = identity.ids_in(options["run_config"])
        if view := policy.view(ids):
            with policy.guarded("recall"):
                found, rules = access.examples(view, query, ids.get("session_id"), wanted, k, least)
                first = Document(rules, metadata={"source": "memento", "kind": "rule"})
                cases = [tracing.document(view, case) for case in found]
                return [first, *cases] if self.rules and rules else cases
        return []


def _child(options: dict[str, Any], callbacks: Any) -> RunnableConfig:
    return {"callbacks": callbacks, "configurable": options["run_config"]["configurable"]}
