"""Finds the small differences that make two look-alike questions different questions."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import pairwise, permutations, product

from langchain_memento.language import english
from langchain_memento.language.comparing import name_different_things
from langchain_memento.language.cues import is_negated
from langchain_memento.language.splitting import ends, terms, words

_ATTACHMENT = re.compile(r"^\[attachment [0-9a-f]{16}\]$", re.MULTILINE)
_DENIAL = re.compile(r"\b\w+n['\u2019]t\b")  # the verb in "doesn't" says nothing itself
_ENDING = re.compile(r"(?<=...)(?:ing|ed|s|tion|ment)$")
_MOST_SWAPPED = 2  # words on each side
_SHORTEST_FRAME = 3  # words
_LONGEST_PREFIX, _SHORTEST_ROOT = 4, 4
_MISSPELT = 0.8  # the share of letters that two spellings of one word have in common


class Contrast(StrEnum):
    """A way in which two questions differ, although they are nearly the same."""

    # Only a negation, a prefix, a direction, a question word or the order of two things differs.
    OPPOSED = "opposed"
    # They are one sentence, in which a name or a number has given way to another.
    VALUE = "value"
    # The same for another word or two. A verb is more often swapped for a synonym than a thing is.
    THING = "thing"
    VERB = "verb"
    # They are one sentence, in which a few more words stand in one place.
    ADDITION = "addition"
    # They are worded differently, and each has a name or a number that the other lacks.
    DETAIL = "detail"


def contrast(first: str, second: str) -> Contrast | None:
    """Returns `None` for two wordings of one question, and for questions that are not alike."""
    first, second = ends(first), ends(second)
    said, stored = _spoken(first), _spoken(second)
    these, those = _content(first), _content(second)
    added, dropped = _without_respellings(these - those, those - these)
    start, new, old = _middles(said, stored)
    in_one_place = max(len(new), len(old)) <= min(_MOST_SWAPPED, len(said) - len(new))
    one_term = len(added) == len(dropped) == 1 and not these.isdisjoint(those)
    denies = is_negated(first) != is_negated(second)
    if _is_reversed(said, stored) or _points_back(said, stored):
        return Contrast.OPPOSED
    if one_term and _have_opposites(said, stored):
        return Contrast.OPPOSED
    if not added and not dropped and _turn_round(new, old, denies):
        return Contrast.OPPOSED
    if added and dropped and in_one_place:
        if name_different_things(first, second):
            return Contrast.VALUE
        return Contrast.VERB if start and said[start - 1] in english.DOERS else Contrast.THING
    shared, differing = {*said} & {*stored}, {*said} ^ {*stored}
    # A word inside a sentence narrows what it asks. One at its end is often only a remark.
    is_inside = 0 < start < len(said) - len(new)
    is_framed = len(shared) >= max(
        len(differing), _SHORTEST_FRAME if is_inside else _SHORTEST_FRAME + 1
    )
    if (added or dropped) and is_framed and min(len(new), len(old)) <= 1:
        return Contrast.ADDITION
    return Contrast.DETAIL if name_different_things(first, second) else None


def names_the_swap(answer: str, query: str, question: str) -> bool:
    """Whether the answer has the query's own terms, as "to Canada and Mexico" has "Mexico"."""
    added = _content(ends(query)) - _content(ends(question))
    return bool(added) and added <= _content(ends(answer))


def attachments(question: str) -> list[str]:
    """Returns the lines by which an adapter names the pictures and files of a question."""
    return sorted(_ATTACHMENT.findall(question)) if question.endswith("]") else []


def _content(text: str) -> set[str]:
    said = [str(english.NUMBER_WORDS.get(word, word)) for word in words(_DENIAL.sub("", text))]
    return set(terms(" ".join(word for word in said if word not in english.NEGATIONS)))


def _spoken(text: str) -> list[str]:
    return [word for word in words(text) if word not in english.ARTICLES]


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


def _common_start(first: Sequence[str], second: Sequence[str]) -> int:
    differing = (
        at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]
    )
    return next(differing, min(len(first), len(second)))


def _middles(first: list[str], second: list[str]) -> tuple[int, list[str], list[str]]:
    """Returns the length of the common start, and each text's words up to the common end."""
    start = _common_start(first, second)
    first, second = first[start:], second[start:]
    end = _common_start(first[::-1], second[::-1])
    return start, first[: len(first) - end], second[: len(second) - end]


def _turn_round(new: list[str], old: list[str], denies: bool) -> bool:
    """Whether these small words, in place of each other, turn a question into another."""
    swapped = {*new, *old}
    if denies:  # "I can't reset it" asks the same as "How do I reset it?"
        return (
            swapped.isdisjoint(english.ASKING_WORDS | english.DOERS)
            and len(swapped) <= 2 * _MOST_SWAPPED
        )
    return len(new) == len(old) == 1 and (
        swapped in english.DIRECTIONS or swapped <= english.ASKING_WORDS
    )


def _points_back(first: list[str], second: list[str]) -> bool:
    """Whether a word stands by opposite directions, as in "switch off alerts", "turn on alerts"."""

    def beside(direction: str, own: list[str], other: list[str]) -> set[str]:
        pairs = pairwise(own) if direction not in other else ()
        return {word for pair in pairs if direction in pair for word in pair} - english.STOP_WORDS

    return any(
        beside(this, first, second) & beside(that, second, first)
        for pair in english.DIRECTIONS
        for this, that in permutations(pair)
        if this in first and that in second
    )


def _have_opposites(first: list[str], second: list[str]) -> bool:
    """Whether two words differ by a prefix, as "enable" and "disable" or "safe" and "unsafe" do."""
    these, those = (
        {_ENDING.sub("", word) for word in set(own) - set(other) - english.STOP_WORDS}
        for own, other in ((first, second), (second, first))
    )
    for one, other in product(these, those):
        root = _common_start(one[::-1], other[::-1])
        if root >= _SHORTEST_ROOT and 2 <= max(len(one), len(other)) - root <= _LONGEST_PREFIX:
            return True
    return False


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
