"""Finds the small differences that make two look-alike questions different questions."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from os.path import commonprefix

from langchain_memento.language import english
from langchain_memento.language.comparing import name_different_things
from langchain_memento.language.cues import is_negated
from langchain_memento.language.splitting import ends, terms, words

# Small words are not searched by, but one of these in place of another changes the question.
DIRECTIONS = frozenset({"on", "off", "in", "out", "up", "down", "to", "from", "into", "over"})
QUESTION_WORDS = frozenset({"when", "where", "who", "why", "how"})
ARTICLES = frozenset({"a", "an", "the"})

_ATTACHMENT = re.compile(r"^\[attachment [0-9a-f]{16}\]$", re.MULTILINE)
_DENIAL = re.compile(r"\b\w+n['\u2019]t\b")  # the verb in "doesn't" says nothing itself
_MOST_SWAPPED = 2  # words on each side
_LONGEST_PREFIX, _SHORTEST_ROOT = 4, 4
_MISSPELT = 0.8  # the share of letters that two spellings of one word have in common


@dataclass(frozen=True)
class Contrast:
    """How two questions differ, where they are nearly the same.

    Attributes:
        opposed: Only a negation, a prefix, a direction, a question word or the order of two
            things differs, as in "enable" and "disable".
        swap: They are one sentence, in which a word or two has given way to another.
        other_term: However they are worded, each has just one search term that the other lacks.
        other_value: Each has a name or a number that the other lacks.
    """

    opposed: bool
    swap: bool
    other_term: bool
    other_value: bool


def contrast(first: str, second: str) -> Contrast:
    first, second = ends(first), ends(second)
    these, those = _content(first), _content(second)
    added, dropped = _without_respellings(these - those, those - these)
    said, stored = _spoken(first), _spoken(second)
    new, old = _middles(said, stored)
    if added or dropped:
        opposed = len(added) == len(dropped) == 1 and any(
            _differ_by_prefix(one, other) for one in new for other in old
        )
    else:
        opposed = is_negated(first) != is_negated(second) or _swap_small_words(new, old)
    in_one_place = max(len(new), len(old)) <= min(_MOST_SWAPPED, len(said) - len(new))
    return Contrast(
        opposed=opposed or _is_reversed(said, stored),
        swap=bool(added and dropped) and in_one_place,
        other_term=len(added) == len(dropped) == 1 and not these.isdisjoint(those),
        other_value=name_different_things(first, second),
    )


def attachments(question: str) -> list[str]:
    """Returns the lines by which an adapter names the pictures and files of a question."""
    return sorted(_ATTACHMENT.findall(question)) if question.endswith("]") else []


def _content(text: str) -> set[str]:
    return set(terms(_DENIAL.sub("", text))) - english.NEGATIONS


def _spoken(text: str) -> list[str]:
    return [word for word in words(text) if word not in ARTICLES]


def _without_respellings(added: set[str], dropped: set[str]) -> tuple[set[str], set[str]]:
    if max(len(added), len(dropped)) > 2 * _MOST_SWAPPED:
        return added, dropped
    pairs = [(a, b) for a in added for b in dropped if _is_respelling(a, b)]
    return added - {a for a, _ in pairs}, dropped - {b for _, b in pairs}


def _is_respelling(first: str, second: str) -> bool:
    """A slip of the finger seldom hits the start of a word, where a prefix turns it round."""
    if not (first[:2] == second[:2] and first.isalpha() and second.isalpha()):
        return False
    return SequenceMatcher(None, first, second).ratio() >= _MISSPELT


def _middles(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """Returns what is left of each text between their common start and their common end."""
    start = len(commonprefix([first, second]))
    first, second = first[start:], second[start:]
    end = len(commonprefix([first[::-1], second[::-1]]))
    return first[: len(first) - end], second[: len(second) - end]


def _swap_small_words(new: list[str], old: list[str]) -> bool:
    return len(new) == len(old) == 1 and any(
        {*new, *old} <= kind for kind in (DIRECTIONS, QUESTION_WORDS)
    )


def _differ_by_prefix(first: str, second: str) -> bool:
    """Such as "enable" and "disable", or "safe" and "unsafe"."""
    root = len(commonprefix([first[::-1], second[::-1]]))
    longest = max(len(first), len(second))
    return root >= _SHORTEST_ROOT and 2 <= longest - root <= _LONGEST_PREFIX and first.isalpha()


def _is_reversed(first: list[str], second: list[str]) -> bool:
    """Whether two things have changed places, as in "Oslo to Rome" and "Rome to Oslo"."""
    return bool({(b, a) for a, b in _routes(first)} & (_routes(second) - _routes(first)))


def _routes(said: list[str]) -> set[tuple[str, str]]:
    """Returns the words on either side of each word that gives a direction."""
    return {
        (said[at - 1], after)
        for at in range(1, len(said))
        if said[at] in ("to", "into", "than")
        for after in said[at + 1 : at + 3]
    }
