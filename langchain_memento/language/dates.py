"""Reads the period that a question is about."""

from datetime import UTC, datetime, timedelta

from langchain_memento.arguments import checks
from langchain_memento.language import english


def period(question: str, today: datetime) -> tuple[int, int] | None:
    """Returns the start and end of the first date that the question names, or `None`.

    Both are in microseconds since 1970, UTC. A relative date, such as "last month", is counted from
    `today`.
    """
    phrase = english.DATE_PHRASE.search(question)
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
    elif found.period == "week":  # Cover the calendar week, and the days around the date.
        monday = start - timedelta(start.weekday())
        start, end = (
            min(monday, start - timedelta(1)),
            max(monday + timedelta(7), start + timedelta(3)),
        )
    else:
        end = start + timedelta(1)
    return checks.moment(start), checks.moment(end)
