"""What every adapter does around a call: recall before it, record and judge it after."""

import asyncio
import copy
import json
import logging
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from langchain_core.runnables import RunnableConfig, RunnableLambda, ensure_config

from langchain_memento.arguments import checks, defaults
from langchain_memento.errors import ErasedError, InvalidTypeError, NotFoundError, describe
from langchain_memento.integrations.calls import (
    Exchange,
    access,
    endings,
    frames,
    identity,
    per_call,
    tracing,
)
from langchain_memento.integrations.calls.held import Held
from langchain_memento.integrations.calls.per_call import PerCall
from langchain_memento.memento import Memento
from langchain_memento.results import Context, Receipt

logger = logging.getLogger("langchain_memento")

NOTHING = Context(text="", messages=[], cases=[], turns=[], window=[], tokens=0)


@dataclass(frozen=True)
class Reply:
    """An answer to record. `unfinished` says why the model stopped early, if it did."""

    text: str
    steps: list[Any]
    unfinished: str | None = None


Judge = Callable[[Exchange], float | Awaitable[float | None] | None]
OnError = Literal["raise", "log"]


@dataclass(frozen=True)
class Policy:
    """An adapter's settings. They are checked at once, since later errors may only be logged."""

    memento: Memento
    require_user: bool | None
    on_error: OnError
    k: int = defaults.K
    min_confidence: float | None = None
    max_tokens: int = defaults.MAX_TOKENS
    judge: Judge | None = None
    metadata: PerCall = None
    filter: PerCall = None
    conversation: bool | None = None
    held: Held[Context] = field(default_factory=Held, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.memento, Memento):
            raise InvalidTypeError(f"expected a Memento, got {type(self.memento).__name__}")
        checks.one_of("on_error", self.on_error, get_args(OnError))
        checks.flag("require_user", self.require_user)
        checks.flag("conversation", self.conversation)
        if not (self.judge is None or callable(self.judge)):
            raise InvalidTypeError("judge must be a function from an exchange to a reward or None")
        checks.count("k", self.k)
        checks.min_confidence(self.min_confidence)
        checks.count("max_tokens", self.max_tokens)
        for label, setting in (("metadata", self.metadata), ("filter", self.filter)):
            checks.metadata(label, None if callable(setting) else setting)

    @contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        """Under `on_error="log"`, a failure ends the block and the caller goes on after it."""
        try:
            yield
        except Exception as error:
            if self.on_error == "raise" or isinstance(error, identity.RefusedError):
                raise
            # No traceback, since it may quote the key.
            logger.error("%s failed, and was skipped: %s", doing, describe(error))

    def view(self, ids: Mapping[str, Any]) -> Memento | None:
        """The view of the user that a call names, or `None` if memory failed."""
        view = identity.named_view(self.memento, ids.get("user_id"))
        with self.guarded("recall"):
            return identity.refuse_anonymous(view, self.require_user)
        return None

    def claim(
        self, ids: Mapping[str, Any], config: RunnableConfig | None = None, inputs: object = None
    ) -> "Call":
        """Settles whose call this is, with its metadata and filter, and refuses a wrong one."""
        given, session, view = ids.get("case_id"), identity.session_of(ids), self.view(ids)
        case_id = uuid.uuid4().hex if given is None else checks.name("case_id", given)
        metadata = per_call.value("metadata", self.metadata, config, inputs)
        filter = per_call.value("filter", self.filter, config, inputs)
        conversation = not frames.tool_config() if self.conversation is None else self.conversation
        call = Call(self, view, session, case_id, metadata, filter, conversation)
        with self.guarded("recall"):
            if not (view and given is not None and access.has_record(view, case_id)):
                return call
            if identity.is_replay(config):
                return replace(call, case_id=uuid.uuid4().hex)
            raise identity.RefusedError(f"the case_id {case_id!r} is taken; give each call its own")
        return replace(call, view=None)


@dataclass(frozen=True)
class Call:
    """An exchange on its way. Once memory has failed it has no `view`, and is not recorded."""

    policy: Policy
    view: Memento | None
    session_id: str = ""  # a search has no session and no case
    case_id: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    filter: dict[str, Any] = field(default_factory=dict)
    conversation: bool = True
    question: str = ""
    context: Context = NOTHING
    receipt: Receipt | None = None

    def recalled(self, question: str | None, config: RunnableConfig | None = None) -> "Call":
        view, policy = self.view, self.policy
        if view and question is not None:
            with policy.guarded("recall"), tracing.retriever_run(view, question, config) as found:
                context = view.context(
                    checks.text("the question", question),
                    session_id=self.session_id or None,
                    k=policy.k,
                    min_confidence=policy.min_confidence,
                    max_tokens=policy.max_tokens,
                    filter=self.filter,
                    conversation=self.conversation,
                )
                found += [*context.cases, *context.notes, *context.turns]
                return replace(self, question=question, context=context, receipt=context.receipt)
        return replace(self, view=None)

    def branched(self, answer: str | None = None) -> "Call":
        """A replay of a recorded run gets an id of its own, unless it only repeats the `answer`."""
        with self.policy.guarded("recall"):
            if self.view and access.has_record(self.view, self.case_id):
                first = self.view.get(self.case_id)
                if (first.input, first.output) != (self.question, answer):
                    given = identity.ids_in().get("case_id")
                    is_free = given and not access.has_record(self.view, given)
                    return replace(self, case_id=str(given) if is_free else uuid.uuid4().hex)
        return self

    def hold(self, run: str) -> None:
        """Keeps what was recalled for the run's next model call, but never stores it.

        A prompt with a changed start misses the provider's cache, and Claude refuses the thinking
        blocks that follow it.
        """
        if self.view:
            self.policy.held.keep(self._key(self.question, run), self.context)

    def release(self, question: str, run: str) -> Context | None:
        """Returns what `hold` kept, and stops keeping it."""
        return self.policy.held.pop(self._key(question, run), None)

    def _key(self, question: str, run: str) -> str:
        scope = repr(self.view and self.view.scope)
        return json.dumps([scope, self.session_id, self.filter, question, run], sort_keys=True)

    def resumed(self, question: str, run: str, config: RunnableConfig | None = None) -> "Call":
        """Reuses what the run was shown before, unless some of that has been removed since."""
        if self.view and (context := self.release(question, run)):
            with self.policy.guarded("recall"):
                if not access.shows_removed_text(self.view, context):
                    return replace(
                        self, question=question, context=context, receipt=context.receipt
                    )
        return self.recalled(question, config)

    def finish(self, reply: Reply, config: RunnableConfig | None = None) -> bool:
        """Records the exchange, and has a whole answer judged. Returns whether it was recorded."""
        recorded = self._record(reply)
        if recorded and self.policy.judge and not reply.unfinished:
            with self.policy.guarded("the judge"):
                judge = RunnableLambda(self.policy.judge, name="judge")
                self._rate(judge.invoke(self._exchange(reply), _quiet(config)))
        return recorded

    async def afinish(self, reply: Reply, config: RunnableConfig | None = None) -> bool:
        recorded = await asyncio.to_thread(self._record, reply)
        if recorded and self.policy.judge and not reply.unfinished:
            with self.policy.guarded("the judge"):
                judge = RunnableLambda(self.policy.judge, name="judge")
                reward = await judge.ainvoke(self._exchange(reply), _quiet(config))
                await asyncio.to_thread(self._rate, reward)
        return recorded

    def _exchange(self, reply: Reply) -> Exchange:
        return Exchange(self.question, reply.text, copy.deepcopy(reply.steps))

    def _record(self, reply: Reply) -> bool:
        if self.view is None:
            return False
        if not reply.text.strip():
            logger.info("case %s was not recorded: the answer holds no text", self.case_id)
            return False
        answer, ending = endings.marked(reply.text, reply.unfinished)
        question, steps = self.question, reply.steps
        if any(step.get("tool") == "forget" for step in steps):  # which would store it again
            question, answer, steps = "(A request to forget something.)", "(Its reply.)", []
        with self.policy.guarded("recording"):
            try:
                self.view.record(
                    question,
                    answer,
                    session_id=self.session_id,
                    steps=steps,
                    metadata=self.metadata | (ending or {}),
                    context=self.receipt,
                    conversation=self.conversation,
                    id=self.case_id,
                )
                return True
            except ErasedError:
                logger.info("case %s was not recorded: its user was erased meanwhile", self.case_id)
        return False

    def _rate(self, reward: object) -> None:
        if self.view and reward is not None:
            advice = "; return None to leave the case unrated"
            checked = checks.share("the judge's reward", reward, advice)
            try:
                self.view.feedback(self.case_id, checked, source="judge")
            except NotFoundError:
                logger.info("case %s was not rated: it was removed meanwhile", self.case_id)


def _quiet(config: RunnableConfig | None) -> RunnableConfig:
    """Keeps the tokens of a judge's own model out of a graph's stream."""
    config = ensure_config(config)
    return {
        "callbacks": config["callbacks"],
        "configurable": config["configurable"],
        "tags": [*config["tags"], "nostream"],
    }
