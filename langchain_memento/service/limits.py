"""The limits on what a client may ask for, and the count of each token's requests."""

import math
import time
from dataclasses import dataclass

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from langchain_memento.arguments.tokens import Role, Token
from langchain_memento.service.failures import RequestError

MAX_BATCH = 1000
MAX_PAGE = 500
MAX_K = 100
# Requests a minute. One app's token carries the traffic of all its users.
_USUAL_RATES: dict[Role, int] = {"user": 600, "app": 30_000, "staff": 30_000}


@dataclass(frozen=True)
class Limits:
    """What an operator sets. With no `rate`, each token gets the usual one of its role."""

    body_bytes: int
    rate: int | None = None
    origins: tuple[str, ...] = ()


class Rates:
    """Counts the requests that this worker has had from each token in the current minute."""

    def __init__(self, rate: int | None) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._rates = {
            role: RateLimitItemPerMinute(rate or usual) for role, usual in _USUAL_RATES.items()
        }

    def count(self, token: Token) -> None:
        rate = self._rates[token.role]
        if self._limiter.hit(rate, token.id):
            return
        reset = self._limiter.get_window_stats(rate, token.id).reset_time
        seconds = max(1, math.ceil(reset - time.time()))
        raise RequestError(
            "rate_limited",
            f"this token is over its limit of {rate.amount:,} requests a minute;"
            f" retry in {seconds} seconds",
            {"Retry-After": str(seconds)},
        )
