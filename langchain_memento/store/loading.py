"""Builds `Row`s from a query's results, with their ratings, sources and vectors."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from langchain_memento.arguments.verdicts import outranks
from langchain_memento.results import Scope
from langchain_memento.store.database import LISTED, Connection, Later
from langchain_memento.store.rows import Rating, Relation, Row

_PLAIN = (  # in the order of `Row`
    *("pk", "id", "kind", "key", "tier", "at", "expires", "importance", "session", "digest"),
    *("revision", "retired", "uses", "used", "fresh", "flushed", "stale"),
)
_LINKED = "kind != 'turn' AND links.source = pk"  # a turn has none of these, which saves searches
_FOLLOWED = f"{_LINKED} AND relation IN ('{Relation.OVERRIDES}', '{Relation.REPEATS}')"
_COLUMNS = (
    f"{', '.join(_PLAIN)}, metadata, body,"
    f" (SELECT target FROM links WHERE {_LINKED} AND relation = '{Relation.OVERRIDES}'),"
    f" (SELECT max(target) FROM links WHERE {_FOLLOWED}),"
    f" EXISTS (SELECT 1 FROM links JOIN ratings ON record = target WHERE {_FOLLOWED}"
    " AND ratings.source = 'staff')"
)
_OWNER = ("tenant", '"user"', "shared")
_RATING = "seq, at, reward, correction, note, source, inferred, steps"
_SOURCES = (
    "SELECT cited.id FROM links JOIN records cited ON cited.pk = target"
    f" WHERE relation = '{Relation.DERIVED_FROM}' AND source = {{}} ORDER BY target"
)
_RETRACTED = 4  # bounds how many replaced corrections a case remembers

parsed = functools.lru_cache(16)(json.loads)


class _Attached(NamedTuple):
    """What other tables hold about a record. `width` is the length of each of its vectors."""

    ratings: Sequence[Any]
    sources: Sequence[str]
    vectors: Sequence[tuple[str, bytes]]
    width: int


def ask(
    connection: Connection,
    selection: str,
    values: Sequence[object],
    scope: Scope | None,
    *,
    vectors: bool,
    as_of: int | None = None,
) -> Later[list[Row]]:
    """`selection` is a query of the table `records`, from its FROM on.

    With no `scope`, the selection must also have the columns of `views`. If `as_of` is a sequence
    number, the ratings after that event are ignored.
    """
    columns = _COLUMNS if scope else ", ".join([_COLUMNS, *_OWNER])
    load = _load_together if connection.has_arrays else _load_apart
    loaded = load(connection, columns, selection, values, vectors)
    return lambda: [_row(found, attached, scope, as_of) for found, attached in loaded()]


def _load_together(
    connection: Connection, columns: str, selection: str, values: Sequence[object], vectors: bool
) -> Later[Iterable[tuple[Any, _Attached]]]:
    """PostgreSQL gives everything in one statement, which saves round trips."""
    attached = [
        f"ARRAY(SELECT ROW({_RATING}) FROM ratings WHERE record = pk ORDER BY seq)",
        f"ARRAY({_SOURCES.format('records.pk')})",
        "ARRAY(SELECT ROW(part, data) FROM vectors WHERE record = pk)",
        "(SELECT (value::json ->> 'width')::int FROM settings WHERE name = 'embedder')",
    ]
    if not vectors:
        attached[2:] = ["ARRAY[]::int[]", "0"]
    found = connection.execute(f"SELECT {columns}, {', '.join(attached)} {selection}", values)
    return lambda: ((one[: -len(attached)], _Attached(*one[-len(attached) :])) for one in found)


def _load_apart(
    connection: Connection, columns: str, selection: str, values: Sequence[object], vectors: bool
) -> Later[Iterable[tuple[Any, _Attached]]]:
    """SQLite has no arrays, and a further query costs it little."""
    run = connection.execute
    found = run(f"SELECT {columns} {selection}", values).fetchall()
    pks, width = [json.dumps([one[0] for one in found])], 0
    ratings, parts = defaultdict(list), defaultdict(list)
    if any(one[_PLAIN.index("kind")] == "case" for one in found):
        query = f"SELECT record, {_RATING} FROM ratings WHERE record {LISTED} ORDER BY seq"
        for pk, *rating in run(query, pks):
            ratings[pk].append(rating)
    if vectors and found:
        query = f"SELECT record, part, data FROM vectors WHERE record {LISTED}"
        for pk, part, data in run(query, pks):
            parts[pk].append((part, data))
    if parts:
        (embedder,) = run("SELECT value FROM settings WHERE name = 'embedder'", ()).fetchone()
        width = parsed(embedder)["width"]
    loaded = []
    for one in found:
        pk, body = one[0], one[len(_PLAIN) + 1]
        cited = run(_SOURCES.format("?"), (pk,)) if '"derived"' in body else ()
        loaded.append((one, _Attached(ratings[pk], [id for (id,) in cited], parts[pk], width)))
    return lambda: loaded


def _row(found: Sequence[Any], attached: _Attached, scope: Scope | None, as_of: int | None) -> Row:
    metadata, stored, overrides, followed, followed_staff, *owner = found[len(_PLAIN) :]
    body, width = json.loads(stored), attached.width
    columns: list[Any] = [
        *found[: len(_PLAIN)],
        scope or Scope(owner[0], owner[1], bool(owner[2])),
        {} if metadata == "{}" else json.loads(metadata),
        body,
        tuple(attached.sources) if body.get("derived") else (),
        *_standing(attached.ratings, as_of),
        *(overrides, followed, bool(followed_staff)),
        {part: np.frombuffer(data, "<f4").reshape(-1, width) for part, data in attached.vectors},
    ]
    return Row(*columns)


def _standing(ratings: Sequence[Any], as_of: int | None) -> tuple[Rating | None, tuple[int, int]]:
    """Combines a case's ratings into the one that stands.

    With it comes the time and sequence number that order it among other cases' ratings. A bare
    rating of a corrected case leaves those as they were.
    """
    standing: Rating | None = None
    order = (0, 0)
    for seq, at, reward, correction, note, source, inferred, plan in ratings:
        if as_of is not None and seq > as_of:
            break
        if standing and outranks(standing.source, source):
            before = standing.dissent.correction if standing.dissent else None
            dissent = Rating(at, reward, correction or before, note, source)
            standing = standing._replace(dissent=dissent)
            continue
        steps = json.loads(plan) if plan else None
        if standing is None or source != standing.source or inferred:
            # A higher source's rating replaces all of the lower's, and so does an inferred one.
            standing, order = Rating(at, reward, correction, note, source, steps=steps), (at, seq)
            standing = standing._replace(is_inferred=True) if inferred else standing
            continue
        if correction or not standing.correction:
            order = (at, seq)
        if not correction:
            correction, steps = standing.correction, standing.steps
        retracted = tuple(
            text
            for text in (*standing.retracted[-_RETRACTED:], standing.correction)
            if text and text != correction
        )
        standing = Rating(at, reward, correction, note, source, retracted, steps=steps)
    return standing, order
