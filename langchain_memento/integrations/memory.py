"""The adapter for classic chains and `AgentExecutor`."""

import asyncio
import inspect
import json
from typing import Any

from langchain_memento.errors import InvalidValueError, MissingExtraError
from langchain_memento.integrations import calls
from langchain_memento.integrations.calls import ID_KEYS, Call
from langchain_memento.memento import (
    DEFAULT_K,
    DEFAULT_MAX_TOKENS,
    DEFAULT_MIN_CONFIDENCE,
    Memento,
)

try:
    from langchain_classic.base_memory import BaseMemory
    from langchain_classic.chains.base import Chain
    from langchain_classic.chains.conversational_retrieval.base import (
        BaseConversationalRetrievalChain,
    )
    from langchain_classic.chains.llm import LLMChain
except ImportError as error:
    raise MissingExtraError(
        'MementoMemory needs the "classic" extra: pip install "langchain-classic>=1.0,<2",'
        ' or pip install ".[classic]" in a checkout of langchain-memento'
    ) from error

# What classic chains add to their own inputs and outputs.
_NOT_QUESTIONS = (*ID_KEYS, "stop", "agent_scratchpad", "intermediate_steps", "input_documents")
_NOT_ANSWERS = ("source_documents", "generated_question", "intermediate_steps", "full_generation")


class _CaseId(str):
    """Carries a call from `load_memory_variables` to `save_context` among the chain's inputs.

    The memory, which calls share, thus holds no state. A copy is a plain string.
    """

    call: Call | None = None

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


class MementoMemory(BaseMemory):
    """Puts the window and recalled text under `memory_key`, and records each exchange.

    `user_id`, `session_id` and `case_id` are read from the chain's inputs, and its result has
    the `case_id` to rate.
    """

    memento: Memento
    memory_key: str = "history"
    input_key: str | None = None
    output_key: str | None = None
    return_messages: bool = False
    session_id: str = "default"
    require_user: bool | None = None
    k: int = DEFAULT_K
    min_confidence: float = DEFAULT_MIN_CONFIDENCE
    max_tokens: int = DEFAULT_MAX_TOKENS

    model_config = {"extra": "forbid"}  # noqa: RUF012

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return self._load(inputs, *self._caller())

    async def aload_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self._load, inputs, *self._caller())

    def _caller(self) -> tuple[Chain | None, dict[str, Any]]:
        """The calling chain and its `configurable`. LangChain tells a memory neither."""
        frame = inspect.currentframe()
        while frame and frame.f_code.co_name not in ("prep_inputs", "aprep_inputs"):
            frame = frame.f_back
        chain = frame.f_locals.get("self") if frame else None
        if not (frame and frame.f_back and isinstance(chain, Chain) and chain.memory is self):
            return None, {}
        return chain, (frame.f_back.f_locals.get("config") or {}).get("configurable", {})

    def _load(
        self, inputs: dict[str, Any], chain: Chain | None, configurable: dict[str, Any]
    ) -> dict[str, Any]:
        # Ignoring a user who was named in the config would merge their memory with others'.
        inputs = {
            key: configurable[key] for key in ("user_id", "session_id") if key in configurable
        } | inputs
        if isinstance(chain, LLMChain):
            fields = [*chain.prompt.input_variables, *chain.prompt.optional_variables]
            if self.memory_key not in fields:
                raise InvalidValueError(
                    f"the chain's prompt has no {{{self.memory_key}}}, so memory would never"
                    f" reach the model; add it, or set memory_key to one of {fields}"
                )
        if all(key in ID_KEYS for key in inputs):  # no question: the caller wants the history
            view = calls.view_for(self.memento, inputs, self.require_user)
            session = calls.session_of(self._ids(inputs))
            context = view._reader.window(session, view._layout, self.max_tokens)
            return {
                self.memory_key: calls.history(
                    context.messages, "", as_messages=self.return_messages
                )
            }
        call = self._begin(inputs)
        case_id = _CaseId(call.case_id)
        case_id.call = call
        # This chain shows its history only to the model that rewrites the search query. It gets
        # the window alone, as the messages that it needs, and cases from `MementoRetriever`.
        rewrites = isinstance(chain, BaseConversationalRetrievalChain)
        history = calls.history(
            call.context.messages,
            "" if rewrites else call.context.text,
            as_messages=self.return_messages or rewrites,
        )
        return {self.memory_key: history, "case_id": case_id}

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        case_id = inputs.get("case_id")
        if isinstance(case_id, _CaseId) and case_id.call:
            call, case_id.call = case_id.call, None
        else:
            call = self._begin(inputs)
        answer = calls.pick(outputs, self.output_key, "output_key", _NOT_ANSWERS)
        steps = [
            {"tool": action.tool, "input": json.loads(json.dumps(action.tool_input, default=str))}
            for action, _ in outputs.get("intermediate_steps", ())
            if hasattr(action, "tool")
        ]
        call.finish(calls.answer_text(answer), steps)
        if case_id is not None:
            inputs["case_id"] = call.case_id  # the chain's result gets a plain string

    def clear(self, *, user_id: str | None = None, session_id: str | None = None) -> None:
        """Empty one session's window. What was learnt stays."""
        view = calls.view_for(self.memento, {"user_id": user_id}, self.require_user)
        view.clear_window(self.session_id if session_id is None else session_id)

    def _ids(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return {"session_id": self.session_id} | {
            key: inputs[key] for key in ID_KEYS if inputs.get(key) is not None
        }

    def _begin(self, inputs: dict[str, Any]) -> Call:
        view = calls.view_for(self.memento, inputs, self.require_user)
        asked = calls.pick(inputs, self.input_key, "input_key", (*_NOT_QUESTIONS, self.memory_key))
        return Call.begin(
            view,
            self._ids(inputs),
            calls.question_text(asked),
            k=self.k,
            min_confidence=self.min_confidence,
            max_tokens=self.max_tokens,
        )
