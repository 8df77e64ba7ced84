"""A reward, as people write one."""

import unicodedata

from langchain_memento.arguments import checks
from langchain_memento.errors import InvalidValueError

_GOOD = ("good", "positive", "true", "yes", "y", "right", "correct", "up", "👍")
_BAD = ("bad", "negative", "false", "no", "n", "wrong", "incorrect", "down", "👎")


def parse(value: object) -> float:
    if not isinstance(value, str):
        return checks.reward(value)
    word = unicodedata.normalize("NFKC", value).strip().rstrip(".").casefold()
    if word in _GOOD + _BAD:
        return float(word in _GOOD)
    try:
        # Between 0 and 1, a comma can only be a decimal point.
        number = float(word.removesuffix("%").replace(",", "."))
    except ValueError:
        raise InvalidValueError(
            f"the reward {value[:40]!r} is not a number from 0 to 1, good or bad, or yes or no"
        ) from None
    return checks.reward(number / 100 if word.endswith("%") else number)
