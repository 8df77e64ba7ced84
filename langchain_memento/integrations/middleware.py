"""The adapter for `create_agent`."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, NotRequired, Self, TypedDict, cast

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolMessage
from langchain_core.utils.utils import LC_AUTO_PREFIX, LC_ID_PREFIX
from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from langchain_memento.arguments import defaults
from langchain_memento.errors import needing_extra
from langchain_memento.integrations.calls import endings, identity, messages, placement, values
from langchain_memento.integrations.calls.call import Call, Judge, OnError, Policy, Reply
from langchain_memento.integrations.calls.per_call import PerCall
from langchain_memento.memento import Memento
from langchain_memento.results import Receipt

with needing_extra("MementoMiddleware", "agents"):
    from langchain.agents.middleware.types import (
        AgentMiddleware,
        AgentState,
        ExtendedModelResponse,
        ModelRequest,
        ModelResponse,
        OmitFromInput,
        OmitFromOutput,
        PrivateStateAttr,
    )
    from langgraph.channels import LastValue
    from langgraph.runtime import Runtime
    from langgraph.types import Command

# Where HumanInTheLoopMiddleware keeps a reviewer's edits. The messages keep the model's calls.
_EDITS = "hitl_edited_tool_calls"


class _Run(TypedDict):
    """A run under way. It is checkpointed, so another process can resume it after an interrupt.

    It holds the question and the steps, as a summary may replace their messages, but never
    recalled text.
    """

    user_id: str | None
    session_id: str
    case_id: str
    metadata: NotRequired[dict[str, Any]]
    filter: NotRequired[dict[str, Any]]
    conversation: NotRequired[bool]
    question: NotRequired[str]
    asked: NotRequired[list[str]]  # the id and the text of the question's message in the thread
    window: NotRequired[bool]  # whether the model needs it, the thread having no history
    steps: NotRequired[list[dict[str, Any]]]
    shown: NotRequired[str]  # the receipt of the latest recall, as JSON
    reply: NotRequired[str | None]  # the id of the model's last message
    final: NotRequired[bool]  # whether that message is an answer
    direct: NotRequired[list[str]]  # the tools whose results are an answer


class _RunChannel(LastValue[Any]):
    """LangGraph streams private state too, so a run is masked everywhere but in a checkpoint."""

    def checkpoint(self) -> Any:
        return _unmasked(super().checkpoint())

    def from_checkpoint(self, checkpoint: Any) -> Self:
        return super().from_checkpoint(_masked(checkpoint))


def _masked(run: object) -> object:
    return SecretStr(json.dumps(run)) if isinstance(run, dict) else run


def _unmasked(kept: object) -> Any:
    """A strict checkpointer restores a masked write as plain text."""
    text = kept.get_secret_value() if isinstance(kept, SecretStr) else kept
    return json.loads(text) if isinstance(text, str) else text


class _State(AgentState[Any]):
    # Tools that hand back their inner agents' state may write this several times in one step.
    case_id: NotRequired[Annotated[str | None, OmitFromInput, lambda _, latest: latest]]
    user_id: NotRequired[Annotated[Any, OmitFromOutput]]  # an input only so that it can be refused
    memento_run: NotRequired[Annotated[Any, _RunChannel, PrivateStateAttr]]


class MementoMiddleware(AgentMiddleware[_State, Any, Any]):
    """Recalls once for an agent's run, shows that to each model call, and records the run.

    `user_id`, `session_id` and `case_id` come from the runtime context or `configurable`, and
    the session is otherwise the thread id. The result has the `case_id` to rate, which is
    `None` if nothing was recorded. The keywords mean what those of `with_memento` do.
    """

    state_schema = _State

    def __init__(
        self,
        memento: Memento,
        *,
        judge: Judge | None = None,
        on_error: OnError = "raise",
        require_user: bool | None = None,
        k: int = defaults.K,
        min_confidence: float | None = None,
        max_tokens: int = defaults.MAX_TOKENS,
        metadata: PerCall = None,
        filter: PerCall = None,
        conversation: bool | None = None,
    ) -> None:
        recall = (k, min_confidence, max_tokens)
        self._policy = Policy(
            memento, require_user, on_error, *recall, judge, metadata, filter, conversation
        )

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        ids = identity.ids_in()
        user = ids.get("user_id")
        if state.get("user_id") is not None and not (user or self._policy.memento.scope.user):
            raise identity.RefusedError('pass user_id as context={"user_id": ...}, not as an input')
        call = self._policy.claim(ids)
        run = _Run(
            user_id=user,
            session_id=call.session_id,
            case_id=call.case_id,
            metadata=call.metadata,
            filter=call.filter,
            conversation=call.conversation,
        )
        return {"case_id": None, "memento_run": _masked(run) if call.view else None}

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        run, filled = self._recall(request)
        return _noted(run, request, handler(request.override(messages=filled)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        run, filled = await asyncio.to_thread(self._recall, request)
        return _noted(run, request, await handler(request.override(messages=filled)))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        call, reply = self._ending(state)
        case_id = call.case_id if call and call.finish(reply) else None
        return {"case_id": case_id, "memento_run": None}

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        call, reply = await asyncio.to_thread(self._ending, state)
        case_id = call.case_id if call and await call.afinish(reply) else None
        return {"case_id": case_id, "memento_run": None}

    def _call(self, run: _Run) -> Call:
        """A run keeps its first ids, metadata and filter, so resuming need not give them again."""
        view = identity.named_view(self._policy.memento, run["user_id"])
        if identity.ids_in().get("user_id") not in (None, view.scope.user):
            raise identity.RefusedError("this run began under another user_id; resume it as theirs")
        settings = run.get("metadata", {}), run.get("filter", {}), run.get("conversation", True)
        return Call(self._policy, view, run["session_id"], run["case_id"], *settings)

    def _recall(self, request: ModelRequest[Any]) -> tuple[_Run | None, list[AnyMessage]]:
        state = cast(_State, request.state)
        run: _Run | None = _unmasked(state.get("memento_run"))
        if run is None:
            return None, request.messages
        call = self._call(run).branched()
        is_branch = call.case_id != run["case_id"]
        if "question" not in run or _is_edited(run, state, is_branch):
            run = _asked(run, request.messages, state)
        if run is None:
            return None, request.messages
        if is_branch or identity.is_replay():
            # The window ends with the branch that was left.
            run = run | {"case_id": call.case_id, "window": False}
        call = call.resumed(run["question"], run["case_id"])
        call.hold(run["case_id"])
        if call.view is None:
            return None, request.messages
        receipt = call.context.receipt
        if earlier := _receipt(run):  # an erasure since the first recall must stop the recording
            receipt = replace(receipt, erasures=earlier.erasures)
        filled = placement.with_context(request.messages, call.context, add_window=run["window"])
        return (
            run | {"steps": _steps(run, state), "shown": receipt.to_json()},
            cast(list[AnyMessage], filled),
        )

    def _ending(self, state: _State) -> tuple[Call | None, Reply]:
        run: _Run | None = _unmasked(state.get("memento_run"))
        if run and "question" in run:
            call = replace(self._call(run), question=run["question"], receipt=_receipt(run))
            call.release(run["question"], run["case_id"])
            if reply := _answer(run, state):
                return call.branched(reply.text), reply
        return None, Reply("", [])


def _receipt(run: _Run) -> Receipt | None:
    return Receipt.from_json(run["shown"]) if "shown" in run else None


def _asked(run: _Run, given: Sequence[BaseMessage], state: _State) -> _Run | None:
    """Returns the run with its question, which other middleware has redacted by now."""
    at = messages.question_at(given)
    if at is None or not (question := values.question_text(given[at])):
        return None
    history = any(isinstance(m, AIMessage) or messages.is_summary(m) for m in given[:at])
    return run | {
        "question": question,
        "asked": _last_asked(state),
        "window": not history,
        "steps": values.steps_in(given[at:]),
        "reply": None,
    }


def _last_asked(state: _State) -> list[str]:
    last = next(filter(messages.is_users, reversed(state["messages"])), None)
    return [last.id or "", values.question_text(last)] if last else []


def _is_edited(run: _Run, state: _State, is_branch: bool) -> bool:
    """Whether `update_state` has changed the question.

    A tool may add a human message too, so an added one counts only where a replay branches off.
    """
    first, last = run.get("asked"), _last_asked(state)
    if not first or not last or first == last:
        return False
    is_gone = all(message.id != first[0] for message in state["messages"])
    return first[0] == last[0] or is_gone or is_branch


def _noted(
    run: _Run | None, request: ModelRequest[Any], response: ModelResponse[Any]
) -> ExtendedModelResponse[Any]:
    if run:
        reply = _reply(response)
        direct = [t.name for t in request.tools if not isinstance(t, Mapping) and t.return_direct]
        final = reply is not None and (
            response.structured_response is not None or not reply.tool_calls
        )
        run = run | {"reply": reply.id if reply else None, "final": final, "direct": direct}
    return ExtendedModelResponse(response, Command(update={"memento_run": _masked(run)}))


def _reply(response: ModelResponse[Any]) -> AIMessage | None:
    """The model's message, unless it is structured output that was sent back as invalid."""
    if response.structured_response is None and any(m.type == "tool" for m in response.result):
        return None
    for message in response.result:
        # Middleware may answer for a model that failed. Only a model's run replaces an auto id.
        id = message.id or LC_AUTO_PREFIX
        made_up = id.startswith(LC_AUTO_PREFIX) and not id.startswith(LC_ID_PREFIX)
        if isinstance(message, AIMessage) and not made_up:
            return message
    return None


def _since_reply(run: _Run, state: _State) -> list[AnyMessage]:
    """The model's last message and all that followed it. Empty if the model did not write it."""
    thread = state["messages"]
    for at in reversed(range(len(thread))):
        if thread[at].id == run.get("reply"):
            return thread[at:]
    return []


def _steps(run: _Run, state: _State) -> list[dict[str, Any]]:
    edits = cast(dict[str, Any], state).get(_EDITS)
    return run["steps"] + values.steps_in(_since_reply(run, state), edits)


def _answer(run: _Run, state: _State) -> Reply | None:
    """The answer and its steps, unless a call limit or a failure had the last word."""
    ending = _since_reply(run, state)
    results = ending[1:]
    if not ending or not all(isinstance(m, ToolMessage) and m.status != "error" for m in results):
        return None
    if run["final"] and not results:
        unfinished = endings.unfinished_reply(ending[0])
        return Reply(values.answer_text(ending[0]), run["steps"], unfinished)
    if run["final"] and (structured := state.get("structured_response")) is not None:
        return Reply(values.answer_text(to_jsonable_python(structured)), run["steps"])
    # A result names the tool that ran, which a reviewer may have put in place of the model's.
    if results and (run["final"] or all(one.name in run.get("direct", ()) for one in results)):
        said = (values.answer_text(messages.result(one)) for one in results)
        return Reply("\n".join(said), _steps(run, state))
    return None
