"""The default redactor, which turns personal details into placeholders such as `[EMAIL]`."""

from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from typing import NamedTuple

from langchain_memento.language import ENGLISH, Languages, telling
from langchain_memento.models.personal import spans, tagger
from langchain_memento.models.personal.spans import Span

# Taking one detail out can reveal another, so a text is read again until it stops changing.
_MOST_READINGS = 6


class Detail(NamedTuple):
    text: str
    placeholder: str


class Redacted(NamedTuple):
    text: str
    details: list[Detail]
    names_checked: bool = True


class LocalRedactor:
    """Finds names with a small local model, and other details by their form.

    The model is loaded at first use, and reads only English. docs/redaction.md lists what is found
    and what is missed.
    """

    def __call__(self, text: str) -> str:
        return self.redact_all([text])[0].text

    def redact_all(
        self, texts: Sequence[str], languages: Languages = ENGLISH, english: Set[str] = frozenset()
    ) -> list[Redacted]:
        """Each text with the details that it lost. Those in `english` are known to be so."""
        results = [
            Redacted(text, [], text in english or telling.has_english(text, languages))
            for text in texts
        ]
        unsettled = list(range(len(texts)))
        for _ in range(_MOST_READINGS):
            if not unsettled:
                break
            earlier = list(results)
            for index in unsettled:
                results[index] = _without_shapes(results[index])
            if checked := [index for index in unsettled if results[index].names_checked]:
                from langchain_memento.models.personal import names

                found = names.find([results[index].text for index in checked], tagger.load())
                for index, people in zip(checked, found, strict=True):
                    results[index] = _without(results[index], people)
            unsettled = [index for index in unsettled if results[index] != earlier[index]]
        return results

    def is_everyday(self, word: str) -> bool:
        """Whether a word of a name, such as "Bill", is an ordinary word too."""
        return tagger.load().is_everyday(word)


def _without_shapes(redacted: Redacted) -> Redacted:
    """Take out all but the names. The surest forms go first, and later ones see what is left."""
    # Compiling their patterns takes a second, which a program that never redacts should not pay.
    from langchain_memento.models.personal import addresses, numbers

    for find in (numbers.emails_and_accounts, numbers.labelled_values):
        redacted = _without(redacted, find(redacted.text))
    finders: tuple[Callable[[str], Iterable[Span]], ...] = (
        partial(addresses.find, tagger=tagger.load()) if redacted.names_checked else addresses.sure,
        numbers.phones_and_cards,
        numbers.references,
    )
    for finder in finders:
        redacted = _without(redacted, finder(numbers.without_harmless_numbers(redacted.text)))
    return redacted


def _without(redacted: Redacted, found: Iterable[Span]) -> Redacted:
    listed = list(found)
    details = [Detail(redacted.text[span.start : span.end], span.placeholder) for span in listed]
    text = spans.replace(redacted.text, listed)
    return redacted._replace(text=text, details=redacted.details + details)
