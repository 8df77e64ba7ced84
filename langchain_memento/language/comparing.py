"""Compares two texts by their words."""

import zlib

import regex

from langchain_memento.language import english
from langchain_memento.language.splitting import ends, fold, tokens, words

_LONGEST_COMPARED = 20_000  # characters; a longer answer is the same only as its exact copy
_AMOUNT = regex.compile(r"\p{Sc} \d[\d.,]*+|\b\d[\d.,:]*+(?: \S+)?")  # with its currency or unit
_VALUE = regex.compile(r"""(?<!\w)(["'])[^"'\n]{1,60}\1|\b\d+\b|(?<=[\w,] )\p{Lu}\p{Ll}+""")
_SPECIFIC = regex.compile(r"(?<=[\w,] )\p{Lu}\w+|\b(?=\w{0,40}\d)\w+")


def holds(text: str, part: str) -> bool:
    """Whether `part` stands in `text`, word for word."""
    wanted = " ".join(words(part))
    return bool(wanted) and f" {wanted} " in f" {' '.join(words(text))} "


def canonical(text: str) -> str:
    """The same for texts that differ only in letter case, spacing and a closing mark."""
    return " ".join(fold(text).split()).rstrip(".!?。 ") or text.strip()


def answer_key(answer: str) -> str:
    """The same for answers that differ only in letter case, punctuation and filler words.

    Embeddings cannot tell "$5" from "$8" or "can" from "cannot", so this goes by words.
    """
    if answer.isascii() and answer.isidentifier():  # a label, of which a prior has hundreds
        return answer.lower()
    if len(answer) > _LONGEST_COMPARED:
        return f"{answer_key(ends(answer))} {zlib.crc32(answer.encode()):08x}"
    substance = [token for token in tokens(answer) if token not in english.FILLER]
    return " ".join(substance) if len(substance) > 1 else canonical(answer)


def repeats(key: str, wrong: str, right: str) -> bool:
    """Whether an answer says what a correction replaced. All three are `answer_key`s."""
    if key in (wrong, right):
        return key != right
    if " " in wrong and f" {wrong} " in f" {key} " and f" {right} " not in f" {key} ":
        return True
    said, old, new = (set(_AMOUNT.findall(text)) for text in (key, wrong, right))
    return bool(old - new) and old - new <= said and said.isdisjoint(new - old)


def name_different_things(first: str, second: str) -> bool:
    """Whether each text has a name or a number that the other lacks."""

    def has_own(this: str, that: str) -> bool:
        return bool(set(words(" ".join(_SPECIFIC.findall(this)))) - set(words(that)))

    first, second = ends(first), ends(second)
    return has_own(first, second) and has_own(second, first)


def swap_one_word(first: str, second: str) -> bool:
    """Whether two texts are one sentence about two things: "a domestic wire", "a foreign wire"."""
    these, those = (
        [w for w in words(ends(text)) if w not in ("a", "an")] for text in (first, second)
    )
    swapped = [pair for pair in zip(these, those, strict=False) if pair[0] != pair[1]]
    return (
        len(these) == len(those) and len(swapped) == 1 and english.STOP_WORDS.isdisjoint(swapped[0])
    )


def without_copied(answer: str, question: str) -> str:
    """The answer with `_` for each name, number or quoted value that the question also has."""
    asked = set(words(question))
    return _VALUE.sub(lambda m: "_" if asked.issuperset(words(m[0]) or [""]) else m[0], answer)
