"""One conversation as `reflect` shows it to the model, and which claims its words support."""

from typing import Any

import numpy as np

from langchain_memento import language
from langchain_memento.engine.engine import Engine
from langchain_memento.recall import query, turns
from langchain_memento.store import upkeep_state
from langchain_memento.store.rows import Row
from langchain_memento.upkeep.findings import Claim
from langchain_memento.upkeep.structured import as_data, is_quoted

_EARLIER_TURNS = 8
_NOTES_WEIGHED, _NOTES_SHOWN = 2000, 40
_PAST_TURNS = 2  # for each message, since "forget my door code" may mean another conversation
_LONGEST_KNOWN, _LONGEST_TEXT, _MOST_STEPS = 500, 2400, 8


class Conversation:
    """The model knows each record by a small number, which is its key in `rows`."""

    def __init__(self, engine: Engine, new: list[Row]) -> None:
        self.scope, session = new[0].scope, new[0].session or ""
        self.new = [turn for turn in new if _is_shown(turn)]
        with engine.store.read() as snapshot:
            earlier = snapshot.ask_last_turns(self.scope, session, _EARLIER_TURNS, new[0])()
            self.turns = [*filter(_is_shown, earlier), *self.new]
            ids = {turn.turn["case_id"] for turn in self.turns if "case_id" in turn.turn}
            self.cases = snapshot.ask_own(self.scope, list(ids))()
            notes = upkeep_state.latest_notes(snapshot, self.scope, _NOTES_WEIGHED)
        known = [*_nearest(notes, new), *self._past_turns(engine)]
        self.rows = dict(enumerate([*known, *self.turns], 1))
        self._known, self._read = len(known), len(self.rows) - len(self.new)  # the last numbers

    def _past_turns(self, engine: Engine) -> list[Row]:
        found: dict[int, Row] = {}
        for turn in (turn for turn in self.new if role(turn) == "user"):
            asked = query.prepare(engine, self.scope, turn.turn["text"], None, None)
            ranked = turns.ranked(engine, asked, _PAST_TURNS, {one.pk for one in self.turns})
            hits = turns.read(engine, asked, ranked)
            found |= {hit.said.row.pk: hit.said.row for hit in hits if hit.related}
        return [row for row in found.values() if _is_shown(row)]

    def data(self) -> dict[str, list[dict[str, Any]]]:
        entries = [{"id": number, **self._entry(number, row)} for number, row in self.rows.items()]
        known, read = self._known, self._read
        return {"known": entries[:known], "earlier": entries[known:read], "new": entries[read:]}

    def _entry(self, number: int, row: Row) -> dict[str, Any]:
        if number <= self._known:
            return {role(row) or row.kind: language.cut(row.note["text"], _LONGEST_KNOWN)}
        entry: dict[str, Any] = {str(role(row)): _shortened(row.turn["text"])}
        if steps := self._steps(row):
            entry["steps"] = steps
        return entry

    def _steps(self, turn: Row) -> list[Any]:
        """Returns an answer's last tool calls, with their errors and without their results."""
        case = self.case_of(turn)
        steps = case.case.get("steps", []) if case and role(turn) == "assistant" else []
        return [_call(step) for step in steps[-_MOST_STEPS:]]

    def case_of(self, turn: Row) -> Row | None:
        return self.cases.get(turn.turn.get("case_id", ""))

    def turn(self, number: int | None, speaker: str) -> Row | None:
        """Returns the conversation's turn of this number, if that speaker said it."""
        row = self.rows.get(number or 0)
        return row if row and role(row) == speaker and (number or 0) > self._known else None

    def is_new(self, number: int | None) -> bool:
        return self._read < (number or 0) <= len(self.rows)

    def user_said(self, claim: Claim) -> bool:
        turn = self.turn(claim.turn, "user")
        return turn is not None and is_quoted(claim.quote, turn.turn["text"])

    def was_retried(self, claim: Claim) -> bool:
        """Whether the claim quotes a tool's error, and the run's last step then worked."""
        turn = self.turn(claim.turn, "assistant")
        steps = self._steps(turn) if turn else []
        errors = [str(step.get("error", "")) if isinstance(step, dict) else "" for step in steps]
        return any(is_quoted(claim.quote, error) for error in errors) and not errors[-1]

    def question_at(self, number: int) -> Row:
        """Returns the user's turn of this number, or else their last one before it."""
        asked = [one for one in range(1, number + 1) if self.turn(one, "user")]
        return self.rows[max(asked, default=number)]


def role(row: Row) -> str | None:
    return language.role(row.turn["speaker"]) if row.kind == "turn" else None


def _is_shown(turn: Row) -> bool:
    """The model sees no tool's or document's turn, and no reply that is out of date."""
    return role(turn) is not None and not turn.stale


def _nearest(notes: list[Row], new: list[Row]) -> list[Row]:
    said = np.concatenate([turn.vectors["text"] for turn in new])
    nearest = sorted(notes, key=lambda note: -(note.vectors["text"] @ said.T).max())
    return sorted(nearest[:_NOTES_SHOWN], key=lambda note: note.pk)


def _call(step: object) -> object:
    if not isinstance(step, dict) or step.keys().isdisjoint(("tool", "name")):
        return _shortened(step)
    names = ("tool", "name", "input", "args", "arguments", "error")
    return {name: _shortened(step[name]) for name in names if step.get(name) is not None}


def _shortened(value: object) -> object:
    """People put their own words before or after what they paste, so both ends stay."""
    text, half = value if isinstance(value, str) else as_data(value), _LONGEST_TEXT // 2
    return value if len(text) <= _LONGEST_TEXT else f"{text[:half]} … {text[-half:]}"
