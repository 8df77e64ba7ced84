"""Reads a view's log of events, and rebuilds its records as they were at an earlier point."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from langchain_memento.arguments import checks
from langchain_memento.engine.engine import Engine
from langchain_memento.errors import InvalidValueError
from langchain_memento.recall.facts import log_expiries
from langchain_memento.results import EVENT_TYPES, Event, Record, Scope
from langchain_memento.store import history

_POLL_SECONDS = 0.25


def matcher(
    type: str | Iterable[str] | None, id: str | None, since: object, until: object
) -> Callable[[Event], bool]:
    """Checks the filters of `Memento.events`, and returns a test that applies them to an event."""
    named = [type] if isinstance(type, str) or not isinstance(type, Iterable | None) else type
    types = {checks.name("type", one).upper() for one in ([] if named is None else named)}
    types = types or set(EVENT_TYPES)
    if unknown := sorted(types.difference(EVENT_TYPES)):
        raise InvalidValueError(
            f"no event has the type {unknown[0]!r}; the types are {', '.join(EVENT_TYPES)}"
        )
    id = None if id is None else checks.name("id", id)
    start = None if since is None else checks.to_datetime(checks.moment(since, "since"))
    end = None if until is None else checks.to_datetime(checks.moment(until, "until"))
    return lambda event: (
        event.type in types
        and (id in (None, event.record_id) or id in event.details.get("ids", ()))
        and (start is None or event.at >= start)
        and (end is None or event.at <= end)
    )


def events(
    engine: Engine, scope: Scope, after: int, follow: bool, everyone: bool
) -> Iterator[Event]:
    """Brings the log up to date, and returns an iterator over it.

    This is not a generator itself, so that a bad argument raises at the call.
    """
    after = checks.count("after", after)
    if everyone and (scope.user or scope.shared):
        raise InvalidValueError("only a tenant's root view can read everyone's events")
    with engine.store.read() as snapshot:
        scopes = snapshot.scopes(scope.tenant) if everyone else [scope]
    for view in scopes:
        log_expiries(engine, view)
    engine.store.flush_reads()
    return _events(engine, scope, after, follow, everyone)


def _events(
    engine: Engine, scope: Scope, after: int, follow: bool, everyone: bool
) -> Iterator[Event]:
    while True:
        with engine.store.read_tenant(scope) if everyone else engine.store.read() as snapshot:
            page = history.page(snapshot, scope, after, everyone)
        if page:
            after = page[-1].seq
            yield from page
        elif follow:
            time.sleep(_POLL_SECONDS)
            log_expiries(engine, scope)
            engine.store.flush_reads()
        else:
            return


def replay(engine: Engine, scope: Scope, point: int | datetime | str) -> list[Record]:
    """Returns the records as they stood after a sequence number, or at a time."""
    log_expiries(engine, scope)
    with engine.store.read() as snapshot:
        if isinstance(point, datetime | str):
            moment = checks.moment(point, "point")
            seq = history.seq_at(snapshot, scope, moment)
        else:
            seq = checks.count("point", point)
            moment = history.time_of(snapshot, scope, seq)
        if seq < (horizon := snapshot.state(scope).horizon):
            raise InvalidValueError(
                f"the log no longer reaches back that far: it starts after event {horizon};"
                " raise the retention's max_events or max_event_age to keep more"
            )
        return [row.record() for row in history.as_of(snapshot, scope, seq, moment)]
