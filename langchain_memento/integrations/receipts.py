"""What a prompt was shown, as ids alone, so that a checkpoint holds no recalled text."""

from contextlib import suppress
from dataclasses import replace
from typing import TypedDict

from langchain_memento.errors import NotFoundError
from langchain_memento.integrations.calls.call import NOTHING
from langchain_memento.memento import Memento
from langchain_memento.results import Context, Recalled


class _Shown(TypedDict):
    id: str
    shared: bool
    signals: dict[str, float]


class Receipt(TypedDict):
    epoch: int
    shown: dict[str, list[_Shown]]  # by the field of `Context`
    quoted: list[str]


def of(context: Context, earlier: Receipt | None) -> Receipt:
    """Keeps the run's first epoch, so that an erasure since then stops its recording."""
    assert context._origin
    window = [Recalled(record, 0, {}) for record in context.window]
    fields = {
        "cases": context.cases,
        "notes": context.notes,
        "turns": context.turns,
        "window": window,
    }
    return {
        "epoch": earlier["epoch"] if earlier else context._origin[1],
        "shown": {name: list(map(_shown, found)) for name, found in fields.items()},
        "quoted": list(context._quoted),
    }


def _shown(found: Recalled) -> _Shown:
    signals = {name: float(value) for name, value in found.signals.items()}
    return {"id": found.record.id, "shared": found.record.shared, "signals": signals}


def context(view: Memento, receipt: Receipt) -> Context:
    """As much of the context as `record` reads."""
    found = {name: _recalled(view, shown) for name, shown in receipt["shown"].items()}
    return replace(
        NOTHING,
        cases=found["cases"],
        notes=found["notes"],
        turns=found["turns"],
        window=[turn.record for turn in found["window"]],
        _origin=(view._scope, receipt["epoch"]),
        _quoted=tuple(receipt["quoted"]),
    )


def _recalled(view: Memento, shown: list[_Shown]) -> list[Recalled]:
    found = []
    for one in shown:
        with suppress(NotFoundError):  # forgotten since, so there is nothing to link to
            record = (view.shared if one["shared"] else view).get(one["id"])
            found.append(Recalled(record, 0, {}, signals=one["signals"]))
    return found
