"""Reads one chat message, as OpenAI's API or LangChain writes it."""

from typing import Any

from langchain_memento.readers import files

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "aimessagechunk": "assistant",
    **{role: role for role in ("system", "tool", "function", "chat")},
}


def from_langchain(message: object) -> dict[str, Any] | None:
    """Gives a `role` to a message from `messages_to_dict`, `model_dump` or `dumpd`.

    Returns `None` for anything else.
    """
    fields = files.fields(message)
    kind = fields.get("type")
    if kind == "constructor" and isinstance(fields.get("id"), list) and fields["id"]:
        kind = str(fields["id"][-1]).removesuffix("Chunk").removesuffix("Message")
    role = _ROLES.get(kind.casefold()) if isinstance(kind, str) else None
    inner = files.fields(fields.get("data", fields.get("kwargs"))) or fields
    if role is None or "content" not in inner:
        return None
    return {"role": role} | fields | inner


def text_of(content: object) -> object:
    """Joins a list of content blocks, of which only some are text. Other content stays as it is."""
    if not isinstance(content, list):
        return content
    texts = [one if isinstance(one, str) else files.fields(one).get("text") for one in content]
    return "\n".join(text for text in texts if isinstance(text, str))
