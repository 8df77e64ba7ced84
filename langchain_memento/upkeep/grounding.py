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


def supported(text: str, key: str, content: str) -> str | None:
    """The value to store for a model's claim, or `None` if the text does not say it.

    Every word of the content must stand in clauses that affirm it of the speaker.
    """
    if key == EVENT and not (language.persons(text)[0] and _happened(text)):
        return None
    clauses = [clause for clause in statements(text) if _is_about_speaker(clause, key, content)]
    if _stands_in(content, [clause for clause in clauses if _affirms(clause, key, content)]):
        return content
    # "I don't eat pork" tells of a diet, but "diet: pork" would say the opposite.
    refusals = [clause for clause in clauses if not english.AVERSE.search(clause)]
    if english.DIET.search(key) and _stands_in(content, refusals):
        return content if _is_denial(content) else f"no {content}"
    return None


def _stands_in(content: str, clauses: list[str]) -> bool:
    wanted = set(language.terms(content))
    if not wanted:  # a name such as "AT&T" is all stop words
        return content != content.lower() and any(content in clause for clause in clauses)
    return wanted <= {term for clause in clauses for term in language.terms(clause)}


def _happened(text: str) -> bool:
    return language.tells_a_time(text) or bool(english.TENSED.search(text))


def _is_denial(text: str) -> bool:
    return language.is_negated(text) or bool(english.ENDED.search(text))


def _denies(clause: str, content: str) -> bool:
    """A word within the claimed name, as in "I work at No Frills", denies nothing."""
    if language.holds(clause, f"non {content}") or language.holds(clause, f"{content} free"):
        return True
    if content[0].isupper() or language.words(content)[:1] == ["non"]:
        clause = clause[:1] + clause[1:].replace(content, " ")
    return _is_denial(clause)


def _affirms(clause: str, key: str, content: str) -> bool:
    if not _denies(clause, content):
        return True
    if key == EVENT:  # "I quit my job" is an event, so long as the content keeps the quitting
        return _is_denial(content)
    # "I can't eat nuts" affirms an allergy, but "I am not allergic to nuts" denies it.
    return bool(english.AVERSION.search(key)) and not english.AVERSE.search(clause)


def _is_about_speaker(clause: str, key: str, content: str) -> bool:
    subject = english.OTHERS.match(re.sub(r"^(?:and|but|so|because) ", "", clause, flags=re.I))
    return not subject or _may_be_about(subject[0], key, content)


def _may_be_about(subject: str, key: str, content: str) -> bool:
    person = language.words(subject)[-1]
    return person in f"{key} {content}".casefold() or (
        key != EVENT and bool(english.ABOUT_OTHERS.search(key))
    )


def tells_of_an_end(text: str) -> bool:
    return bool(english.ENDED.search(text))


def ends(text: str, key: str, value: str, known_by: str) -> bool:
    """Whether the text says that a fact no longer holds, as "I gave up tea" does.

    What ends must be the fact itself. "I stopped eating peanuts" does not end an allergy, and
    "I quit my job in Leeds" does not end living there. `known_by` has the words that the fact
    was stated in, and those of its topic.
    """
    return any(
        english.ENDED.search(clause)
        and not english.OTHERS.match(clause)
        and language.holds(clause, value)
        and _ends_this_fact(clause, key, value, known_by)
        for clause in statements(text)
    )


def _ends_this_fact(clause: str, key: str, value: str, known_by: str) -> bool:
    if english.AVERSION.search(key):
        return bool(english.AVERSE.search(clause))
    if english.PASTIME.search(key):
        return True
    # The words between the ending and the value say what has ended: "stopped [working at] Acme".
    before = " ".join(language.words(clause)).partition(" ".join(language.words(value)))[0]
    ended = set(language.terms(english.ENDED.split(before)[-1]))
    return not ended or not ended.isdisjoint(language.terms(known_by))


def collects(key: str, text: str) -> bool:
    """Whether a new value stands beside the old ones: under a plural such as "likes", or with
    "also". Otherwise it supersedes."""
    plural = re.search(r"(?:(?<![su])s|children|hobby)$|^interests/", key)
    return bool(plural) or not {"also", "too", "another"}.isdisjoint(language.words(text))
