"""Finds people's names from the tagger, the look of the words, and the words before them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import regex

from langchain_memento.language.english import STOP_WORDS
from langchain_memento.models.personal import likeness
from langchain_memento.models.personal.spans import Span, before, pattern
from langchain_memento.models.personal.tagger import Tag, Tagger

_CONTEXT = 3  # the tagger reads this many words on each side of a word that may be a name
_LONGEST_PASSAGE = 60
_LONGEST_NAME = 6


_TOKEN = regex.compile(
    r"\[[A-Z]{2,12}\]|['\u2019](?i:s|m|t|d|ll|re|ve)\b"
    r"|[\p{L}\p{M}]{1,40}+(?:(?:-|['\u2019](?!(?i:s|m|t|d|ll|re|ve)\b))[\p{L}\p{M}]{1,40}+){0,3}(?!\w)"
    r"|\w+|[^\w\s]"
)
_NEXT_WORD = regex.compile(r" (\p{Ll}{2,20})\b(?<!ed|said|says)")
_ROLE = (
    r"(?:customer|client|user|recipient|sender|holder|cardholder|passenger|guest|patient|contact"
    r"|member|payee|beneficiary|owner|employee)"
)
# After these words comes a name.
_SURE_CUE = pattern(
    rf"""(?<!\p{{L}})(?:
        (?: (?:my|his|her|first|last|full|family|given|middle|maiden|{_ROLE})[\ _]?name | surname )
        (?: \ is\ | ['\u2019]?s\  | ["']?\ ?[:=]\ ?["']? )
      | (?: {_ROLE} | attn ) ["']?[:=]\ ?["']?
      | (?:mr|mrs|mx|dr|prof)\.?\  )$"""
)
# After these words a proper noun is a person more often than not.
_CUE = pattern(
    rf"""(?<!\p{{L}})(?:
        hi|hello|hey|dear|thanks|thank\ you|regards|sincerely|cheers|best|signed|miss|ms\.?
      | i['\u2019]?m|i\ am|this\ is|it['\u2019]?s|name|name\ is|name\ of|named
      | addressed\ to|{_ROLE}(?:\ is)?
      | (?:spoke|speak|speaking|talked|talking|chatted)\ (?:to|with)|ask\ for|behalf\ of
      | wife|husband|partner|son|daughter|mother|father|mum|mom|dad|brother|sister|friend
      | colleague|neighbou?r|agent|driver
    )["']?[,:]?\s{{1,3}}["']?$|[.!?\n]\s?[\u2013\u2014-]\ ?$"""
)
_ARTICLES = ("a", "an", "the", "my", "your", "our", "these", "those")
_MEANS = ("with", "via", "use", "using", "through", "on", "in", "at")
# Labels of other details, which the vocabulary lacks and which would pass for names.
_LABELS = ("iban", "bic", "cvv", "cvc", "dob", "ssn", "tel")
_PARTICLE = pattern("al|bin|d[aeiou]s?|del|della|de[nr]|el|l[ae]|v[ao]n")
_UNREAD = Tag(0, 0)


@dataclass
class _Word:
    start: int
    end: int
    spelling: str  # with the capital that the tagger needs to see a name
    proper: bool  # it could be part of a name
    distinct: bool  # its spelling or its capital sets it apart from everyday words
    cue: bool = False
    sure_cue: bool = False
    previous: str = ""
    likeness: float = 0
    settled: bool = False
    tag: Tag = _UNREAD


def find(texts: Sequence[str], tagger: Tagger) -> list[list[Span]]:
    worded = [_words(text, tagger) for text in texts]
    proper = [word for words in worded for word in words if word.proper]
    odds = likeness.NAME.log_odds(word.spelling for word in proper)
    for word in proper:
        word.likeness = odds[word.spelling]

    # The tagger is slow, so it is not asked about the names that are plain without it.
    for name in chain.from_iterable(_names(texts, worded)):
        for word in name:
            word.settled = True
    passages = [passage for words in worded for passage in _passages(words)]
    tagged = tagger.tag([[word.spelling for word in passage] for passage in passages])
    for passage, tags in zip(passages, tagged, strict=True):
        for word, tag in zip(passage, tags, strict=True):
            word.tag = tag
    return [_spans(text, names) for text, names in zip(texts, _names(texts, worded), strict=True)]


def _spans(text: str, names: list[list[_Word]]) -> list[Span]:
    """A lone first name takes in an everyday word if that makes it more like a name.

    That tells "kim stone" from "kim called".
    """
    longer = {}
    for first, *others in names:
        following = _NEXT_WORD.match(text, first.end)
        if not others and following and following[1] not in STOP_WORDS:
            longer[first.start] = (first.spelling, text[first.start : following.end()])
    odds = likeness.NAME.log_odds(chain.from_iterable(longer.values()))
    ends = {
        start: start + len(both)
        for start, (alone, both) in longer.items()
        if odds[both] > max(odds[alone], 2)
    }
    return [Span(name[0].start, ends.get(name[0].start, name[-1].end), "[NAME]") for name in names]


def _names(texts: Sequence[str], worded: list[list[_Word]]) -> list[list[list[_Word]]]:
    runs = [list(_runs(text, words)) for text, words in zip(texts, worded, strict=True)]
    odds = likeness.NAME.log_odds(map(_phrase, chain.from_iterable(runs)))
    return [[run for run in some if _is_name(run, odds)] for some in runs]


def _words(text: str, tagger: Tagger) -> list[_Word]:
    words: list[_Word] = []
    for match in _TOKEN.finditer(text):
        typed = match[0]
        # The tagger has never seen a placeholder, and reads a plain number more easily.
        spelling = "12" if typed[0] == "[" and len(typed) > 1 else typed
        word = _Word(*match.span(), spelling, proper=False, distinct=False)
        is_word = typed[0].isalpha() and not any(map(str.isdigit, typed))
        if is_word and typed.lower() not in _LABELS:
            opens = not words or words[-1].spelling in (".", "!", "?")
            _describe(word, opens, tagger)
            lead = before(text, word.start)
            if word.proper:
                word.sure_cue = bool(_SURE_CUE.search(lead))
                word.cue = bool(_CUE.search(lead)) or text.startswith(" here", word.end)
                word.previous = "" if opens else words[-1].spelling.lower()
        words.append(word)
    return words


def _describe(word: _Word, opens_sentence: bool, tagger: Tagger) -> None:
    typed = word.spelling
    capitalised = typed[0].isupper() and not typed.isupper()
    if typed.lower() in STOP_WORDS and (opens_sentence or not capitalised):
        word.spelling = typed.capitalize() if opens_sentence or typed in "iI" else typed.lower()
        return
    everyday = all(map(tagger.is_everyday, typed.split("-")))
    word.distinct = not everyday or (capitalised and not opens_sentence)
    word.proper = word.distinct or capitalised or tagger.is_mostly_capitalised(typed)
    if not capitalised:
        word.spelling = typed.title() if word.proper or opens_sentence else typed.lower()


def _passages(words: list[_Word]) -> Iterator[list[_Word]]:
    """The stretches of text that the tagger has to read. Most of a text needs no tagger."""
    start = end = 0
    edge = _Word(0, 0, "", proper=False, distinct=False)
    padded = [edge, *words, edge]
    for index, word in enumerate(words):
        if not _is_doubtful(word, padded[index], padded[index + 2]):
            continue
        if index - _CONTEXT > end or index - start > _LONGEST_PASSAGE:
            if end:
                yield words[start:end]
            start = max(index - _CONTEXT, 0)
        end = index + _CONTEXT + 1
    if end:
        yield words[start:end]


def _is_doubtful(word: _Word, previous: _Word, following: _Word) -> bool:
    """Whether the tagger's opinion could make this word part of a name."""
    if word.settled or not word.proper:
        return False
    beside_name = previous.settled or (following.settled and not following.cue)
    if beside_name or (word.cue and word.distinct):
        return True
    if word.cue or previous.proper or following.proper:
        return word.likeness > -1
    return word.distinct and word.likeness > 0


def _runs(text: str, words: list[_Word]) -> Iterator[list[_Word]]:
    """Each row of words that may be a name, with particles such as "van" inside it."""
    run: list[_Word] = []
    particles: list[_Word] = []
    for word in words:
        joined = (
            0 < len(run) < _LONGEST_NAME and text[(run + particles)[-1].end : word.start] == " "
        )
        if joined and len(particles) < 2 and _PARTICLE.fullmatch(word.spelling):
            particles.append(word)
            continue
        if joined and (_continues_name(word, run[0]) or (particles and word.distinct)):
            run, particles = [*run, *particles, word], []
            continue
        if run:
            yield run + [particle for particle in particles if particle.proper]
        run, particles = [word] if _may_be_name(word) else [], []
    if run:
        yield run + [particle for particle in particles if particle.proper]


def _may_be_name(word: _Word) -> bool:
    looks_like_one = word.distinct and word.likeness > 0
    tagged = word.tag.anything > 0.5 if word.distinct else word.tag.person > 0.3
    return word.proper and (word.sure_cue or looks_like_one or tagged)


def _continues_name(word: _Word, first: _Word) -> bool:
    return _may_be_name(word) or (word.proper and (first.sure_cue or word.tag.anything > 0.5))


def _phrase(run: list[_Word]) -> str:
    return " ".join(word.spelling for word in run)


def _is_name(run: list[_Word], odds: dict[str, float]) -> bool:
    """Adds up the evidence. The weights were chosen on the benchmark's development split."""
    first = run[0]
    score = odds[_phrase(run)] - 3.75
    score += 2.5 * max(word.tag.person for word in run)
    score += max(word.tag.anything for word in run)
    if first.sure_cue:
        score += 7
    elif first.cue:
        score += 3
    if len(run) > 1:
        score += 0.75
    elif not first.distinct:
        score -= 1  # an everyday word, as in "pay my bill"
    if first.previous in _ARTICLES:
        score -= 2.5  # a thing, as in "the Hugo jeans"
    elif first.previous in _MEANS and len(run) == 1 and not first.cue:
        score -= 2  # a service, as in "pay with Klarna"
    return score > 0
