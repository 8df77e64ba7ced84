"""Carries out a consolidation. It commits in small transactions, so it is safe to kill."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from langchain_memento.arguments import checks
from langchain_memento.arguments.retention import CRITICAL
from langchain_memento.engine import refit
from langchain_memento.engine.engine import Engine
from langchain_memento.results import Consolidated, Scope
from langchain_memento.store import retention, upkeep_state
from langchain_memento.store.rows import Relation, Row
from langchain_memento.store.transaction import Transaction
from langchain_memento.upkeep.planning import Plan, Planner
from langchain_memento.upkeep.summaries import Summary
from langchain_memento.writing.writer import Writer

T = TypeVar("T")

_STEPS_A_TRANSACTION = 100


def consolidate(
    engine: Engine, scope: Scope, keep: float | None, dry_run: bool, spare_pending: bool
) -> Consolidated:
    """Plans a consolidation and, unless this is a dry run, carries it out.

    `spare_pending` keeps the turns that `flush` has not read yet from being compressed.
    """
    keep = None if keep is None else checks.kept_share(keep)
    engine.store.flush_reads()  # The plan needs the uses that recent reads made.
    settings = engine.settings
    with engine.store.read() as snapshot:
        planner = Planner(snapshot, scope, settings.retention, settings.window)
        model = snapshot.setting("embedder")
    plan = planner.plan(keep, model["unrelated"] if model else 0.0, spare_pending)
    after = plan.before - len(plan.gone) + len(plan.summaries)
    if not dry_run:
        after = _Consolidation(engine, scope).carry_out(plan)
    return Consolidated(
        dry_run=dry_run,
        before=plan.before,
        after=after,
        promoted=[row.id for row in plan.promoted],
        decayed=[row.id for row, _ in plan.decayed],
        dropped=[row.id for row in plan.dropped],
        merged=[row.id for row, _ in plan.merged],
        compressed=[row.id for summary in plan.summaries for row in summary.members],
        summaries=[summary.draft.id for summary in plan.summaries],
    )


def _batches(steps: Sequence[T]) -> Iterator[Sequence[T]]:
    for start in range(0, len(steps), _STEPS_A_TRANSACTION):
        yield steps[start : start + _STEPS_A_TRANSACTION]


class _Consolidation:
    """Takes a plan's steps. It skips a step whose records have changed since the plan."""

    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine, self._scope, self._writer = engine, scope, Writer(engine, scope)

    def carry_out(self, plan: Plan) -> int:
        """Returns how many records are left, and removes the skipped steps from the plan."""
        plan.promoted = self._each(plan.promoted, _promote)
        plan.dropped = self._each(plan.dropped, _drop)
        plan.merged = self._each(plan.merged, _merge)
        if plan.summaries:
            plan.summaries = self._summarise_all(plan.summaries)
        plan.decayed = self._each(plan.decayed, lambda t, step: _decay(t, *step, plan.as_of))
        with self._engine.store.write(self._scope) as transaction:
            transaction.remove_expired(self._scope)
            upkeep_state.mark_consolidated(transaction, self._scope)
            after = sum(count for _, _, count, _, _ in transaction.counts(self._scope))
            transaction.log_view(
                self._scope, "UPKEEP", "consolidate", before=plan.before, after=after
            )
        if plan.summaries:
            refit.refit_if_due(self._engine, self._scope)
        return after

    def _each(self, steps: Sequence[T], take: Callable[[Transaction, T], bool]) -> list[T]:
        taken = []
        for batch in _batches(steps):
            with self._engine.store.write(self._scope) as transaction:
                taken += [step for step in batch if take(transaction, step)]
        return taken

    def _summarise_all(self, summaries: list[Summary]) -> list[Summary]:
        self._engine.signature()
        taken = []
        for batch in _batches(summaries):
            self._writer.embed([one.draft for one in batch if not one.draft.vectors])
            with self._writer.transaction(upkeep=True) as transaction:
                taken += [one for one in batch if self._summarise(transaction, one)]
        return taken

    def _summarise(self, transaction: Transaction, summary: Summary) -> bool:
        if not upkeep_state.unchanged(transaction, summary.members):
            return False
        pk = transaction.insert(self._scope, summary.draft, "consolidate")
        for member in summary.members:
            transaction.retire(member.pk, "COMPRESS", "consolidate", into=summary.draft.id)
            transaction.link(pk, Relation.DERIVED_FROM, member.pk)
            transaction.link(pk, Relation.SUMMARISES, member.pk)
        for member in summary.quoted:
            transaction.link(pk, Relation.COPY_OF, member.pk)
        if summary.draft.rating:
            transaction.drop_fit(self._scope)  # The fit was made for the uncompressed cases.
        return True


def _promote(transaction: Transaction, row: Row) -> bool:
    if fits := upkeep_state.unchanged(transaction, [row]):
        retention.promote(transaction, row.pk, "critical" if row.importance >= CRITICAL else "used")
    return fits


def _decay(transaction: Transaction, row: Row, importance: float, as_of: int) -> bool:
    if fits := upkeep_state.unchanged(transaction, [row]):
        retention.decay(transaction, row, importance, as_of)
    return fits


def _drop(transaction: Transaction, row: Row) -> bool:
    if fits := upkeep_state.unchanged(transaction, [row]):
        transaction.retire(row.pk, "EVICT", "faded", policy="decay")
    return fits


def _merge(transaction: Transaction, pair: tuple[Row, Row]) -> bool:
    row, kept = pair
    # The one that stays may have been promoted a moment ago, so only its rating must be the same.
    current = transaction.by_pk(kept.scope, [kept.pk])
    if (
        fits := bool(current)
        and current[0].rated == kept.rated
        and upkeep_state.unchanged(transaction, [row])
    ):
        transaction.retire(row.pk, "MERGE", "consolidate", into=kept.id)
        transaction.link(row.pk, Relation.COPY_OF, kept.pk)
    return fits
