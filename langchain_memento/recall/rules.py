"""Picks the standing rules for a prompt."""

from langchain_memento.engine.engine import Engine
from langchain_memento.index.notes import NoteIndex
from langchain_memento.recall.query import Query
from langchain_memento.store.rows import Row


def ranked(engine: Engine, query: Query) -> list[Row]:
    """Returns the view's and the shared view's rules that pass the filter, most relevant first."""
    found: list[tuple[Row, float]] = []
    for view, state in query.states.items():
        with engine.indexes.rows(view, NoteIndex, query.model.width, state) as index:
            found += index.rules(query.with_topic)
    found.sort(key=lambda pair: -pair[1])
    return [rule for rule, _ in found if not rule.metadata or rule.matches(query.filter)]
