"""Stores a team's settings, and notes which of its users' cases may have changed their vote."""

from collections.abc import Mapping
from typing import NamedTuple

from langchain_memento.results import TeamSettings
from langchain_memento.store.rows import Relation
from langchain_memento.store.snapshot import Snapshot

# The shared case that the record `pk` rates: the one that it overrides, or that it followed.
_VOTED_ON = (
    "(SELECT max(target) FROM links JOIN records rated ON rated.pk = target"
    " JOIN views its ON its.view = rated.view WHERE source = records.pk AND its.shared = 1"
    f" AND (relation = '{Relation.OVERRIDES}'"
    f" OR (relation = '{Relation.WAS_SHOWN}' AND details LIKE '%\"settled\"%')))"
)


class Team(NamedTuple):
    """`revision` rises with each change of a pooled vote, and `epoch` when all are read again."""

    settings: TeamSettings = TeamSettings()
    revision: int = 0
    epoch: int = 0


def team(snapshot: Snapshot, tenant: str) -> Team:
    query = "SELECT pool_ratings, min_users, holdout, revision, epoch FROM teams WHERE tenant = ?"
    found = snapshot.run(query, (tenant,)).fetchone()
    if found is None:
        return Team()
    pools, min_users, holdout, revision, epoch = found
    return Team(TeamSettings(bool(pools), min_users, holdout), revision, epoch)


def configure(transaction: Snapshot, tenant: str, settings: TeamSettings) -> None:
    transaction.run(
        "INSERT INTO teams (tenant, pool_ratings, min_users, holdout) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (tenant) DO UPDATE SET pool_ratings = excluded.pool_ratings,"
        " min_users = excluded.min_users, holdout = excluded.holdout",
        (tenant, settings.pool_ratings, settings.min_users, settings.holdout),
    )
    recount(transaction, tenant)


def recount(transaction: Snapshot, tenant: str) -> None:
    """Has every process read the tenant's pooled votes afresh."""
    transaction.run("UPDATE teams SET epoch = epoch + 1 WHERE tenant = ?", (tenant,))
    transaction.run("DELETE FROM changed_votes WHERE tenant = ?", (tenant,))


def note_change(transaction: Snapshot, pk: int) -> None:
    """Notes that a case was rated or is about to go, if it is a vote in a team that pools.

    The update locks the team's row until the commit, so revisions commit in order.
    """
    tenant = transaction.value(
        "SELECT tenant FROM records JOIN views USING (view) JOIN teams USING (tenant)"
        f" WHERE pk = ? AND pool_ratings = 1 AND shared = 0 AND {_VOTED_ON} IS NOT NULL",
        pk,
    )
    if tenant is not None:
        transaction.run("UPDATE teams SET revision = revision + 1 WHERE tenant = ?", (tenant,))
        transaction.run(
            "INSERT INTO changed_votes SELECT ?, tenant, revision FROM teams WHERE tenant = ?"
            " ON CONFLICT (record) DO UPDATE SET revision = excluded.revision",
            (pk, tenant),
        )


def changed_votes(snapshot: Snapshot, tenant: str, since: int) -> list[int]:
    query = "SELECT record FROM changed_votes WHERE tenant = ? AND revision > ?"
    return snapshot.column(query, tenant, since)


class Voter(NamedTuple):
    """A user's rated case that is about a shared one. `signals` is the JSON of how it was shown."""

    view: int
    target: int
    seq: int
    signals: str | None


def voters(
    snapshot: Snapshot, tenant: str, limit: int, among: str = "", *values: object
) -> Mapping[int, Voter]:
    """Returns the latest rated ones, by pk. `among` is one more condition on `pk`."""
    found = snapshot.run(
        "SELECT pk, view, target, seq, (SELECT max(details) FROM links WHERE source = pk"
        " AND target = voting.target) FROM"
        f" (SELECT pk, view, {_VOTED_ON} AS target, seq FROM ratings CROSS JOIN records ON"
        " pk = record CROSS JOIN views USING (view) WHERE source = 'person' AND tenant = ?"
        f" AND shared = 0 {among} ORDER BY seq DESC) voting"
        " WHERE target IS NOT NULL ORDER BY seq DESC LIMIT ?",
        (tenant, *values, limit),
    )
    return {pk: Voter(*rest) for pk, *rest in reversed(found.fetchall())}
