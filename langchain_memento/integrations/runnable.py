"""The adapter for LCEL chains and bare chat models."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import AIMessage, BaseMessageChunk
from langchain_core.output_parsers import BaseCumulativeTransformOutputParser, ListOutputParser
from langchain_core.runnables import AddableDict, Runnable, RunnableConfig
from langchain_core.runnables.config import get_config_list
from langchain_core.runnables.utils import ConfigurableFieldSpec

from langchain_memento.arguments import checks, defaults
from langchain_memento.errors import InvalidTypeError, InvalidValueError
from langchain_memento.integrations.calls import endings, identity, messages, placement, values
from langchain_memento.integrations.calls.call import Call, Judge, OnError, Policy, Reply
from langchain_memento.integrations.calls.identity import ID_KEYS
from langchain_memento.integrations.calls.per_call import PerCall
from langchain_memento.integrations.calls.placement import FindQuestion, InKeys, InMessages
from langchain_memento.memento import Memento

Output = TypeVar("Output")
Configs = RunnableConfig | Sequence[RunnableConfig] | None


def with_memento(
    runnable: Runnable[Any, Output],
    memento: Memento,
    *,
    query: FindQuestion | None = None,
    input_key: str | None = None,
    output_key: str | None = None,
    context_key: str = "memory",
    history_key: str | None = None,
    judge: Judge | None = None,
    on_error: OnError = "raise",
    require_user: bool | None = None,
    k: int = defaults.K,
    min_confidence: float | None = None,
    max_tokens: int = defaults.MAX_TOKENS,
    metadata: PerCall = None,
    filter: PerCall = None,
    conversation: bool | None = None,
) -> Runnable[Any, Output]:
    """Recall before each call of a chat model or a chain, and record its finished answer.

    `user_id`, `session_id` and `case_id` come from `configurable`.

    Args:
        query: For a model: finds the question in its messages. By default, the user's last.
        input_key: For a chain: the input that holds the question, if several could.
        output_key: The output that holds the answer, if the result is a dict.
        context_key: For a chain: the input that gets the recalled text.
        history_key: For a chain: the input that gets the window. By default `context_key` does.
        judge: Rates each recorded exchange: returns a reward, or `None`.
        on_error: When memory fails: "raise", or "log" and answer without it.
        require_user: Whether to refuse a call with no `user_id`. By default, once there are users.
        metadata: Stored with each exchange. It is a dict, or a function of the call's config.
        filter: The metadata that a recalled record must have, given in the same way.
        conversation: If false, each call stands alone: it is shown no turns, and stores only its
            case. By default, that holds for a call inside a tool.
    """
    if not isinstance(runnable, Runnable) or not isinstance(memento, Memento):
        raise InvalidTypeError("with_memento takes a LangChain runnable, and then a Memento")
    if not (query is None or callable(query)):
        raise InvalidTypeError("query must be a function from the messages to the question")
    keys = {"input_key": input_key, "output_key": output_key, "history_key": history_key}
    for label, key in (*keys.items(), ("context_key", context_key)):
        checks.instance(label, key, str)
    recall = (k, min_confidence, max_tokens)
    return _WithMemento(
        runnable,
        Policy(memento, require_user, on_error, *recall, judge, metadata, filter, conversation),
        placement.for_runnable(runnable, query, input_key, context_key, history_key),
        output_key,
    )


class _WithMemento(Runnable[Any, Output]):
    """A run of its own in the callbacks, so that one trace holds the recall and the answer."""

    def __init__(
        self,
        runnable: Runnable[Any, Output],
        policy: Policy,
        place: InMessages | InKeys,
        output_key: str | None,
    ) -> None:
        self.name = "with_memento"
        self._runnable, self._policy = runnable, policy
        self._place, self._output_key = place, output_key
        self._parses_json = placement.has_part(runnable, BaseCumulativeTransformOutputParser)
        self._streams_items = placement.has_part(runnable, ListOutputParser)

    @property
    def InputType(self) -> Any:
        return self._runnable.InputType if isinstance(self._place, InMessages) else dict[str, Any]

    @property
    def OutputType(self) -> Any:
        return self._runnable.OutputType

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        inner = self._runnable.config_specs
        ours = [key for key in ID_KEYS if key not in {spec.id for spec in inner}]
        return [*inner, *(ConfigurableFieldSpec(key, str | None, is_shared=True) for key in ours)]

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Output:
        def run(input: Any, run_manager: object, config: RunnableConfig) -> Output:
            call, filled, last = self._begin(input, config)
            output = self._runnable.invoke(filled, config, **kwargs)
            call.finish(self._reply(call, filled, output, last), config)
            return output

        return self._call_with_config(run, input, config)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Output:
        async def run(input: Any, run_manager: object, config: RunnableConfig) -> Output:
            call, filled, last = await asyncio.to_thread(self._begin, input, config)
            output = await self._runnable.ainvoke(filled, config, **kwargs)
            await call.afinish(self._reply(call, filled, output, last), config)
            return output

        return await self._acall_with_config(run, input, config)

    # Both streams record after their loop, which a failed or abandoned one never reaches.
    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Output]:
        def run(_: object, run_manager: object, config: RunnableConfig) -> Iterator[Output]:
            call, filled, last = self._begin(input, config)
            output = None
            for chunk in self._runnable.stream(filled, config, **kwargs):
                output = _joined(output, chunk, self._streams_items)
                yield chunk
            call.finish(self._reply(call, filled, output, last), config)

        return self._transform_stream_with_config(iter([input]), run, config)

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Output]:
        async def inputs() -> AsyncIterator[Any]:
            yield input

        async def run(
            _: object, run_manager: object, config: RunnableConfig
        ) -> AsyncIterator[Output]:
            call, filled, last = await asyncio.to_thread(self._begin, input, config)
            output = None
            async for chunk in self._runnable.astream(filled, config, **kwargs):
                output = _joined(output, chunk, self._streams_items)
                yield chunk
            await call.afinish(self._reply(call, filled, output, last), config)

        return self._atransform_stream_with_config(inputs(), run, config)

    def batch(self, inputs: list[Any], config: Configs = None, **kwargs: Any) -> list[Output]:
        return super().batch(inputs, _one_id_each(config, len(inputs)), **kwargs)

    async def abatch(
        self, inputs: list[Any], config: Configs = None, **kwargs: Any
    ) -> list[Output]:
        return await super().abatch(inputs, _one_id_each(config, len(inputs)), **kwargs)

    def _begin(self, input: Any, config: RunnableConfig) -> tuple[Call, Any, endings.LastReply]:
        ids = identity.ids_in(config)
        for key in ID_KEYS if isinstance(input, Mapping) else ():
            if key in input and key not in ids:  # a prompt would drop it without a word
                raise InvalidValueError(
                    f'pass {key} as config={{"configurable": {{"{key}": ...}}}}, not as an input'
                )
        call, question = self._policy.claim(ids, config, input), self._place.question(input)
        run = self._place.first_tool_call(input) if isinstance(self._place, InMessages) else None
        if question and run:
            call = call.resumed(question, run, config)
        else:
            call = call.recalled(question, config)
        last, callbacks = endings.LastReply(), config["callbacks"]
        assert isinstance(callbacks, BaseCallbackManager)  # this run's own, for its children
        callbacks.add_handler(last)
        return call, self._place.fill(input, call.context), last

    def _reply(self, call: Call, filled: Any, output: object, last: endings.LastReply) -> Reply:
        """Returns the answer, with the tool calls made since the question."""
        if isinstance(output, Mapping):
            output = self._answer_in(output, filled)
        if isinstance(output, AIMessage) and output.tool_calls:
            if isinstance(self._place, InMessages):
                call.hold(self._place.first_tool_call([*filled, output]) or "")
            return Reply("", [])  # not an answer yet: the caller runs the tools and calls again
        since = filled[messages.question_at(filled) :] if isinstance(filled, list) else []
        return Reply(values.answer_text(output), values.steps_in(since), last.unfinished)

    def _answer_in(self, output: Mapping[str, Any], filled: Any) -> Any:
        if self._output_key:
            return values.pick(output, self._output_key, "output_key", ())
        if "parsed" in output and "raw" in output:  # structured output, with `include_raw`
            return output["parsed"]
        inputs = list(filled) if isinstance(filled, Mapping) else []
        # A chain may pass its inputs on, and recalled text must not be stored as an answer.
        passed_on = isinstance(self._place, InKeys) and self._place.context_key in output
        if (self._parses_json or isinstance(self._place, InMessages)) and not passed_on:
            return dict(output)
        return values.pick(output, None, "output_key", inputs)


def _joined(so_far: Any, chunk: Any, items: bool) -> Any:
    """Text, messages, `AddableDict`s and a list parser's `items` add up; others replace."""
    if isinstance(chunk, AddableDict) and isinstance(so_far, Mapping):
        return AddableDict(
            so_far, **{key: _joined(so_far.get(key), chunk[key], items) for key in chunk}
        )
    if so_far is not None and (
        isinstance(chunk, str | BaseMessageChunk) or (items and isinstance(chunk, list))
    ):
        return so_far + chunk
    return chunk


def _one_id_each(config: Configs, count: int) -> list[RunnableConfig]:
    configs = get_config_list(config, count)
    given = [
        (str(ids.get("user_id")), str(ids["case_id"]))
        for ids in map(identity.ids_in, configs)
        if ids.get("case_id") is not None
    ]
    if len(set(given)) < len(given):
        raise InvalidValueError(
            "items of this batch share a case_id; pass a list of configs, each with its own"
        )
    return configs
