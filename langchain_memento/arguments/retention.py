"""The one policy for what memory keeps: tiers, eviction, expiry, decay and the log."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from langchain_memento.arguments import checks
from langchain_memento.errors import InvalidTypeError, InvalidValueError
from langchain_memento.results import Usage

CRITICAL = 0.7
POLICIES = ("fifo", "lru", "lfu", "importance")


@dataclass(frozen=True, kw_only=True)
class Retention:
    """What each view keeps. By default that is everything. Durations are seconds or timedeltas.

    Args:
        capacity: How many records short-term memory holds. Long-term memory has no limit.
        eviction: What goes first when it is full: `"fifo"`, `"lru"`, `"lfu"`, `"importance"`,
            or a function from a `Usage` to a sort key, where the lowest goes.
        long_term: Whether critical and much-used records move to long-term memory.
        promote_after: How many uses make `consolidate` promote a record.
        ttl: The lifetime of a short-term record that is given none of its own.
        decay: The half-life of an unused short-term record's importance, under `consolidate`.
        faded: The importance under which a decayed record is dropped.
        compress_above: How many records a view must hold before `consolidate` compresses.
        compress_after: How old a record must be for that.
        keep: The share of those records' cases and turns that their summaries keep.
        max_events: How many events a view's log keeps, with the history that they refer to.
        max_event_age: How long it keeps them.
    """

    capacity: int | None = None
    eviction: str | Callable[[Usage], Any] = "lru"
    long_term: bool = True
    promote_after: int = 5
    ttl: timedelta | float | None = None
    decay: timedelta | float | None = None
    faded: float = 0.05
    compress_above: int = 10_000
    compress_after: timedelta | float = timedelta(days=30)
    keep: float = 0.25
    max_events: int | None = None
    max_event_age: timedelta | float | None = None

    def __post_init__(self) -> None:
        for name in ("capacity", "max_events"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))
        for name in ("ttl", "decay", "max_event_age"):
            if getattr(self, name) is not None:
                checks.duration(name, getattr(self, name))
        checks.positive("promote_after", self.promote_after)
        checks.count("compress_above", self.compress_above)
        checks.age("compress_after", self.compress_after)
        checks.share("faded", self.faded)
        checks.kept_share(self.keep)
        if not isinstance(self.long_term, bool):
            raise InvalidTypeError(
                f"long_term must be True or False, got {checks.shown(self.long_term)}"
            )
        if isinstance(self.eviction, str):
            object.__setattr__(self, "eviction", self.eviction.lower())
        is_policy = isinstance(self.eviction, str) and self.eviction in POLICIES
        if not (is_policy or callable(self.eviction)):
            raise InvalidValueError(
                f"eviction must be one of {', '.join(POLICIES)}, or a function;"
                f" got {checks.shown(self.eviction)}"
            )

    def tier_for(self, importance: float) -> str:
        return "long" if self.long_term and importance >= CRITICAL else "short"
