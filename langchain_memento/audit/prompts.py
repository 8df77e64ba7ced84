"""Rebuilds what a recorded answer's prompt held, as it read at the time.

No prompt is stored. A recorded answer links to the records that it was shown, and their ratings are
a history. A forgotten record takes its link with it, so only the log still tells that it was there.
"""

import json
from dataclasses import dataclass

from langchain_memento import language
from langchain_memento.store import history
from langchain_memento.store.desk import cases
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot


@dataclass(frozen=True)
class Seen:
    """One record of a prompt. `text` is `None` if it has been removed since.

    `label` is a case's question, or a turn's speaker. A turn is `withheld` if it was an answer that
    had been rated bad. `changed` says that the record reads differently now, or is out of use.
    """

    kind: str | None
    label: str = ""
    text: str | None = None
    shared: bool = False
    withheld: bool = False
    changed: bool = False


def rebuild(snapshot: Snapshot, answer: Row) -> list[Seen]:
    shown = history.shown_to(snapshot, answer.scope, answer.pk)
    read_at, removed = _read(snapshot, answer, {row.id for row in shown})
    written = cases.written(snapshot, answer.pk)
    as_of = {
        view: written if read_at is None else history.seq_at(snapshot, view, read_at)
        for view in answer.scope.visible
    }
    return [_seen(snapshot, row, as_of[row.scope]) for row in shown] + [Seen(None)] * removed


def _read(snapshot: Snapshot, answer: Row, linked: set[str]) -> tuple[int | None, int]:
    """Finds the read behind the prompt. Returns its time, and how many of its records are gone.

    It is the latest read whose records are all either linked to the answer, or gone.
    """
    for at, ids, answered in cases.contexts_before(snapshot, answer):
        others = set(ids) - linked
        may_be_anothers = answered and linked.isdisjoint(ids)
        if not may_be_anothers and all(_is_gone(snapshot, answer, id) for id in others):
            return at, len(others)
    return None, 0


def _is_gone(snapshot: Snapshot, answer: Row, id: str) -> bool:
    return not any(
        snapshot.rows(view, "id = ? AND retired IS NULL", [id], history=True)
        or history.retired(snapshot, view, id)
        for view in answer.scope.visible
    )


def _seen(snapshot: Snapshot, row: Row, as_of: int) -> Seen:
    shared, is_retired = row.scope.shared, row.retired is not None
    if row.kind == "case":
        text = _answer(snapshot, _earlier(snapshot, row, as_of), as_of)
        changed = is_retired or text != _text(row)
        return Seen("case", row.case["input"], text, shared, changed=changed)
    speaker = row.body.get("speaker", "")
    if language.role(speaker) == "assistant" and (
        case := snapshot.own(row.scope, row.body.get("case_id", ""))
    ):
        case = _earlier(snapshot, case, as_of)
        if case.rating and case.rating.only_rejects:
            return Seen(row.kind, speaker, "", withheld=True)
        return Seen(row.kind, speaker, _answer(snapshot, case, as_of))
    return Seen(row.kind, speaker, row.note["text"], shared, changed=is_retired)


def _earlier(snapshot: Snapshot, case: Row, as_of: int) -> Row:
    (then,) = snapshot.rows(case.scope, "pk = ?", [case.pk], history=True, as_of=as_of)
    return then


def _answer(snapshot: Snapshot, case: Row, as_of: int) -> str | None:
    return None if cases.last_correction_is_gone(snapshot, case, as_of) else _text(case)


def _text(case: Row) -> str:
    """A run that used tools is shown by its steps, unless it was corrected."""
    if case.rating and case.rating.correction:
        return case.rating.correction
    if "steps" in case.case:
        return json.dumps(case.case["steps"], ensure_ascii=False)
    return case.case["output"]
