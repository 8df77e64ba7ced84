"""Sets, lists and removes a view's standing rules."""

from collections.abc import Mapping
from typing import Any

from langchain_memento.arguments import checks
from langchain_memento.engine.engine import Engine
from langchain_memento.errors import NotFoundError
from langchain_memento.results import Record, Scope
from langchain_memento.writing import drafts
from langchain_memento.writing.writer import Writer


def set_rule(
    engine: Engine, scope: Scope, key: str, text: str, metadata: Mapping[str, Any] | None
) -> str:
    rule, writer = drafts.rule(key, text, metadata), Writer(engine, scope)
    writer.embed([rule])
    with writer.transaction() as transaction:
        current = transaction.keyed(scope, "rule", key)
        if current and current.digest == rule.digest:
            return current.id
        transaction.insert(scope, rule, "set_rule")
    return rule.id


def rules(engine: Engine, scope: Scope) -> list[Record]:
    with engine.store.read() as snapshot:
        return [rule.record() for rule in snapshot.under(scope, "rule", "")]


def remove_rule(engine: Engine, scope: Scope, key: str) -> None:
    with engine.store.read() as snapshot:
        rule = snapshot.keyed(scope, "rule", checks.name("key", key))
    if rule is None:
        raise NotFoundError(f"this view has no rule {key!r}; a shared one is removed on shared")
    Writer(engine, scope).forget(rule.id)
