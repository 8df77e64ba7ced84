"""Decides what a new value does to the one that its key already has."""

from collections.abc import Mapping
from typing import Any

from langchain_memento.results import Scope
from langchain_memento.store import history
from langchain_memento.store.rows import Draft, Row
from langchain_memento.store.transaction import Transaction


def repeated(
    transaction: Transaction, scope: Scope, fact: Draft, options: Mapping[str, Any]
) -> str | None:
    """The id of the stored value that this write only repeats, if there is one."""
    assert fact.key
    current = transaction.keyed(scope, "fact", fact.key)
    if current is None:
        return None
    id = options.get("id")
    if id is None and (current.digest, current.expires) == (fact.digest, fact.expires):
        return current.id
    if _is_backdated(fact, current, options):
        for earlier in history.values(transaction, scope, fact.key):
            if (earlier.digest, earlier.at) == (fact.digest, fact.at) and id in (None, earlier.id):
                return earlier.id
    return None


def store(transaction: Transaction, scope: Scope, fact: Draft, options: Mapping[str, Any]) -> None:
    """The value supersedes the current one, unless the caller dated it before that one.

    Unless `options` say otherwise, it is as important as the current one.
    """
    assert fact.key
    current = transaction.keyed(scope, "fact", fact.key)
    if current and options.get("importance") is None:
        fact.importance = current.importance
    if current and _is_backdated(fact, current, options):
        transaction.insert_as_history(scope, fact, current, "remember")
    else:
        transaction.insert(scope, fact, "remember")


def _is_backdated(fact: Draft, current: Row, options: Mapping[str, Any]) -> bool:
    """A write with no date always wins, whatever the clocks of earlier writers said."""
    return options.get("at") is not None and fact.at < current.at
