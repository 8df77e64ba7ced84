"""What can be read off a text without a model: its words, and whether it stands alone."""

import threading
import unicodedata
from itertools import pairwise

import regex
import Stemmer

CHUNK_CHARACTERS = 600
_CHUNK_OVERLAP = 120
_MOST_TERMS = 64

# Scripts written without spaces between words, and Hangul, whose particles join the word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"(?V1)([{_UNSPACED}]+)|([\w--[{_UNSPACED}]]+)")
_HAN = regex.compile(r"\p{Han}")
_AMOUNT = regex.compile(r"\p{Sc} \d[\d.,]*+|\b\d[\d.,:]*+(?: \S+)?")  # with its currency or unit
_TOKEN = regex.compile(r"\d+(?:[.,:]\d+)+|\w+|[^\w\s.,;:!?'\"\u2019`]")
_CODE = regex.compile(r"\b\w++(?:[-./]\w++)+")
_DAY_OR_YEAR = regex.compile(r"\d\d?(?:st|nd|rd|th)?|(?:19|20)\d\d")
_VALUE = regex.compile(r"""(?<!\w)(["'])[^"'\n]{1,60}\1|\b\d+\b|(?<=[\w,] )\p{Lu}\p{Ll}+""")
_SPECIFIC = regex.compile(r"(?<=[\w,] )\p{Lu}\w+|\b(?=\w{0,40}\d)\w+")


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_NEGATIONS = _set("no not never cannot t nope nah none without non nein nicht pas não")
_FILLER = _set("an the please just well sure currently now")
_CHANGES = _set("now moved changed switched new instead anymore longer actually updated quit left")
_PAST = _set("did was were used before previous previously earlier first old originally when")
_TIMES = _set("yesterday ago last next recently today tomorrow weekend week month year")
_FIRST_PERSON = _set("i me my mine myself we our")
_SECOND_PERSON = _set("you your yours yourself")
_ASSENT = _set(
    """yes yeah yep yup no nope nah ok okay sure please thanks thank you fine right correct
    alright absolutely definitely certainly go ahead on do don t not it that s sounds good great
    perfect why continue more again both either neither of course now then so too me let
    oui non merci ja nein bitte danke sí si por favor gracias vale sim não grazie да нет
    是 是的 好 好的 不 不要 对 可以 はい いいえ 네 نعم لا"""
)
_POINTERS = _set("it its that this those these them they one ones he she him her his their")
_ORDINALS = _set("first second third last other same another former latter")
_STOP_WORDS = (
    _POINTERS
    | _set(
        """a an the and or but if so as of at by for from in into on onto to with about over up
        out off than then there here i me my mine we us our you your yours am is are was were be
        been being do does did done have has had having can could will would shall should might
        must what which who whom whose when where why how much many any some all each both very
        too also just not no yes ok okay please s t d m ll re ve don didn again"""
    )
) - {"one"}

_stemmers = threading.local()  # a stemmer is not safe to share between threads


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def ends(text: str) -> str:
    """A long text's start and end, which stand for it where the cost must be bounded."""
    if len(text) <= 2 * CHUNK_CHARACTERS:
        return text
    return f"{text[:CHUNK_CHARACTERS]} {text[-CHUNK_CHARACTERS:]}"


def words(text: str) -> list[str]:
    """Lower-case words. A script without spaces gives overlapping pairs of characters."""
    found: list[str] = []
    for unspaced, word in _WORD.findall(_fold(text)):
        if len(unspaced) > 1:
            found.extend(map("".join, pairwise(unspaced)))
        else:
            found.append(unspaced or word)
    return found


def terms(text: str) -> list[str]:
    """What word search matches on: stems without stop words, and codes such as `AB-1234`."""
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    found: list[str] = _stemmers.english.stemWords([w for w in words(text) if w not in _STOP_WORDS])
    codes = [code for code in _CODE.findall(_fold(text)) if any(map(str.isdigit, code))]
    han = _HAN.findall(text)  # one such character is often a word
    return found + [regex.sub(r"\W", "", code) for code in codes] + han


def query_terms(text: str) -> list[str]:
    return list(dict.fromkeys(terms(ends(text))))[:_MOST_TERMS]


def holds(text: str, part: str) -> bool:
    """Whether `part` stands in `text`, word for word."""
    wanted = " ".join(words(part))
    return bool(wanted) and f" {wanted} " in f" {' '.join(words(text))} "


def is_code(term: str) -> bool:
    """Whether a term is an order number, an error code or the like, and not a day or a year."""
    return any(map(str.isdigit, term)) and not _DAY_OR_YEAR.fullmatch(term)


def canonical(text: str) -> str:
    """The same for texts that differ only in letter case, spacing and a closing mark."""
    return " ".join(_fold(text).split()).rstrip(".!?。 ") or text.strip()


def tokens(text: str) -> list[str]:
    """Words and the symbols that carry meaning, such as `$` and `<`."""
    return _TOKEN.findall(_fold(text))


def is_negated(text: str) -> bool:
    return not _NEGATIONS.isdisjoint(words(text))


def answer_key(answer: str) -> str:
    """The same for answers that differ only in letter case, punctuation and filler words.

    Embeddings cannot tell "$5" from "$8" or "can" from "cannot", so this goes by words.
    """
    if answer.isascii() and answer.isidentifier():  # a label, of which a prior has hundreds
        return answer.lower()
    substance = [token for token in tokens(answer) if token not in _FILLER]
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
    return len(these) == len(those) and len(swapped) == 1 and _STOP_WORDS.isdisjoint(swapped[0])


def without_copied(answer: str, question: str) -> str:
    """The answer with `_` for each name, number or quoted value that the question also has."""
    asked = set(words(question))
    return _VALUE.sub(lambda m: "_" if asked.issuperset(words(m[0]) or [""]) else m[0], answer)


def is_assent(text: str) -> bool:
    """Whether this only accepts or declines what came before, as "yes please" does."""
    said = words(text[:100])
    return len(text) < 100 and 0 < len(said) <= 6 and _ASSENT.issuperset(said)


def is_follow_up(text: str) -> bool:
    """Whether this means nothing alone, as "yes please" and "how much is that one?" do."""
    if len(text) >= 100:
        return False
    said = words(text)
    content = set(said) - _STOP_WORDS - _POINTERS - _ORDINALS
    continues = said[:1] == ["and"] or said[:2] in (["what", "about"], ["how", "about"])
    # "This charge" and "Capital One" bring their own subject.
    pointers = _POINTERS - {"this", "these", "one"} if content else _POINTERS
    points = not pointers.isdisjoint(said) and content.isdisjoint({"time", "day", "date"})
    return is_assent(text) or ((continues or points) and len(content) <= 1)


def is_question(text: str) -> bool:
    return any(mark in text for mark in "?\uff1f\u061f")


def tells_of_change(text: str) -> bool:
    return not _CHANGES.isdisjoint(words(text))


def tells_a_time(text: str) -> bool:
    return not _TIMES.isdisjoint(words(text))


def asks_about_past(query: str) -> bool:
    return not _PAST.isdisjoint(words(query))


def asks_for_time(query: str) -> bool:
    return _fold(query).lstrip().startswith(("when ", "how long "))


def persons(query: str) -> tuple[bool, bool]:
    """Whether the asker speaks of themselves, and whether of the one they ask."""
    said = words(query)
    return not _FIRST_PERSON.isdisjoint(said), not _SECOND_PERSON.isdisjoint(said)


def role(speaker: str) -> str | None:
    """`"user"` or `"assistant"`, or `None` for a speaker who goes by name."""
    roles = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
    return roles.get(speaker.casefold())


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
