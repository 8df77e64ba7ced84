"""Picks the standing rules for a prompt."""

from langchain_memento.engine.engine import Engine
from langchain_memento.recall.query import Query
from langchain_memento.store.rows import Row


def ranked(engine: Engine, query: Query) -> list[Row]:
    """Returns the view's and the shared view's rules that pass the filter, most relevant first."""
    with engine.store.read() as snapshot:
        rules = [
            rule
            for view in query.scope.visible
            for rule in snapshot.under(view, "rule", "", vectors=True)
            if not rule.metadata or rule.matches(query.filter)
        ]
    return sorted(rules, key=lambda rule: -float((rule.vectors["text"] @ query.with_topic).max()))
