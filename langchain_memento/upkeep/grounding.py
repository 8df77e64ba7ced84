"""Whether a turn really says what a model claims that it does. The cues are English."""

import re
from collections.abc import Iterator

from langchain_memento import language
from langchain_memento.language import english
from langchain_memento.upkeep.extraction import EVENT


def statements(text: str) -> list[str]:
    """The clauses that assert something: no supposition, and no question but about "my ..."."""
    return [
        clause
        for clause in _clauses(text)
        if language.words(clause) and not english.SUPPOSED.search(clause)
        if not language.is_question(clause) or {"my", "our"} & set(language.words(clause))
    ]


def _clauses(text: str) -> Iterator[str]:
    start = 0
    for end in english.CLAUSE.finditer(text):
        yield text[start : end.end()].strip()
        start = end.end()
    yield text[start:].strip()


def supports(text: str, key: str, content: str) -> bool:
    """Every word of the content must stand in clauses that affirm it of the speaker."""
    if key == EVENT and not (language.persons(text)[0] and _happened(text)):
        return False
    wanted = set(language.terms(content))
    affirming = (clause for clause in statements(text) if _affirms(clause, key, content))
    return bool(wanted) and wanted <= {term for one in affirming for term in language.terms(one)}


def _happened(text: str) -> bool:
    return language.tells_a_time(text) or bool(english.TENSED.search(text))


def _affirms(clause: str, key: str, content: str) -> bool:
    if language.is_negated(clause) or english.ENDED.search(clause):
        # "I quit my job" is an event, so long as the content keeps the quitting.
        kept = key == EVENT and (language.is_negated(content) or english.ENDED.search(content))
        if not kept and not _is_aversion(key, clause):
            return False
    subject = english.OTHERS.match(re.sub(r"^(?:and|but|so|because) ", "", clause, flags=re.I))
    return not subject or _may_be_about(subject[0], key, content)


def _is_aversion(key: str, clause: str) -> bool:
    """ "I don't eat pork" affirms a diet, but "I am not allergic to nuts" denies an allergy."""
    denies_it = re.search(
        r"\b(?:allerg|intoleran|vegan|vegetarian|mind|dislike|hate)", clause, re.I
    )
    return bool(english.AVERSION.search(key)) and not denies_it


def _may_be_about(subject: str, key: str, content: str) -> bool:
    person = language.words(subject)[-1]
    return person in f"{key} {content}".casefold() or (
        key != EVENT and bool(english.ABOUT_OTHERS.search(key))
    )


def tells_of_an_end(text: str) -> bool:
    return bool(english.ENDED.search(text))


def ends(text: str, content: str) -> bool:
    """Whether the text says that something no longer holds, as "I gave up tea" does."""
    return any(
        english.ENDED.search(clause)
        and not english.OTHERS.match(clause)
        and language.holds(clause, content)
        for clause in statements(text)
    )


def collects(key: str, text: str) -> bool:
    """Whether a new value stands beside the old ones: under a plural such as "likes", or with
    "also". Otherwise it supersedes."""
    plural = re.search(r"(?:(?<![su])s|children|hobby)$|^interests/", key)
    return bool(plural) or not {"also", "too", "another"}.isdisjoint(language.words(text))
