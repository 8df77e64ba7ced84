"""Links a recorded answer to what was in its prompt."""

from langchain_memento.ranking import overlap, traffic
from langchain_memento.results import Receipt, Scope, Shown
from langchain_memento.store.database import Later
from langchain_memento.store.rows import Draft, Relation, Row
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.store.transaction import Transaction


def ask_cases(
    snapshot: Snapshot, scope: Scope, receipt: Receipt | None
) -> Later[list[tuple[Shown, Row]]]:
    """Asks for the cases that were in the prompt and still exist, best first."""
    offered = [one for one in receipt.shown if one.confidence is not None] if receipt else []
    stored = {
        shared: snapshot.ask_own(
            _owner(scope, shared), [one.id for one in offered if one.shared == shared], vectors=True
        )
        for shared in (False, True)
    }

    def cases() -> list[tuple[Shown, Row]]:
        rows = {shared: found() for shared, found in stored.items()}
        pairs = ((one, rows[one.shared].get(one.id)) for one in offered)
        return [(one, row) for one, row in pairs if row and row.kind == "case"]

    return cases


def followed(answer: Draft, cases: list[tuple[Shown, Row]], unrelated: float) -> Shown | None:
    """Returns the first of the cases that the answer follows."""
    return next((shown for shown, row in cases if _follows(answer, row, unrelated)), None)


def link(
    transaction: Transaction, scope: Scope, pk: int, receipt: Receipt, followed: Shown | None
) -> None:
    """The link to the case that the answer followed also keeps that case's signals.

    The answer's rating will then say how well those signals foretold it. It says nothing about a
    case that the model ignored.
    """
    for shown in receipt.shown:
        signals = {**shown.signals, "confidence": shown.confidence} if shown is followed else None
        owner = _owner(scope, shown.shared)
        transaction.link_to_id(pk, Relation.WAS_SHOWN, owner, shown.id, signals)


def _owner(scope: Scope, shared: bool) -> Scope:
    return scope.shared_view if shared else scope


def _follows(answer: Draft, stored: Row, unrelated: float) -> bool:
    if stored.rating and stored.rating.correction:
        text, vector = stored.rating.correction, stored.vectors["correction"]
    elif "steps" in stored.case:  # the prompt showed its plan, and not its result
        return _tools(answer) == _tools(stored)
    else:
        text, vector = stored.case["output"], stored.vectors["output"]
    cosine = overlap.rescaled(vector[0] @ answer.vectors["output"][0], unrelated)
    return traffic.follows(answer.case["output"], text, float(cosine))


def _tools(case: Draft | Row) -> list[object]:
    steps = case.case.get("steps", [])
    return [step.get("tool", step) if isinstance(step, dict) else step for step in steps]
