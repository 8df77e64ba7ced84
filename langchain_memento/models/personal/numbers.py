"""Finds the details that have a shape: e-mail addresses, and numbers that identify someone.

Checksums are not required, because a mistyped card number is as private as the right one.
Every repetition in a pattern has a limit, so the time is linear in the length of the text.
"""

from collections.abc import Iterator

import regex

from langchain_memento.models.personal.spans import AFTER_LABEL, MONTH, Span, before, pattern

_ORDINAL_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_YEAR = r"(?:19|20)\d\d"
_CLOCK = r"(?:[01]?\d|2[0-4])[:.][0-5]\d"
_CURRENCY = r"(?:usd|eur|gbp|inr|jpy|cny|chf|[acn][uaz]d|brl|mxn|[sdn][eko]k|pln|idr|ngn|rs|rp|kr)"

_EMAIL = pattern(r"""
    (?<![\w.+%-]) \w[\w.+%'-]{0,63}
    (?: @ [\w-]{1,63} (?:\.[\w-]{1,63}){0,6} \.\p{L}{2,24}
      | (?: \ ?@\ ? | \ ?[(\[]at[)\]]\ ? | \ at\ (?=[\w-]{1,63}\ dot\ ) ) [\w-]{1,63}
        (?: (?: \. | \ dot\  | \ ?[(\[]dot[)\]]\ ? ) \p{L}{2,24} ){1,4}
      | @ \p{L}[\w-]{2,63} )
""")
_IBAN = pattern(r"""
    (?<![\p{L}\d]) [a-z]{2} [ -]? \d\d
    (?: [ .-]?[a-z]{4} (?:[ .-]?[a-z]{2})? )?  # the bank's code, in some countries
    (?: [\s.-]{0,2} (?=[a-z]{0,3}\d) [a-z\d]{1,30}+ ){1,12}
    (?: (?<=[a-z]) [ .-][a-z]{1,3}\b (?<=[ .-](?-i:[A-Z]{1,3}|[b-hj-z])) )?
""")
_NOT_IBAN_START = pattern(r"(?:is|to|on|at|in|of|or|my|me|no|it|be|by|do|so|us|id)[ -]")
# The value is the group, and the words before it say what it is.
_LABELLED = {
    "[CARD]": pattern(rf"""
        (?: \b(?:ending|ends)(?:\ (?:in|with))? | \blast[\ _]?(?:4|four)(?:\ digits)?(?:\ are)?
          | [*•x]{{4}} ) {AFTER_LABEL} (?!{_YEAR}) (\d{{4}}) (?![ -]?\d)
    """),
    "[SECRET]": pattern(rf"""
        \b(?: pin|cvv|cvc|otp|passcode|password|(?:security|verification)\ code ) {AFTER_LABEL}
        ( (?=[^\s"]{{0,40}}\d) [^\s",]{{2,63}} [^\s",.?)] ) (?=[\s",.?)]|$)
        (?!\ (?:digits|characters|times))
    """),
    "[BIRTHDATE]": pattern(rf"""
        \b(?: born(?:\ on)?(?:\ the)? | birth[\ _]?(?:day|date)? | d\.?o\.?b ) {AFTER_LABEL}
        ( \d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}
        | (?:{_ORDINAL_DAY}\ (?:of\ )?{MONTH}|{MONTH}\ {_ORDINAL_DAY}),?\ \d{{4}} )
    """),
    "[IP]": pattern(
        rf"\bip(?:[\ _]address)? {AFTER_LABEL} ([\da-f]{{1,4}}(?:[.:][\da-f]{{0,4}}){{3,7}})\b"
    ),
}

# Numbers that identify nobody. They are blanked before the search for phones and references.
_HARMLESS = pattern(rf"""
    (?<![\w+\#/-]) (?<!\d[.,]) (?:
        (?: {_YEAR}([./-]){_DAY}\1{_DAY} (?:T[\d:.]{{5,15}}Z?)?
          | {_DAY}([./-]){_DAY}\2{_YEAR} | {_DAY}([./-]){_DAY}\3\d\d
          | {_YEAR}\ ?[/\u2013-]\ ?{_YEAR} | {_CLOCK}\ ?[\u2013-]\ ?{_CLOCK}
          | (?:1[0-2]|0?[1-9])[./-]{_YEAR} | {_YEAR}[./-](?:1[0-2]|0?[1-9])
          | \d\d?:\d\d(?::\d\d)? )
        (?![./-]?\d)
      | (?: [a-z]{{0,2}}\p{{Sc}} | {_CURRENCY}\.? ) \ ?
        \d{{1,9}} (?:[.,]\d{{2,3}}|\ \d{{3}}\b){{0,4}} (?:-\d{{1,9}})? (?!\d)
      | (?<!\d\ ) (?:\d{{1,5}}-)? \d{{1,7}} (?:[.,\ ]\d{{3}}){{0,3}} (?:[.,]\d\d?)? [\ -]?
        (?: \p{{Sc}} | % | (?: {_CURRENCY} | dollars?|euros?|pounds?|rupees?|yen|pesos|bucks
          | points|miles|steps|units|items|pieces|users|words|characters|times
          | (?:business\ |working\ )?days? | weeks?|months?|years?|hours?|minutes?|seconds?
          | [kmgt]b|mah|[kmg]?hz|rpm|btu|km|kg|mm|cm|ml )\b )
      | \d{{1,3}} (?:,\d{{2,3}}){{1,4}} (?:\.\d\d)? (?!\d)
      | \d{{1,6}}\.\d\d? (?![.-]?\d)
      | 0x[\da-f]{{1,16}} | v\d{{1,4}}(?:\.\d{{1,5}}){{1,3}} | \d{{3,4}}x\d{{3,4}}
    )
""")
_HARMLESS_LABEL = pattern(rf"""
    (?<!\p{{L}})
    (?: error|err|fault|status|http|exception|version|build|firmware|update|model|sku|part|item
      | product|article|isbn|ean|upc|iso|port|flight|promo|coupon|discount
      | (?<!(?:tracking|booking|confirmation|reference|order|sort|customer|zip|post|postal)[\ _])
        code
      | price|amount|total|balance|cost|limit|quantity|count|timestamp|time|date|created )
    (?:[\ _](?:code|number|no|id|of|cents|at))? {AFTER_LABEL} $
""")
_PHONE_LABEL = pattern(r"""
    (?<!\p{L}) (?: \p{L}{0,4}phone|tel|mobile|cell|call|ring|text|whatsapp|fax|reach|contact )
    (?!\p{L}) [^\d.!?]{0,20} \.?\ ? $
""")
_REFERENCE_LABEL = pattern(rf"""
    (?: (?<!\p{{L}})
        (?: (?<!to\ )orders? | (?<=to\ )order(?=\ (?:\#|n|id))
          | invoice|ticket|case|tracking|booking|reservation|confirmation|reference|ref
          | account|acct|customer|member(?:ship)?|policy|claim|receipt|purchase|transaction
          | shipment|parcel|package|rma|po|serial|passport|licen[cs]e|ssn|id|sort|user )
        (?:[\ _]?(?P<sure>number|num|no|nr|id|code|ref|reference))? {AFTER_LABEL}
      | (?P<sure>\#) \ ? ) $
""")

_DIGIT_GROUPS = pattern(r"""
    (?<![\p{L}\d]) (?<![\p{L}\d][-_]|\p{L}/) (?:\(?\+\ ?|\()? \d{1,24}+
    (?: (?: \)?\ ?[./\p{Pd}]\ ?\(? | \)?\h{1,2}\(? | [()] ) (?<!\.\ ) \d{1,24}+ ){0,18}
    (?: \ ?(?:x|ext\.?)\ ?\d{1,6} )? (?![\p{L}\d])
""")
_CODE = pattern(r"(?<![\p{L}\d]) [\p{L}\d]{1,64}+ (?:[/_-][\p{L}\d]{1,40}+){0,7}")


def emails_and_accounts(text: str) -> Iterator[Span]:
    for match in _EMAIL.finditer(text):
        yield Span(*match.span(), "[EMAIL]")
    for match in _IBAN.finditer(text):
        characters = [one for one in match[0] if one.isalnum()]
        long_enough = len(characters) >= 15 and _digits(match[0]) >= 10
        if long_enough and (match[0].isupper() or not _NOT_IBAN_START.match(match[0])):
            yield Span(*match.span(), "[IBAN]")


def labelled_values(text: str) -> Iterator[Span]:
    for placeholder, labelled in _LABELLED.items():
        for match in labelled.finditer(text):
            yield Span(*match.span(1), placeholder)


def without_harmless_numbers(text: str) -> str:
    """Blank the dates, times, prices and quantities. The text keeps its length."""
    return _HARMLESS.sub(lambda match: "~" * len(match[0]), text)


def phones_and_cards(text: str) -> Iterator[Span]:
    """Seven or more digits, grouped in any way."""
    for match in _DIGIT_GROUPS.finditer(text):
        number, lead = match[0], before(text, match.start())
        digits = _digits(number)
        if digits < 7 or (digits < 10 and _is_round(number) and not _PHONE_LABEL.search(lead)):
            continue
        if _HARMLESS_LABEL.search(lead) and not number.startswith("+") and digits < 14:
            continue
        start = match.start() + (number.startswith("(") and ")" not in number)
        yield Span(start, match.end(), _kind_of_number(number, lead))


def _kind_of_number(number: str, lead: str) -> str:
    digits = _digits(number)
    if "+" in number:
        return "[PHONE]"
    if _REFERENCE_LABEL.search(lead):
        return "[ID]"
    if 14 <= digits <= 19 and not number.startswith(("0", "1")) and "x" not in number:
        return "[CARD]"
    if _PHONE_LABEL.search(lead) or (digits <= 15 and (digits > 9 or not number.isdigit())):
        return "[PHONE]"
    return "[ID]"


def references(text: str) -> Iterator[Span]:
    """The numbers of orders, tickets, accounts and the like."""
    for match in _CODE.finditer(text):
        code = match[0]
        if code.isalpha() and not code.isupper():
            continue
        lead = before(text, match.start())
        if _is_reference(code, lead) and not _HARMLESS_LABEL.search(lead):
            yield Span(*match.span(), "[ID]")


def _is_reference(code: str, lead: str) -> bool:
    digits, label = _digits(code), _REFERENCE_LABEL.search(lead)
    if label and label["sure"]:
        if label["sure"] == "#":
            return digits > 2
        return digits > 0 or (len(code) == 6 and code.isupper())
    if label and digits:
        return len(code) >= 5 or (digits == 4 and not _is_round(code))
    if code.isdigit():
        return digits >= 5 and not _is_round(code)
    # The name of a product, such as WH-1000XM5, has few digits in a row.
    alternations = len(regex.findall(r"\d\p{L}|\p{L}\d", code, overlapped=True))
    return digits >= 6 or bool(regex.search(r"\d{5}", code)) or alternations >= 4


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _is_round(number: str) -> bool:
    """Whether it looks like an amount, such as 25000 or 1 500 000."""
    return bool(regex.fullmatch(r"[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000|[1-9]\d{1,2}0{2,}", number))
