"""Every question that can be asked of the store, inside one transaction."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from langchain_memento.checks import now, to_datetime
from langchain_memento.records import Event, Scope
from langchain_memento.store.rows import Fit, Rating, Relation, Row, Vectors, ViewState

PAGE = 500
_RETRACTED = 4
_LIVE = "(expires IS NULL OR expires > ?)"
_LISTED = "(SELECT value FROM json_each(?))"


class Snapshot:
    """Reads. A record past its expiry is never returned."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._now = now()
        self._views: dict[Scope, int] = {}

    def _view(self, scope: Scope) -> int | None:
        if scope not in self._views:
            found = self._run(
                "SELECT view FROM views WHERE tenant = ? AND user = ? AND shared = ?",
                (scope.tenant, scope.user, scope.shared),
            ).fetchone()
            if found is None:
                return None
            self._views[scope] = found[0]
        return self._views[scope]

    def setting(self, name: str) -> Any:
        found = self._run("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return found and json.loads(found[0])

    def state(self, scope: Scope) -> ViewState:
        revision, epoch, ratings = self._run(
            "SELECT revision, epoch, ratings FROM views WHERE view = ?", (self._view(scope),)
        ).fetchone() or (0, 0, 0)
        # Erasing a tenant also reaches a user whose first answer is still being written.
        tenant = self._run("SELECT epoch FROM tenants WHERE tenant = ?", (scope.tenant,)).fetchone()
        return ViewState(revision, epoch + (tenant[0] if tenant else 0), ratings)

    def fit(self, scope: Scope) -> Fit | None:
        found = self._run(
            "SELECT ratings, parameters FROM fits WHERE view = ?", (self._view(scope),)
        ).fetchone()
        return Fit(found[0], json.loads(found[1])) if found else None

    def own(self, scope: Scope, id: str, *, vectors: bool = False) -> Row | None:
        return next(iter(self._rows(scope, "id = ?", [id], vectors=vectors)), None)

    def visible(self, scope: Scope, id: str, *, vectors: bool = False) -> Row | None:
        """The view's own record of this id, or else the shared case."""
        for view in scope.visible:
            row = self.own(view, id, vectors=vectors)
            if row and (view == scope or row.kind == "case"):
                return row
        return None

    def scopes(self) -> list[Scope]:
        found = self._run("SELECT tenant, user, shared FROM views")
        return [Scope(tenant, user, bool(shared)) for tenant, user, shared in found]

    def page(self, scope: Scope, kind: str | None, after: Row | None) -> list[Row]:
        """The next records, in order of time."""
        position = (after.at, after.pk) if after else (-(2**63), 0)
        return self._rows(
            scope,
            "(at, pk) > (?, ?) AND kind = coalesce(?, kind)",
            [*position, kind],
            order=f"at, pk LIMIT {PAGE}",
        )

    def changed(self, scope: Scope, kind: str, since: int) -> list[Row]:
        """Records written after a revision, with their vectors. Unrated cases are left out."""
        return self._rows(
            scope,
            "kind = ? AND revision > ?"
            " AND (kind != 'case' OR EXISTS (SELECT 1 FROM ratings WHERE record = pk))",
            [kind, since],
            order="revision, pk",
            vectors=True,
        )

    def removed(self, scope: Scope, kind: str, since: int) -> list[int]:
        found = self._run(
            "SELECT record FROM tombstones WHERE view = ? AND kind = ? AND revision > ?",
            (self._view(scope), kind, since),
        )
        return [pk for (pk,) in found]

    def last_turns(self, scope: Scope, session: str, limit: int) -> list[Row]:
        """The end of a session since its window was last cleared, oldest first."""
        return self._rows(
            scope,
            "kind = 'turn' AND session = ? AND revision > coalesce("
            "(SELECT revision FROM cleared_windows WHERE view = ? AND session = ?), 0)",
            [session, self._view(scope), session],
            order=f"at DESC, pk DESC LIMIT {min(limit, 2**31):d}",
            vectors=True,
        )[::-1]

    def by_pk(self, scope: Scope, pks: Sequence[int]) -> list[Row]:
        """With their vectors, in order of time."""
        return self._rows(
            scope, f"pk IN {_LISTED}", [json.dumps(pks)], order="at, pk", vectors=True
        )

    def targets(self, source: int, relation: Relation) -> list[int]:
        found = self._run(
            "SELECT target FROM links WHERE source = ? AND relation = ?", (source, relation)
        )
        return [pk for (pk,) in found]

    def outcomes(self, scope: Scope, limit: int) -> list[tuple[dict[str, float], float]]:
        """For the latest rated exchanges: the signals of the first case shown, and the reward."""
        found = self._run(
            "SELECT details, (SELECT reward FROM ratings WHERE record = pk ORDER BY seq DESC)"
            " AS reward FROM records JOIN links ON source = pk AND relation = ?"
            " WHERE view = ? AND kind = 'case' AND details IS NOT NULL AND reward IS NOT NULL"
            " ORDER BY revision DESC LIMIT ?",
            (Relation.WAS_SHOWN, self._view(scope), limit),
        )
        return [(json.loads(details), reward) for details, reward in found]

    def users(self, tenant: str, limit: int = -1) -> list[str]:
        found = self._run(
            "SELECT user FROM views WHERE tenant = ? AND user > '' AND EXISTS"
            f" (SELECT 1 FROM records WHERE records.view = views.view AND {_LIVE})"
            " ORDER BY user LIMIT ?",
            (tenant, self._now, limit),
        )
        return [user for (user,) in found]

    def counts(self, scope: Scope) -> tuple[int, int, int, int]:
        """Turns, cases, rated cases and corrected cases."""
        turns, cases, rated, corrected = self._run(
            "SELECT total(kind = 'turn'), total(kind = 'case'),"
            " total(EXISTS (SELECT 1 FROM ratings WHERE record = pk)),"
            " total(EXISTS (SELECT 1 FROM ratings WHERE record = pk AND correction IS NOT NULL))"
            f" FROM records WHERE view = ? AND {_LIVE}",
            (self._view(scope), self._now),
        ).fetchone()
        return int(turns), int(cases), int(rated), int(corrected)

    def events(self, scope: Scope, after: int) -> list[Event]:
        found = self._run(
            "SELECT seq, at, type, id, kind, tier, importance, reason, details FROM events"
            f" WHERE view = ? AND seq > ? ORDER BY seq LIMIT {PAGE}",
            (self._view(scope), after),
        )
        owner = scope.user or None
        return [
            Event(seq, to_datetime(at), type, owner, id, kind, tier, weight, why, json.loads(more))
            for seq, at, type, id, kind, tier, weight, why, more in found
        ]

    def _rows(
        self,
        scope: Scope,
        where: str,
        arguments: Sequence[object],
        *,
        order: str = "pk",
        vectors: bool = False,
    ) -> list[Row]:
        found = self._run(
            "SELECT pk, id, kind, at, expires, importance, metadata, session, body, digest,"
            " (SELECT target FROM links WHERE source = pk AND relation = ?)"
            f" FROM records WHERE view = ? AND {_LIVE} AND {where} ORDER BY {order}",
            (Relation.OVERRIDES, self._view(scope), self._now, *arguments),
        ).fetchall()
        if not found:
            return []
        pks = json.dumps([columns[0] for columns in found])
        ratings = self._ratings(pks)
        parts = self._vectors(pks) if vectors else {}
        rows = []
        for pk, id, kind, at, expires, importance, metadata, session, body, digest, target in found:
            rating, rated = ratings.get(pk, (None, (0, 0)))
            rows.append(
                Row(
                    pk=pk,
                    scope=scope,
                    id=id,
                    kind=kind,
                    at=at,
                    expires=expires,
                    importance=importance,
                    metadata=json.loads(metadata),
                    session=session,
                    body=json.loads(body),
                    digest=digest,
                    rating=rating,
                    rated=rated,
                    overrides=target,
                    vectors=parts.get(pk, {}),
                )
            )
        return rows

    def _ratings(self, pks: str) -> dict[int, tuple[Rating, tuple[int, int]]]:
        latest: dict[int, tuple[Rating, tuple[int, int]]] = {}
        for pk, seq, at, reward, correction, note in self._run(
            "SELECT record, seq, at, reward, correction, note FROM ratings"
            f" WHERE record IN {_LISTED} ORDER BY seq",
            (pks,),
        ):
            earlier, order = latest.get(pk, (Rating(at, reward), (at, seq)))
            if correction or not earlier.correction:
                order = (at, seq)
            correction = correction or earlier.correction
            retracted = tuple(
                text
                for text in (*earlier.retracted[-_RETRACTED:], earlier.correction)
                if text and text != correction
            )
            latest[pk] = (Rating(at, reward, correction, note, retracted), order)
        return latest

    def _vectors(self, pks: str) -> dict[int, dict[str, Vectors]]:
        width = self.setting("embedder")["width"]
        parts: dict[int, dict[str, Vectors]] = defaultdict(dict)
        for pk, part, data in self._run(
            f"SELECT record, part, data FROM vectors WHERE record IN {_LISTED}", (pks,)
        ):
            parts[pk][part] = np.frombuffer(data, "<f4").reshape(-1, width)
        return parts
