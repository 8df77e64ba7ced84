"""Reads ShareGPT's format, in which many chat data sets are published."""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_memento.errors import InvalidValueError
from langchain_memento.readers import files
from langchain_memento.readers.sources import Source

_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "model"), "assistant"),
    **dict.fromkeys(("function_call", "function_response", "observation"), "tool"),
}


def recognises(fields: Mapping[str, Any]) -> bool:
    listed = fields.get("conversations")
    return isinstance(listed, list) and all(
        files.fields(one).keys() & {"from", "role"} for one in listed[:1]
    )


def conversations(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each conversation, in the shape that `chats` reads.

    Its `id` does not name the session, since many files number theirs from 0.
    """
    for where, value in source():
        fields = files.fields(value)
        listed = fields.pop("conversations", None)
        if not isinstance(listed, list):
            raise InvalidValueError(f"{where}: a ShareGPT entry needs a list of conversations")
        yield where, fields | {"messages": [_message(files.fields(one)) for one in listed]}


def _message(fields: dict[str, Any]) -> dict[str, Any]:
    if "from" in fields:
        speaker = fields.pop("from")
        fields["role"] = _ROLES.get(str(speaker).casefold(), speaker)
    if "value" in fields:
        fields["content"] = fields.pop("value")
    return fields
