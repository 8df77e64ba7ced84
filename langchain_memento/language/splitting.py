"""Splits a text into words, search terms and chunks, and shortens it."""

import threading
import unicodedata
from itertools import pairwise

import regex
import Stemmer

from langchain_memento.language import english

CHUNK_CHARACTERS = 600
_CHUNK_OVERLAP = 120
_MOST_TERMS = 64

# Scripts written without spaces between words, and Hangul, whose particles join the word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"(?V1)([{_UNSPACED}]+)|([\w--[{_UNSPACED}]]+)")
_HAN = regex.compile(r"\p{Han}")
_TOKEN = regex.compile(r"\d+(?:[.,:]\d+)+|\w+|[^\w\s.,;:!?'\"\u2019`]")
_CODE = regex.compile(r"\b\w++(?:[-./]\w++)+")
_DAY_OR_YEAR = regex.compile(r"\d\d?(?:st|nd|rd|th)?|(?:19|20)\d\d")
# Normalising sorts a letter's accents in quadratic time. Unicode's stream-safe format allows 30.
_MARK = r"[\p{M}\p{Grapheme_Extend}]"
_STACKED_MARKS = regex.compile(rf"({_MARK}{{30}}){_MARK}+")

_stemmers = threading.local()  # a stemmer is not safe to share between threads


def fold(text: str) -> str:
    """Returns one spelling for texts that differ only in letter case or in how they are encoded."""
    if not text.isascii():
        text = _STACKED_MARKS.sub(r"\1", text)
    return unicodedata.normalize("NFKC", text).casefold()


def ends(text: str) -> str:
    """A long text's start and end, which stand for it where the cost must be bounded."""
    if len(text) <= 2 * CHUNK_CHARACTERS:
        return text
    return f"{text[:CHUNK_CHARACTERS]} {text[-CHUNK_CHARACTERS:]}"


def words(text: str) -> list[str]:
    """Lower-case words. A script without spaces gives overlapping pairs of characters."""
    found: list[str] = []
    for unspaced, word in _WORD.findall(fold(text)):
        if len(unspaced) > 1:
            found.extend(map("".join, pairwise(unspaced)))
        else:
            found.append(unspaced or word)
    return found


def terms(text: str) -> list[str]:
    """What word search matches on: stems without stop words, and codes such as `AB-1234`."""
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    found: list[str] = _stemmers.english.stemWords(
        [w for w in words(text) if w not in english.STOP_WORDS]
    )
    codes = [code for code in _CODE.findall(fold(text)) if any(map(str.isdigit, code))]
    han = _HAN.findall(text)  # one such character is often a word
    return found + [regex.sub(r"\W", "", code) for code in codes] + han


def query_terms(text: str) -> list[str]:
    return list(dict.fromkeys(terms(ends(text))))[:_MOST_TERMS]


def is_code(term: str) -> bool:
    """Whether a term is an order number, an error code or the like, and not a day or a year."""
    return any(map(str.isdigit, term)) and not _DAY_OR_YEAR.fullmatch(term)


def tokens(text: str) -> list[str]:
    """Words and the symbols that carry meaning, such as `$` and `<`."""
    return _TOKEN.findall(fold(text))


def chunks(text: str) -> list[tuple[int, int]]:
    """Overlapping spans that an embedding model reads whole, cut at spaces where there are any."""
    spans, start = [], 0
    while len(text) - start > CHUNK_CHARACTERS:
        end = start + CHUNK_CHARACTERS
        space = text.rfind(" ", end - _CHUNK_OVERLAP, end)
        end = end if space < 0 else space
        spans.append((start, end))
        space = text.find(" ", end - _CHUNK_OVERLAP, end)
        start = end - _CHUNK_OVERLAP if space < 0 else space + 1
    return [*spans, (start, len(text))]


def cut(text: str, limit: int | None) -> str:
    return text if limit is None or len(text) <= limit else f"{text[:limit].rstrip()} …"


def brief(text: str, limit: int = 200) -> str:
    """On one line, so that it cannot pass for another entry."""
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[:limit]}…"
