"""Reads the period that a question is about."""

import re
from datetime import UTC, datetime, timedelta

from langchain_memento.arguments import checks

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d\b"
_COUNT = r"(?:\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten)"
# dateparser's own search takes "may" and order numbers for dates, so this picks the phrase.
_PHRASE = re.compile(
    rf"""\b(?:
        {_YEAR}-\d\d-\d\d
      | {_DAY}\ (?:of\ )?{_MONTH}(?:,?\ ?{_YEAR})?
      | {_MONTH}\ {_DAY}(?:,?\ ?{_YEAR})?
      | {_MONTH},?\ (?:of\ )?{_YEAR}
      | (?:(?<=\bin\ )|(?<=\bduring\ )|(?<=\blast\ ))(?:{_MONTH}(?!,?\ ?\d)|{_YEAR})
      | (?:(?<=\bon\ )|(?<=\blast\ ))(?:mon|tues|wednes|thurs|fri|satur|sun)day
      | (?:last|this)\ (?:week|month|year)
      | {_COUNT}\ (?:day|week|month|year)s?\ ago
      | yesterday
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def period(question: str, today: datetime) -> tuple[int, int] | None:
    """The start and end of the first date named, in UTC and the store's unit."""
    phrase = _PHRASE.search(question)
    if phrase is None:
        return None
    from dateparser.date import DateDataParser

    parser = DateDataParser(
        languages=["en"],
        settings={"PREFER_DATES_FROM": "past", "RELATIVE_BASE": today.replace(tzinfo=None)},
    )
    found = parser.get_date_data(phrase[0])
    if found.date_obj is None:
        return None
    start = datetime(*found.date_obj.timetuple()[:3], tzinfo=UTC)
    if found.period == "year":
        start = start.replace(month=1, day=1)
        end = start.replace(year=start.year + 1)
    elif found.period == "month":
        start = start.replace(day=1)
        end = (start + timedelta(31)).replace(day=1)
    elif found.period == "week":  # the calendar week, and the days around the date
        monday = start - timedelta(start.weekday())
        start, end = (
            min(monday, start - timedelta(1)),
            max(monday + timedelta(7), start + timedelta(3)),
        )
    else:
        end = start + timedelta(1)
    return checks.moment(start), checks.moment(end)
