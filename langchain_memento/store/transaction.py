"""The changes that can be made to records. Each one logs its own event."""

import functools
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_memento.arguments import checks
from langchain_memento.arguments.retention import Retention
from langchain_memento.results import Scope
from langchain_memento.store import teams
from langchain_memento.store.database import Connection
from langchain_memento.store.rows import (
    Draft,
    Fit,
    Rating,
    Read,
    Relation,
    Row,
    Vectors,
    family,
    key_digest,
)
from langchain_memento.store.snapshot import Snapshot


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Transaction(Snapshot):
    """Writes that commit together.

    `inserted` has the new records' pks and `logged` counts the new events, by view.
    """

    def __init__(self, connection: Connection, retention: Retention) -> None:
        super().__init__(connection)
        self.retention = retention
        self.inserted: dict[int, list[int]] = {}
        self.logged: Counter[int] = Counter()
        self._revisions: dict[int, int] = {}

    def made_view(self, scope: Scope) -> int:
        columns = {"tenant": scope.tenant, '"user"': scope.user, "shared": scope.shared}
        return self.view(scope) or self.insert_row("views", columns)

    def insert_row(self, table: str, row: Mapping[str, object], on_conflict: str = "") -> int:
        """Returns the new row's number, in a table that numbers its rows."""
        columns, marks = ", ".join(row), ", ".join("?" for _ in row)
        statement = f"INSERT INTO {table} ({columns}) VALUES ({marks}) {on_conflict}"
        return self.run(statement, tuple(row.values())).lastrowid or 0

    def _put(self, table: str, key: Mapping[str, object], **values: object) -> None:
        """Inserts a row, or replaces the one that has this key."""
        changes = ", ".join(f"{name} = excluded.{name}" for name in values)
        on_conflict = f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
        self.insert_row(table, {**key, **values}, on_conflict)

    def _revision(self, view: int) -> int:
        """The revision that this transaction gives the view."""
        if view not in self._revisions:
            self.run("UPDATE views SET revision = revision + 1 WHERE view = ?", (view,))
            self._revisions[view] = self.value("SELECT revision FROM views WHERE view = ?", view)
        return self._revisions[view]

    def touch(self, pk: int) -> int:
        """Have the indexes read this record again. Returns its view."""
        view: int = self.value("SELECT view FROM records WHERE pk = ?", pk)
        self.run("UPDATE records SET revision = ? WHERE pk = ?", (self._revision(view), pk))
        return view

    def _log(self, view: int, type: str, reason: str, details: Any, **columns: object) -> int:
        values = {"view": view, "at": self.now, "type": type, "reason": reason, **columns}
        self.logged[view] += 1
        return self.insert_row("events", {"details": to_json(details), **values})

    def log_record(self, pk: int, type: str, reason: str, **details: object) -> int:
        view, id, kind, key, tier, importance = self.run(
            "SELECT view, id, kind, key, tier, importance FROM records WHERE pk = ?", (pk,)
        ).fetchone()
        columns = {"record": pk, "id": id, "kind": kind, "tier": tier, "importance": importance}
        return self._log(view, type, reason, details, key=key and key_digest(kind, key), **columns)

    def log_view(self, scope: Scope, type: str, reason: str, **details: object) -> None:
        self._log(self.made_view(scope), type, reason, details)

    def log_reads(self, reads: Iterable[Read]) -> None:
        """Each record that a read returned counts as used."""
        epoch = functools.cache(lambda scope: self.state(scope).epoch)
        uses: dict[tuple[int, str], tuple[int, int, int]] = {}
        for read in reads:
            if epoch(read.scope) != read.epoch:
                continue
            details = {"ids": [id for id, _ in read.found], **read.details}
            view = self.made_view(read.scope)
            seq = self._log(view, "READ", read.reason, details, at=read.at, **read.columns)
            for id, shared in read.found:
                owner = read.scope.shared_view if shared else read.scope
                record = (self.view(owner) or 0, id)
                uses[record] = (uses.get(record, (0,))[0] + 1, seq, read.at)
        for record in sorted(uses):  # so that two users' writes lock shared records in one order
            self.run(
                "UPDATE records SET uses = uses + ?, used = ?, fresh = ?"
                " WHERE view = ? AND id = ? AND retired IS NULL",
                (*uses[record], *record),
            )

    def set_setting(self, name: str, value: object) -> None:
        self._put("settings", {"name": name}, value=to_json(value))

    def offer_setting(self, name: str, value: object) -> None:
        """Unless it is set, even by a writer that this one has yet to see."""
        statement = "INSERT INTO settings VALUES (?, ?) ON CONFLICT DO NOTHING"
        self.run(statement, (name, to_json(value)))

    def set_index(self, scope: Scope, family: str, state: object) -> None:
        self._put("indexes", {"view": self.view(scope), "family": family}, state=to_json(state))

    def drop_indexes(self, scope: Scope) -> None:
        self.run("DELETE FROM indexes WHERE view = ?", (self.view(scope),))

    def set_fit(self, scope: Scope, fit: Fit) -> None:
        view = {"view": self.made_view(scope)}
        self._put("fits", view, ratings=fit.ratings, parameters=to_json(fit.parameters))

    def drop_fit(self, scope: Scope) -> None:
        self.run("DELETE FROM fits WHERE view = ?", (self.view(scope),))

    def insert(self, scope: Scope, draft: Draft, reason: str) -> int:
        """A record with a key supersedes the one of its kind that has that key."""
        view = self.made_view(scope)
        older = (
            draft.key
            and self.run(
                "SELECT pk, id FROM records"
                " WHERE view = ? AND kind = ? AND key = ? AND retired IS NULL",
                (view, draft.kind, draft.key),
            ).fetchone()
        )
        if older:
            self._hide(older[0], 0)  # frees the key; the event that retires it comes below
        pk = self.insert_row("records", self._columns(view, draft))
        self.inserted.setdefault(view, []).append(pk)
        self.set_vectors(pk, draft.vectors)
        if older:
            seq = self.log_record(pk, "UPDATE", reason, replaced=older[1])
            self._hide(older[0], seq)
        else:
            seq = self.log_record(pk, "WRITE", reason)
        self.run("UPDATE records SET written = ?, used = ? WHERE pk = ?", (seq, seq, pk))
        if draft.rating:
            self.rate(pk, draft.rating, reason)
        return pk

    def insert_as_history(self, scope: Scope, draft: Draft, current: Row, reason: str) -> None:
        """Store a keyed record that the `current` one of its key has already superseded."""
        columns = self._columns(self.made_view(scope), draft)
        pk = self.insert_row("records", columns | {"retired": 0})  # the key is taken
        seq = self.log_record(pk, "WRITE", reason, backdated=True)
        self.run("UPDATE records SET written = ?, used = ? WHERE pk = ?", (seq, seq, pk))
        self._hide(pk, self.log_record(current.pk, "UPDATE", reason, replaced=draft.id))

    def _columns(self, view: int, draft: Draft) -> dict[str, object]:
        tier = draft.tier or self.retention.tier_for(draft.importance)
        expires = draft.expires
        arrived = draft.at if draft.arrived is None else draft.arrived
        if expires is None and tier == "short":
            expires = checks.expiry(arrived, self.retention.ttl)
        names = ("id", "kind", "key", "importance", "at", "session", "digest")
        columns = {name: getattr(draft, name) for name in names}
        columns.update(view=view, family=family(draft.kind), tier=tier, expires=expires)
        columns.update(fresh=arrived, revision=self._revision(view))
        columns.update(metadata=to_json(draft.metadata), body=to_json(draft.body))
        return columns

    def set_vectors(self, pk: int, vectors: dict[str, Vectors]) -> None:
        for part, matrix in vectors.items():
            self._put("vectors", {"record": pk, "part": part}, data=matrix.astype("<f4").tobytes())

    def replace_vectors(self, pk: int, vectors: dict[str, Vectors]) -> None:
        self.run("DELETE FROM vectors WHERE record = ?", (pk,))
        self.set_vectors(pk, vectors)

    def rate(self, pk: int, rating: Rating, reason: str) -> None:
        corrected = rating.correction is not None
        seq = self.log_record(
            pk, "FEEDBACK", reason, reward=rating.reward, corrected=corrected, source=rating.source
        )
        given = {
            name: getattr(rating, name) for name in ("at", "source", "reward", "correction", "note")
        }
        self.insert_row(
            "ratings", {"seq": seq, "record": pk, "replacement": rating.is_replacement, **given}
        )
        self.run("UPDATE records SET used = ?, reviewed = 0 WHERE pk = ?", (seq, pk))
        self.run("UPDATE views SET ratings = ratings + 1 WHERE view = ?", (self.touch(pk),))

    def link(self, source: int, relation: Relation, target: int, details: Any = None) -> None:
        self.run(
            "INSERT INTO links VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            (source, relation, target, None if details is None else to_json(details)),
        )

    def cite(self, pk: int, sources: Iterable[int], reason: str) -> None:
        """Give a derived record more sources. One that a caller wrote keeps none."""
        known = self.targets(pk, Relation.DERIVED_FROM)
        if known and (new := set(sources).difference(known)):
            for source in new:
                self.link(pk, Relation.DERIVED_FROM, source)
            self.touch(pk)
            self.log_record(pk, "UPDATE", reason, cites=len(known) + len(new))

    def set_expiry(self, pk: int, expires: int | None) -> None:
        self.run("UPDATE records SET expires = ? WHERE pk = ?", (expires, pk))
        self.touch(pk)
        self.log_record(pk, "UPDATE", "ttl")

    def retire(self, pk: int, type: str, reason: str, **details: object) -> int:
        """Hide a record, and keep it as history. Returns the room that this makes.

        A case takes its short-term turns, and always its answer, which only it can mark as wrong.
        """
        query = "SELECT tier FROM records WHERE pk = ? AND retired IS NULL"
        if not (tier := self.value(query, pk)):
            return 0
        self._hide(pk, self.log_record(pk, type, reason, **details))
        turns = self.sources(pk, Relation.PART_OF)
        turns = [turn for turn in turns if turn == max(turns) or self.value(query, turn) == "short"]
        return int(tier == "short") + sum(
            self.retire(turn, type, reason, **details) for turn in turns
        )

    def _hide(self, pk: int, seq: int) -> None:
        self.run("UPDATE records SET retired = ? WHERE pk = ?", (seq, pk))
        self.replace_vectors(pk, {})
        self.bury(pk, seq)

    def bury(self, pk: int, seq: int) -> None:
        """Have the indexes drop this record."""
        view, group = self.run("SELECT view, family FROM records WHERE pk = ?", (pk,)).fetchone()
        if group == "case":
            teams.note_change(self, pk)
        revision = self._revision(view)
        self._put("tombstones", {"record": pk}, view=view, family=group, revision=revision, seq=seq)

    def remove_expired(self, scope: Scope) -> None:
        for pk in self.overdue(scope):
            self.retire(pk, "EXPIRE", "ttl")

    def clear_window(self, scope: Scope, session: str) -> None:
        last = self.value("SELECT coalesce(max(pk), 0) FROM records")
        self._put("cleared_windows", {"view": self.made_view(scope), "session": session}, last=last)
        self.log_view(scope, "CLEAR", "clear_window")
