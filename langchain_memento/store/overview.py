"""Runs the dashboard's queries over a whole view."""

from langchain_memento.results import Scope
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import LIVE, REWARD, Snapshot


def unrated(snapshot: Snapshot, scope: Scope) -> list[int]:
    """Returns the pks of the view's cases that have no rating."""
    return snapshot.column(
        f"SELECT pk FROM records WHERE view = ? AND family = 'case' AND {LIVE}"
        " AND NOT EXISTS (SELECT 1 FROM ratings WHERE record = pk)",
        *(snapshot.view(scope), snapshot.now),
    )


def rewards(snapshot: Snapshot, scope: Scope) -> list[float]:
    """Returns the rewards of the recorded answers, in the order that the answers were given."""
    return snapshot.column(
        f"SELECT {REWARD} FROM records WHERE view = ? AND family = 'case' AND session IS NOT NULL"
        " AND EXISTS (SELECT 1 FROM ratings WHERE record = pk) ORDER BY at, pk",
        snapshot.view(scope),
    )


def lost_facts(snapshot: Snapshot, scope: Scope, limit: int) -> list[Row]:
    """Returns the values that were last evicted, expired or overwritten, latest first."""
    where, order = "kind = 'fact' AND retired IS NOT NULL", f"retired DESC LIMIT {limit:d}"
    return snapshot.rows(scope, where, [], order=order, history=True)


def start_of_last(snapshot: Snapshot, scope: Scope, count: int) -> int:
    """Returns the sequence number that the view's last `count` events come after."""
    query = "SELECT seq FROM events WHERE view = ? ORDER BY seq DESC LIMIT 1 OFFSET ?"
    return int(snapshot.value(query, snapshot.view(scope), count) or 0)
