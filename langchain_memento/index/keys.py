"""Hashes texts and metadata to numbers, which are the same in every process."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from langchain_memento.index.arrays import Column, Mask, Whole


def key(role: str, text: object = "") -> int:
    """Returns a 64-bit hash of a text. `role` keeps hashes for different purposes apart."""
    digest = hashlib.blake2b(f"{role} {text}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def tags(metadata: Mapping[str, Any]) -> list[int]:
    """Returns a tag for each name and value. A record passes a filter if it has all its tags."""
    return [key("tag", json.dumps(_plain(list(pair)), sort_keys=True)) for pair in metadata.items()]


def _plain(value: Any) -> Any:
    """Gives one form to values that Python treats as equal, such as 1, 1.0 and True."""
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
    return int(value) if whole else value


class Tags(Whole):
    """Holds the tags of the record at each position of an index."""

    def __init__(self) -> None:
        self._tags, self._owners = Column(np.int64), Column(np.int32)

    def add(self, position: int, given: Sequence[int]) -> None:
        if given:
            self._tags.extend(given)
            self._owners.extend([position] * len(given))

    def holding(self, wanted: Sequence[int], size: int) -> Mask:
        """Returns a mask of the positions that have every wanted tag."""
        held = np.zeros(size, np.int32)
        for tag in wanted:
            held[self._owners.all[self._tags.all == tag]] += 1
        return np.asarray(held == len(wanted))
