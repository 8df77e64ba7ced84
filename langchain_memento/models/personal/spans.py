"""Spans, which say where a detail stands in a text, and the patterns that all finders use."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

# What may stand between a label and its value, in a sentence or in JSON.
AFTER_LABEL = r"""[\s:=#."'(*-]{0,6}(?:(?:is|was)[\s:#"']{1,4})?"""
MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_LABEL_REACH = 48


class Span(NamedTuple):
    start: int
    end: int
    placeholder: str


def pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.IGNORECASE | regex.VERBOSE)


def before(text: str, position: int) -> str:
    """The few words before a position, in which a label may stand."""
    return text[max(position - _LABEL_REACH, 0) : position]


def replace(text: str, spans: Iterable[Span]) -> str:
    """Put each span's placeholder in its place. Spans that overlap become one placeholder."""
    pieces, done = [], 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.start >= done:
            pieces += [text[done : span.start], span.placeholder]
        done = max(done, span.end)
    return "".join(pieces) + text[done:]
