"""Every change that can be made to the store. Each one logs its own event."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from langchain_memento.records import Scope
from langchain_memento.store.rows import Draft, Fit, Rating, Read, Relation, Vectors
from langchain_memento.store.snapshot import Snapshot


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Transaction(Snapshot):
    """Writes that commit together."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self._revisions: dict[int, int] = {}

    def _made_view(self, scope: Scope) -> int:
        return self._view(scope) or self._insert(
            "INSERT INTO views (tenant, user, shared) VALUES (?, ?, ?)",
            (scope.tenant, scope.user, scope.shared),
        )

    def _insert(self, statement: str, values: tuple[object, ...]) -> int:
        return self._run(statement, values).lastrowid or 0

    def _revision(self, view: int) -> int:
        """The revision that this transaction gives the view."""
        if view not in self._revisions:
            self._run("UPDATE views SET revision = revision + 1 WHERE view = ?", (view,))
            found = self._run("SELECT revision FROM views WHERE view = ?", (view,))
            self._revisions[view] = found.fetchone()[0]
        return self._revisions[view]

    def _touch(self, pk: int) -> int:
        """Have the indexes read this record again. Returns its view."""
        view: int = self._run("SELECT view FROM records WHERE pk = ?", (pk,)).fetchone()[0]
        self._run("UPDATE records SET revision = ? WHERE pk = ?", (self._revision(view), pk))
        return view

    def _log_record(self, pk: int, type: str, reason: str, **details: object) -> None:
        self._run(
            "INSERT INTO events (view, at, type, id, kind, tier, importance, reason, details)"
            " SELECT view, ?, ?, id, kind, tier, importance, ?, ? FROM records WHERE pk = ?",
            (self._now, type, reason, _json(details), pk),
        )

    def _log_view(self, view: int, at: int, type: str, reason: str, **details: object) -> None:
        self._run(
            "INSERT INTO events (view, at, type, reason, details) VALUES (?, ?, ?, ?, ?)",
            (view, at, type, reason, _json(details)),
        )

    def log_reads(self, reads: Iterable[Read]) -> None:
        for read in reads:
            if self.state(read.scope).epoch == read.epoch:
                view = self._made_view(read.scope)
                self._log_view(view, read.at, "READ", read.reason, ids=read.ids)

    def set_setting(self, name: str, value: object) -> None:
        self._run("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, _json(value)))

    def set_fit(self, scope: Scope, fit: Fit) -> None:
        self._run(
            "INSERT OR REPLACE INTO fits VALUES (?, ?, ?)",
            (self._made_view(scope), fit.ratings, _json(fit.parameters)),
        )

    def insert(self, scope: Scope, draft: Draft, reason: str) -> int:
        view = self._made_view(scope)
        pk = self._insert(
            "INSERT INTO records (view, id, kind, importance, at, expires, session, revision,"
            " digest, metadata, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                view,
                draft.id,
                draft.kind,
                draft.importance,
                draft.at,
                draft.expires,
                draft.session,
                self._revision(view),
                draft.digest,
                _json(draft.metadata),
                _json(draft.body),
            ),
        )
        self.set_vectors(pk, draft.vectors)
        self._log_record(pk, "WRITE", reason)
        if draft.rating:
            self.rate(pk, draft.rating, reason)
        return pk

    def set_vectors(self, pk: int, vectors: dict[str, Vectors]) -> None:
        for part, matrix in vectors.items():
            self._run(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                (pk, part, matrix.astype("<f4").tobytes()),
            )

    def replace_vectors(self, pk: int, vectors: dict[str, Vectors]) -> None:
        self._run("DELETE FROM vectors WHERE record = ?", (pk,))
        self.set_vectors(pk, vectors)

    def rate(self, pk: int, rating: Rating, reason: str) -> None:
        self._run(
            "INSERT INTO ratings (record, at, reward, correction, note) VALUES (?, ?, ?, ?, ?)",
            (pk, rating.at, rating.reward, rating.correction, rating.note),
        )
        self._run("UPDATE views SET ratings = ratings + 1 WHERE view = ?", (self._touch(pk),))
        corrected = rating.correction is not None
        self._log_record(pk, "FEEDBACK", reason, reward=rating.reward, corrected=corrected)

    def link(self, source: int, relation: Relation, target: int, details: Any = None) -> None:
        self._run(
            "INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)",
            (source, relation, target, None if details is None else _json(details)),
        )

    def _sources(self, target: int, relation: Relation) -> list[int]:
        found = self._run(
            "SELECT source FROM links WHERE target = ? AND relation = ?", (target, relation)
        )
        return [pk for (pk,) in found]

    def remove(self, pk: int, type: str, reason: str) -> None:
        """Remove a record, the rest of its exchange, and the copies of its text."""
        found = self._run("SELECT view, kind FROM records WHERE pk = ?", (pk,)).fetchone()
        if found is None:  # it went with an earlier one
            return
        view, kind = found
        exchange = self.targets(pk, Relation.PART_OF) + self._sources(pk, Relation.PART_OF)
        copies = self._sources(pk, Relation.COPY_OF)
        for follower in self._sources(pk, Relation.FOLLOWS):
            self._run("DELETE FROM vectors WHERE record = ? AND part = 'topic'", (follower,))
            self._run(
                "DELETE FROM links WHERE source = ? AND relation = ?", (follower, Relation.FOLLOWS)
            )
            self._touch(follower)
        self._log_record(pk, type, reason)
        self._run("DELETE FROM records WHERE pk = ?", (pk,))
        self._run(
            "INSERT INTO tombstones VALUES (?, ?, ?, ?)", (pk, view, kind, self._revision(view))
        )
        for other in exchange:
            self.remove(other, type, reason)
        for other in copies:
            self.remove(other, type, "its source was removed")

    def remove_expired(self, scope: Scope) -> None:
        for (pk,) in self._run(
            "SELECT pk FROM records WHERE view = ? AND expires <= ?", (self._view(scope), self._now)
        ).fetchall():
            self.remove(pk, "EXPIRE", "ttl")

    def drop_fit(self, scope: Scope) -> None:
        """For a view whose vectors were all replaced."""
        self._run("DELETE FROM fits WHERE view = ?", (self._view(scope),))
        self._log_view(self._made_view(scope), self._now, "UPDATE", "reembed")

    def clear_window(self, scope: Scope, session: str) -> None:
        view = self._made_view(scope)
        self._run(
            "INSERT OR REPLACE INTO cleared_windows VALUES (?, ?, ?)",
            (view, session, self._revision(view)),
        )
        self._log_view(view, self._now, "CLEAR", "clear_window")

    def erase(self, scope: Scope, *, everyone: bool) -> None:
        views = [self._made_view(scope)]
        if everyone:
            found = self._run("SELECT view FROM views WHERE tenant = ?", (scope.tenant,))
            views = [view for (view,) in found]
            self._run(
                "INSERT INTO tenants VALUES (?, 1)"
                " ON CONFLICT (tenant) DO UPDATE SET epoch = epoch + 1",
                (scope.tenant,),
            )
        for view in views:
            for (copy,) in self._run(
                "SELECT source FROM records JOIN links ON target = pk AND relation = ?"
                " WHERE view = ?",
                (Relation.COPY_OF, view),
            ).fetchall():
                self.remove(copy, "DELETE", "its source was removed")
        for view in views:
            for table in ("records", "tombstones", "cleared_windows", "fits", "events"):
                self._run(f"DELETE FROM {table} WHERE view = ?", (view,))
            self._run("UPDATE views SET epoch = epoch + 1, ratings = 0 WHERE view = ?", (view,))
            self._log_view(view, self._now, "ERASE", "erase")
