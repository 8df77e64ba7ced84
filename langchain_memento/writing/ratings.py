"""Gives and takes back the ratings of one view's cases."""

from collections.abc import Mapping, Sequence

from langchain_memento.engine import refit
from langchain_memento.engine.engine import Engine
from langchain_memento.errors import InvalidValueError
from langchain_memento.results import Scope
from langchain_memento.store import removal, teams
from langchain_memento.store.rows import Rating, Row, Vectors, outranks
from langchain_memento.store.snapshot import Snapshot, require
from langchain_memento.store.transaction import Transaction
from langchain_memento.writing import follow_ups, sharing


def require_case(snapshot: Snapshot, scope: Scope, id: str) -> Row:
    row = require(snapshot, scope, id, vectors=True)
    if row.kind != "case":
        raise InvalidValueError(f"{id!r} is a {row.kind}, not a case; pass the id from record()")
    return row


def correction_vectors(engine: Engine, texts: Sequence[str]) -> Mapping[str, Vectors]:
    if texts:
        engine.signature()
    return dict(zip(texts, engine.embedder.gists(texts), strict=True))


def rate(engine: Engine, scope: Scope, id: str, rating: Rating) -> None:
    with engine.store.read() as snapshot:
        row = require_case(snapshot, scope, id)
    unsaid = follow_ups.left_unsaid(engine, row, rating)
    vectors = correction_vectors(engine, [rating.correction] if rating.correction else [])
    with engine.store.write(scope) as transaction:
        if vectors:
            engine.claim(transaction)
        row = require_case(transaction, scope, id)
        if row.scope != scope:
            (row,) = transaction.by_pk(scope, [sharing.override(transaction, scope, row)])
        if unsaid:
            follow_ups.mark(transaction, row, unsaid)
        apply(transaction, row, rating, vectors, "feedback")
        due = refit.due(transaction, scope)
    for view in due:
        refit.later(engine, view)


def apply(
    transaction: Transaction, case: Row, rating: Rating, vectors: Mapping[str, Vectors], reason: str
) -> None:
    """A rating from a lower source than the standing one is kept, and changes nothing else."""
    if rating.correction and not (case.rating and outranks(case.rating.source, rating.source)):
        transaction.set_vectors(case.pk, {"correction": vectors[rating.correction]})
    transaction.rate(case.pk, rating, reason)
    teams.note_change(transaction, case.pk)


def unrate(engine: Engine, scope: Scope, id: str, source: str) -> None:
    with engine.store.read() as snapshot:
        row = require_case(snapshot, scope, id)
        texts = snapshot.corrections(row.pk)
    if row.scope != scope:
        return  # this view has not rated the shared case
    vectors = correction_vectors(engine, texts)  # an earlier correction may stand again
    with engine.store.write(scope, tenant=True) as transaction:
        row = require_case(transaction, scope, id)
        if row.scope != scope or not removal.unrate(transaction, row, source):
            return
        for left in transaction.by_pk(scope, [row.pk]):
            kept = {part: one for part, one in left.vectors.items() if part != "correction"}
            if left.rating and (text := left.rating.correction):
                engine.claim(transaction)
                kept["correction"] = (
                    vectors[text] if text in vectors else engine.embedder.gists([text])[0]
                )
            transaction.replace_vectors(left.pk, kept)
    engine.indexes.scrub(scope)
    refit.after_removal(engine, scope)
