"""Builds `Row`s from a query's results, with their ratings, sources and vectors."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from langchain_memento.results import Scope
from langchain_memento.store.database import LISTED, Result
from langchain_memento.store.rows import Rating, Relation, Row, Vectors, outranks

Run = Callable[[str, Sequence[Any]], Result]

_PLAIN = (  # in the order of `Row`
    *("pk", "id", "kind", "key", "tier", "at", "expires", "importance", "session", "digest"),
    *("revision", "retired", "uses", "used", "fresh", "flushed"),
)
COLUMNS = (
    f"{', '.join(_PLAIN)}, metadata, body,"
    f" (SELECT target FROM links WHERE source = pk AND relation = '{Relation.OVERRIDES}')"
)
_RETRACTED = 4  # bounds how many replaced corrections a case remembers

parsed = functools.lru_cache(16)(json.loads)


def rows(run: Run, scope: Scope, found: list[Any], vectors: bool, as_of: int | None) -> list[Row]:
    """Builds a `Row` from each result of a query that selected `COLUMNS`.

    If `as_of` is a sequence number, the ratings after that event are ignored.
    """
    pks = json.dumps([columns[0] for columns in found])
    has_cases = any(columns[2] == "case" for columns in found)
    ratings = _ratings(run, pks, as_of) if has_cases else {}
    parts = _vectors(run, pks) if vectors else {}
    made = []
    for *plain, metadata, stored, overrides in found:
        pk, body = plain[0], json.loads(stored)
        sources = _sources(run, pk) if body.get("derived") else ()
        plain += [scope, {} if metadata == "{}" else json.loads(metadata), body, sources]
        plain += [*ratings.get(pk, (None, (0, 0))), overrides, parts.get(pk, {})]
        made.append(Row(*plain))
    return made


def _ratings(run: Run, pks: str, as_of: int | None) -> dict[int, tuple[Rating, tuple[int, int]]]:
    """Combines each case's ratings into the one that stands.

    With it comes the time and sequence number that order it among other cases' ratings. A bare
    rating of a corrected case leaves those as they were.
    """
    latest: dict[int, tuple[Rating, tuple[int, int]]] = {}
    for pk, seq, at, reward, correction, note, source in run(
        "SELECT record, seq, at, reward, correction, note, source FROM ratings"
        f" WHERE record {LISTED} AND seq <= coalesce(?, seq) ORDER BY seq",
        (pks, as_of),
    ):
        earlier, order = latest.get(pk, (Rating(at, reward, source=source), (at, seq)))
        if outranks(earlier.source, source):
            before = earlier.dissent.correction if earlier.dissent else None
            dissent = Rating(at, reward, correction or before, note, source)
            latest[pk] = (earlier._replace(dissent=dissent), order)
            continue
        if source != earlier.source:
            earlier = Rating(at, reward)  # A higher source's rating replaces all of the lower's.
        if correction or not earlier.correction:
            order = (at, seq)
        correction = correction or earlier.correction
        retracted = tuple(
            text
            for text in (*earlier.retracted[-_RETRACTED:], earlier.correction)
            if text and text != correction
        )
        latest[pk] = (Rating(at, reward, correction, note, source, retracted), order)
    return latest


def _sources(run: Run, pk: int) -> tuple[str, ...]:
    found = run(
        "SELECT id FROM links JOIN records ON pk = target"
        " WHERE source = ? AND relation = ? ORDER BY target",
        (pk, Relation.DERIVED_FROM),
    )
    return tuple(id for (id,) in found)


def _vectors(run: Run, pks: str) -> dict[int, dict[str, Vectors]]:
    parts: dict[int, dict[str, Vectors]] = defaultdict(dict)
    width = 0
    for pk, part, data in run(
        f"SELECT record, part, data FROM vectors WHERE record {LISTED}", (pks,)
    ):
        if not width:
            (embedder,) = run("SELECT value FROM settings WHERE name = 'embedder'", ()).fetchone()
            width = parsed(embedder)["width"]
        parts[pk][part] = np.frombuffer(data, "<f4").reshape(-1, width)
    return parts
