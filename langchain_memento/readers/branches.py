"""Follows one branch of a conversation in which messages were edited or written again."""

from collections.abc import Mapping

from langchain_memento.errors import InvalidValueError


def leading_to(last: object, parents: Mapping[str, object]) -> list[str]:
    """The ids from the first message to `last`. `parents` maps each id to the one before it."""
    ids: list[str] = []
    while isinstance(last, str) and last in parents:
        if len(ids) == len(parents):
            raise InvalidValueError("its messages follow each other in a circle")
        ids.append(last)
        last = parents[last]
    return ids[::-1]
