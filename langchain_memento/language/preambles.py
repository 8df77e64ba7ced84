"""Finds the instructions that a program puts around every question, and takes them off."""

import re
from collections.abc import Sequence

from langchain_memento.language.splitting import CHUNK_CHARACTERS, ends, words

_BREAK = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？：])|\n")  # noqa: RUF001
# Two questions can share this much by chance, as "My card was stolen." is shared. More is a
# preamble, and so is anything that this many questions all share.
_SENTENCES, _WORDS, _QUESTIONS = 2, 20, 3


def may_have_one(query: str) -> bool:
    return len(_sentences(query)) > 1


def preamble(query: str, stored: Sequence[str]) -> list[str]:
    """Returns the sentences of the query's preamble, if it has one. `stored` is nearest first."""
    asked = _sentences(query)
    others = [question for question in stored if question != ends(query)]
    if not others:
        return []
    shared = [sentence for sentence in asked if sentence in others[0]]
    if not shared or len(shared) == len(asked):
        return []
    everywhere = len(others) >= _QUESTIONS and all(
        sentence in question for question in others for sentence in shared
    )
    is_long = len(shared) > _SENTENCES or len(words(" ".join(shared))) > _WORDS
    return shared if everywhere or is_long else []


def without(preamble: Sequence[str], question: str) -> str:
    """Returns the question's own sentences, or all of it if it has none or shares none."""
    sentences, whole = _sentences(question), " ".join(preamble)
    own = [sentence for sentence in sentences if sentence not in whole]
    return " ".join(own) if 0 < len(own) < len(sentences) else question


def _sentences(question: str) -> list[str]:
    """A long question is known by its start and its end, which may both be cut in mid-sentence."""
    parts = [question]
    if len(question) > 2 * CHUNK_CHARACTERS:
        parts = [question[:CHUNK_CHARACTERS], question[-CHUNK_CHARACTERS:]]
    return [one.strip() for part in parts for one in _BREAK.split(part) if one.strip()]
