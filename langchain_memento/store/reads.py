"""Writes the READ events that have waited, and counts each record that they returned as used."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from langchain_memento.results import Scope
from langchain_memento.store.database import Later
from langchain_memento.store.rows import Read
from langchain_memento.store.transaction import Transaction


class Use(NamedTuple):
    """How often a record was returned, and the event and time of the last read that did."""

    times: int
    seq: Later[int]
    at: int


Uses = dict[tuple[int, str], Use]  # by the record's view and id


def log(transaction: Transaction, reads: Iterable[Read]) -> Uses:
    """Leaves out the reads of a view that was erased since."""

    @functools.cache
    def epoch(scope: Scope) -> int:
        return (transaction.head.states.get(scope) or transaction.state(scope)).epoch

    uses: Uses = {}
    for read in reads:
        if epoch(read.scope) != read.epoch:
            continue
        details = {"ids": [id for id, _ in read.found], **read.details}
        view = transaction.made_view(read.scope)
        seq = transaction.log(view, "READ", read.reason, details, at=read.at, **read.columns)
        for id, shared in read.found:
            owner = read.scope.shared_view if shared else read.scope
            record = (transaction.view(owner) or 0, id)
            uses[record] = Use(uses[record].times + 1 if record in uses else 1, seq, read.at)
    return uses


def count(transaction: Transaction, uses: Uses) -> None:
    """A record that was written after the read is another one, with the same id."""
    for record in sorted(uses):  # so that two users' writes lock them in one order
        times, seq, at = uses[record]
        transaction.run(
            "UPDATE records SET uses = uses + ?, used = CASE WHEN used > ? THEN used ELSE ? END,"
            " fresh = ? WHERE view = ? AND id = ? AND retired IS NULL AND written < ?",
            (times, seq(), seq(), at, *record, seq()),
        )
