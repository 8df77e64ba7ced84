"""Finds the records that an answer was shown, and the answers that were shown a record."""

from langchain_memento.arguments import checks
from langchain_memento.engine.engine import Engine
from langchain_memento.results import Blame, Scope
from langchain_memento.store import history
from langchain_memento.store.snapshot import require


def blame(engine: Engine, scope: Scope, id: str) -> Blame:
    id = checks.name("id", id)
    with engine.store.read() as snapshot:
        row = (
            snapshot.visible(scope, id)
            or history.retired(snapshot, scope, id)
            or require(snapshot, scope, id)
        )
        shown = history.shown_to(snapshot, scope, row.pk)
        # Before the view overrode a shared case, its answers were shown the shared one.
        pks = [row.pk] if row.overrides is None else [row.overrides, row.pk]
        answers = [answer for pk in pks for answer in history.answers_with(snapshot, scope, pk)]
    return Blame(row.record(), [one.record() for one in shown], [one.record() for one in answers])
