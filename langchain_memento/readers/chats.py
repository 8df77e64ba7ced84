"""Reads turns from chats that were saved as JSON."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from langchain_memento.errors import InvalidValueError
from langchain_memento.language import counted
from langchain_memento.readers import files
from langchain_memento.readers.cases import Format, Reading, digest
from langchain_memento.writing import drafts

_NOT_SAID = ("system", "developer", "tool", "function")
_TIME = TypeAdapter(datetime)
_Message = tuple[str, Any]  # where it is in the file, and its value


def is_chat(first: object, format: Format) -> bool:
    """By a file's first value. A case may have a column called role too."""
    names = _fields(first[0] if isinstance(first, list) and first else first)
    return bool(names.keys() & {"role", "messages"}) and "input" not in format.columns(names)


def read(values: Sequence[tuple[int, Any]]) -> Reading:
    """`add_turns`'s dicts. Each conversation is a session, named by its id or its content."""
    turns, total = [], 0
    for name, messages in _conversations(values):
        said: list[dict[str, Any]] = []
        for where, message in messages:
            with files.place(where):
                said += filter(None, [_turn(message)])
        session = digest(said) if name is None else name
        turns += [
            turn | {"session_id": session, "id": digest([session, n, turn])}
            for n, turn in enumerate(said)
        ]
        total += len(messages)
    notes = []
    if left := total - len(turns):
        notes.append(f"Not read: {counted(left, 'system, tool or textless message')}.")
    return Reading(list({turn["id"]: turn for turn in turns}.values()), notes)


def _conversations(values: Sequence[tuple[int, Any]]) -> list[tuple[str | None, list[_Message]]]:
    loose: dict[str | None, list[_Message]] = {}
    whole = []
    for line, value in values:
        fields = _fields(value)
        messages = value if isinstance(value, list) else fields.get("messages")
        name = fields.get("session_id", fields.get("conversation_id"))
        if isinstance(messages, list):
            placed = [(f"line {line}, message {n}", one) for n, one in enumerate(messages, 1)]
            whole.append((None if name is None else str(name), placed))
        else:
            loose.setdefault(None if name is None else str(name), []).append(
                (f"line {line}", value)
            )
    return [*loose.items(), *whole]


def _turn(message: object) -> dict[str, Any] | None:
    fields = _fields(message)
    role, content = fields.get("role"), fields.get("content")
    if not isinstance(role, str) or ("content" not in fields and "tool_calls" not in fields):
        raise InvalidValueError('a message needs both, as in {"role": "user", "content": "Hello"}')
    if isinstance(content, list):  # blocks, of which only some are text
        texts = [
            block if isinstance(block, str) else _fields(block).get("text") for block in content
        ]
        content = "\n".join(text for text in texts if isinstance(text, str))
    if role.strip().casefold() in _NOT_SAID or content is None or not str(content).strip():
        return None
    turn = {
        "speaker": role.strip(),
        "text": content.strip() if isinstance(content, str) else content,
    }
    at = next(filter(None, map(fields.get, ("at", "timestamp", "created_at"))), None)
    if at is not None:
        turn["at"] = _time(at)
    drafts.turn(turn)
    return turn


def _time(value: object) -> str:
    try:
        return _TIME.validate_python(value).isoformat()
    except ValidationError:
        raise InvalidValueError(
            f"the time {value!r} is neither ISO 8601, as in 2026-03-09T14:30:00Z, nor Unix time"
        ) from None


def _fields(value: object) -> dict[str, Any]:
    return {files.column(k): v for k, v in value.items()} if isinstance(value, dict) else {}
