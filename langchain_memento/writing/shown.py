"""Links a recorded answer to what was in its prompt."""

from langchain_memento.ranking import overlap, traffic
from langchain_memento.results import Receipt, Scope
from langchain_memento.store.rows import Draft, Relation, Row
from langchain_memento.store.transaction import Transaction


def link(
    transaction: Transaction, scope: Scope, pk: int, case: Draft, receipt: Receipt, unrelated: float
) -> None:
    """The link to the case that the answer followed also keeps that case's signals.

    The answer's rating will then say how well those signals foretold it. It says nothing about a
    case that the model ignored.
    """
    followed = False
    for shown in receipt.shown:
        owner = scope.shared_view if shown.shared else scope
        is_open = shown.confidence is not None and not followed
        if row := transaction.own(owner, shown.id, vectors=is_open):
            signals = None
            if is_open and row.kind == "case" and _follows(case, row, unrelated):
                followed, signals = True, {**shown.signals, "confidence": shown.confidence}
            transaction.link(pk, Relation.WAS_SHOWN, row.pk, signals)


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
