"""Finds the stored value that a caller expected, or that an agent's words refer to."""

import json
import re
from collections.abc import Sequence

from langchain_memento import language
from langchain_memento.arguments import checks
from langchain_memento.store.rows import Row

# What matching by words would miss: 5 is neither 5.5 nor -5, and C is not C++.
_EXACT = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,:]\d+)*|[+#]")
_SENTENCE_WORDS = 2  # "dark blue" is another value than "blue"; "it is blue" is a sentence


def as_text(label: str, claim: object) -> str:
    if isinstance(claim, str):
        return checks.text(label, claim)
    value = checks.as_json(label, claim, checks.MAX_TEXT_BYTES)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def equal(claim: str, values: Sequence[Row]) -> Row | None:
    """The latest value that differs only in letter case, spacing or a closing mark."""
    wanted = language.canonical(claim)
    return next((row for row in reversed(values) if language.canonical(_text(row)) == wanted), None)


def mentioned(sentence: str, values: Sequence[Row]) -> Row | None:
    """The latest value that a sentence holds, other than as a part of another that it holds."""
    room = len(language.words(sentence)) - _SENTENCE_WORDS
    latest = {_text(row): row for row in values}
    held = [text for text in latest if len(language.words(text)) <= room and holds(sentence, text)]
    whole = [a for a in held if not any(holds(b, a) and not holds(a, b) for b in held)]
    return max((latest[text] for text in whole), key=lambda row: row.pk, default=None)


def holds(text: str, part: str) -> bool:
    return language.holds(text, part) and set(_EXACT.findall(part)) <= set(_EXACT.findall(text))


def _text(row: Row) -> str:
    return as_text("value", row.fact["value"])
