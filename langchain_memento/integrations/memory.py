"""The adapter for classic chains and `AgentExecutor`."""

import asyncio
from contextvars import ContextVar
from dataclasses import fields
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook

from langchain_memento.arguments import defaults
from langchain_memento.errors import InvalidValueError, needing_extra
from langchain_memento.integrations.calls import access, endings, frames, identity, messages, values
from langchain_memento.integrations.calls.call import Call, Judge, OnError, Policy, Reply
from langchain_memento.integrations.calls.identity import ID_KEYS
from langchain_memento.integrations.calls.per_call import PerCall
from langchain_memento.memento import Memento

with needing_extra("MementoMemory", "classic"):
    from langchain_classic.base_memory import BaseMemory
    from langchain_classic.chains.base import Chain
    from langchain_classic.chains.conversational_retrieval.base import (
        BaseConversationalRetrievalChain,
    )
    from langchain_classic.chains.llm import LLMChain

# What classic chains add to their own inputs and outputs.
_NOT_QUESTIONS = (*ID_KEYS, "stop", "agent_scratchpad", "intermediate_steps", "input_documents")
_NOT_ANSWERS = ("source_documents", "generated_question", "intermediate_steps", "full_generation")

# A memory cannot add a callback to its chain's run, but LangChain gives each run the one held here.
_LAST_REPLY: ContextVar[endings.LastReply | None] = ContextVar("memento_last_reply", default=None)
register_configure_hook(_LAST_REPLY, inheritable=True)


class _CaseId(str):
    """Carries a call from `load_memory_variables` to `save_context` among the chain's inputs.

    The memory, which calls share, thus holds no state. A copy is a plain string.
    """

    call: Call | None = None
    config: RunnableConfig | None = None

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


class MementoMemory(BaseMemory):
    """Puts the window and recalled text under `memory_key`, and records each exchange.

    `user_id`, `session_id` and `case_id` are read from the chain's inputs, and its result has
    the `case_id` to rate, which is `None` if nothing was recorded. `metadata` is stored with each
    exchange, and `filter` limits recall. Each is a dict, or a function of the call's config.
    With `conversation=False`, each call stands alone, as one inside a tool does by default.
    """

    memento: Memento
    memory_key: str = "history"
    input_key: str | None = None
    output_key: str | None = None
    return_messages: bool = False
    session_id: str = "default"
    judge: Judge | None = None
    on_error: OnError = "raise"
    require_user: bool | None = None
    k: int = defaults.K
    min_confidence: float | None = None
    max_tokens: int = defaults.MAX_TOKENS
    metadata: PerCall = None
    filter: PerCall = None
    conversation: bool | None = None

    model_config = {"extra": "forbid"}  # noqa: RUF012

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        _LAST_REPLY.set(endings.LastReply())
        return self._load(inputs, *frames.calling_chain())

    async def aload_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        _LAST_REPLY.set(endings.LastReply())
        return await asyncio.to_thread(self._load, inputs, *frames.calling_chain())

    def _load(
        self, inputs: dict[str, Any], chain: object, config: RunnableConfig | None
    ) -> dict[str, Any]:
        if not (isinstance(chain, Chain) and chain.memory is self):
            chain, config = None, None
        if isinstance(chain, LLMChain):
            variables = [*chain.prompt.input_variables, *chain.prompt.optional_variables]
            if self.memory_key not in variables:
                raise InvalidValueError(
                    f"the chain's prompt has no {{{self.memory_key}}}, so memory would never"
                    f" reach the model; add it, or set memory_key to one of {variables}"
                )
        if all(key in ID_KEYS for key in inputs):  # no question: the caller wants the history
            return {self.memory_key: self._window(self._ids(inputs, config))}
        # The chain goes on with this dict, and no provider's client can send half a character.
        inputs.update({key: messages.mended(value) for key, value in inputs.items()})
        call = self._begin(inputs, config)
        case_id = _CaseId(call.case_id)
        case_id.call, case_id.config = call, config
        # This chain shows its history only to the model that rewrites the search query. It gets
        # the window alone, as the messages that it needs, and cases from `MementoRetriever`.
        rewrites = isinstance(chain, BaseConversationalRetrievalChain)
        history = values.history(
            call.context.messages,
            "" if rewrites else call.context.text,
            as_messages=self.return_messages or rewrites,
        )
        return {self.memory_key: history, "case_id": case_id}

    def _window(self, ids: dict[str, Any]) -> Any:
        policy, session, window = self._policy, identity.session_of(ids), []
        if view := policy.view(ids):
            with policy.guarded("recall"):
                window = access.window(view, session, self.max_tokens)
        return values.history(window, "", as_messages=self.return_messages)

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        call, config = self._resume(inputs)
        _hand_back(inputs, call, call.finish(self._reply(outputs), config))

    async def asave_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        call, config = await asyncio.to_thread(self._resume, inputs)
        _hand_back(inputs, call, await call.afinish(self._reply(outputs), config))

    def _resume(self, inputs: dict[str, Any]) -> tuple[Call, RunnableConfig | None]:
        case_id = inputs.get("case_id")
        if isinstance(case_id, _CaseId) and case_id.call:
            call, case_id.call = case_id.call, None
            return call, case_id.config
        return self._begin(inputs, None), None

    def _reply(self, outputs: dict[str, Any]) -> Reply:
        last = _LAST_REPLY.get()
        _LAST_REPLY.set(None)
        answer = values.pick(outputs, self.output_key, "output_key", _NOT_ANSWERS)
        steps = [
            values.step(action.tool, action.tool_input)
            for action, _ in outputs.get("intermediate_steps", ())
            if hasattr(action, "tool")
        ]
        return Reply(values.answer_text(answer), steps, last.unfinished if last else None)

    def clear(self, *, user_id: str | None = None, session_id: str | None = None) -> None:
        """Empty one session's window. What was learnt stays."""
        view = identity.named_view(self.memento, user_id)
        identity.refuse_anonymous(view, self.require_user)
        view.clear_window(self.session_id if session_id is None else session_id)

    @property
    def _policy(self) -> Policy:
        settings = type(self).model_fields.keys() & {field.name for field in fields(Policy)}
        return Policy(**{name: getattr(self, name) for name in settings})

    def _ids(self, inputs: dict[str, Any], config: RunnableConfig | None) -> dict[str, Any]:
        # Ignoring a user who was named in the config would merge their memory with others'.
        given = {key: inputs[key] for key in ID_KEYS if inputs.get(key) is not None}
        return {"session_id": self.session_id} | identity.ids_in(config) | given

    def _begin(self, inputs: dict[str, Any], config: RunnableConfig | None) -> Call:
        call = self._policy.claim(self._ids(inputs, config), config, inputs)
        asked = values.pick(inputs, self.input_key, "input_key", (*_NOT_QUESTIONS, self.memory_key))
        return call.recalled(values.question_text(asked), config)


def _hand_back(inputs: dict[str, Any], call: Call, recorded: bool) -> None:
    """The chain's result, which holds its inputs, gets a plain string."""
    if inputs.get("case_id") is not None:
        inputs["case_id"] = call.case_id if recorded else None
