"""What every adapter does around a call: find whose it is, recall before it, record after."""

import json
import logging
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, get_buffer_string
from pydantic import BaseModel

from langchain_memento import checks
from langchain_memento.errors import ErasedError, InvalidTypeError, InvalidValueError
from langchain_memento.memento import Memento
from langchain_memento.records import Context

logger = logging.getLogger("langchain_memento")

ID_KEYS = ("user_id", "session_id", "case_id")


def view_for(memento: Memento, ids: Mapping[str, Any], require_user: bool | None) -> Memento:
    """The view of the user that a call names."""
    scope, user = memento._scope, ids.get("user_id")
    if user is not None:
        if scope.user and user != scope.user:
            raise InvalidValueError(
                "this adapter was given one user's view, but the call names another user_id;"
                " give it the root view to serve many users"
            )
        return memento.for_user(user)
    if require_user is None:
        require_user = not (scope.user or scope.shared) and bool(memento._reader.users(limit=1))
    if require_user and not scope.user:
        raise InvalidValueError(
            "this call names no user_id, and would share one memory with every other such call;"
            " pass user_id, give the adapter memory.for_user(id), or set require_user=False"
        )
    return memento


def session_of(ids: Mapping[str, Any]) -> str:
    session = ids.get("session_id")
    return "default" if session is None else checks.name("session_id", session)


@dataclass(frozen=True)
class Call:
    """An exchange between its recall and its recording."""

    view: Memento
    session_id: str
    case_id: str
    question: str
    context: Context

    @classmethod
    def begin(cls, view: Memento, ids: Mapping[str, Any], question: str, **recall: Any) -> "Call":
        given, session = ids.get("case_id"), session_of(ids)
        case_id = uuid.uuid4().hex if given is None else checks.name("case_id", given)
        if given is not None and view._reader.has(case_id):
            raise InvalidValueError(f"the case_id {case_id!r} is taken; give each call its own")
        context = view.context(question, session_id=session, **recall)
        return cls(view, session, case_id, question, context)

    def finish(self, answer: str, steps: list[Any] | None = None) -> None:
        if not answer.strip():
            logger.info("case %s was not recorded: the answer holds no text", self.case_id)
            return
        try:
            self.view.record(
                self.question,
                answer,
                session_id=self.session_id,
                steps=steps,
                context=self.context,
                id=self.case_id,
            )
        except ErasedError:
            logger.info("case %s was not recorded: its user was erased meanwhile", self.case_id)


def history(window: list[BaseMessage], recalled: str, *, as_messages: bool) -> Any:
    """The window and then the recalled text, for a prompt with one place for both."""
    if as_messages:
        return [*window, HumanMessage(recalled)] if recalled else window
    return "\n".join(filter(None, [get_buffer_string(window), recalled]))


def pick(values: Mapping[str, Any], key: str | None, setting: str, skip: Collection[str]) -> Any:
    """The value under `key`, or under the only key that can be meant."""
    if key is None:
        keys = [name for name in values if name not in skip]
        candidates = [name for name in keys if isinstance(values[name], str | BaseMessage)] or keys
        if len(candidates) != 1:
            raise InvalidValueError(f"set {setting} to the key that holds the text: {candidates}")
        key = candidates[0]
    if key not in values:
        raise InvalidValueError(f"{setting} is {key!r}, but the keys are {list(values)}")
    return values[key]


def question_text(value: object) -> str:
    return checks.text("the question", str(value.text) if isinstance(value, BaseMessage) else value)


def answer_text(value: object) -> str:
    """Structured output is kept as JSON."""
    if value is None or isinstance(value, str):
        return str(value or "")
    if isinstance(value, BaseMessage):
        return str(value.text)
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError as error:
        raise InvalidTypeError(
            f"the answer cannot be kept as text ({error}); set output_key, or parse it afterwards"
        ) from error
