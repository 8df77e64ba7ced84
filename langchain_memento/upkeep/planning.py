"""Decides what a consolidation will do. It writes nothing, so a dry run gets the same plan."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from langchain_memento import language
from langchain_memento.arguments import checks
from langchain_memento.arguments.retention import CRITICAL, Retention
from langchain_memento.results import Scope
from langchain_memento.store import upkeep_state
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.upkeep import summaries
from langchain_memento.upkeep.summaries import DAY, Summary

_NOTICEABLE = 0.001  # A smaller loss of importance is left to add up until a later run.


@dataclass
class Plan:
    """Lists the steps of one consolidation.

    `as_of` is the time of the plan, and `before` counts the view's records at that time. `gone` has
    the pk of every record that the plan retires, including the turns that go with their case.
    """

    as_of: int
    before: int
    promoted: list[Row] = field(default_factory=list)
    decayed: list[tuple[Row, float]] = field(default_factory=list)
    dropped: list[Row] = field(default_factory=list)
    merged: list[tuple[Row, Row]] = field(default_factory=list)  # (duplicate, record that stays)
    summaries: list[Summary] = field(default_factory=list)
    gone: set[int] = field(default_factory=set)


class Planner:
    def __init__(self, snapshot: Snapshot, scope: Scope, policy: Retention, window: int) -> None:
        self._policy, self._window = policy, window
        self._rows = upkeep_state.everything(snapshot, scope)
        self._tied = upkeep_state.tied_to_other_views(snapshot, scope)
        self._plan = Plan(snapshot.now, len(self._rows))
        self._lasting = {row.pk for row in self._rows if row.tier == "long"}
        self._turns_of: dict[str, list[Row]] = defaultdict(list)
        answers: dict[str, set[str | None]] = defaultdict(set)
        for row in self._rows:
            if "case_id" in row.turn:
                self._turns_of[row.turn["case_id"]].append(row)
            elif row.rating:
                good = row.rating.approves
                answers[_question(row)].add(
                    language.canonical(row.case["output"]) if good else None
                )
        # A question is settled when all its cases are good and give one answer. Cases of other
        # questions are never merged, because the number and order of their ratings matter.
        self._settled = {asked for asked, said in answers.items() if len(said) == 1 and all(said)}

    def plan(self, keep: float | None, unrelated: float, spare_pending: bool) -> Plan:
        """Returns the plan. `unrelated` is the embedding model's cosine for unrelated texts."""
        self._promote()
        if self._policy.decay is not None:
            self._decay(checks.duration("decay", self._policy.decay))
        self._merge()
        if (
            keep is not None
            or self._plan.before - len(self._plan.gone) > self._policy.compress_above
        ):
            self._compress(keep, unrelated, spare_pending)
        self._plan.decayed = [one for one in self._plan.decayed if one[0].pk not in self._plan.gone]
        return self._plan

    def _unimportant(self) -> Iterator[Row]:
        """Yields the short-term records that are not critical and that the plan has not retired."""
        for row in self._rows:
            if row.importance < CRITICAL and not (
                row.pk in self._lasting or row.pk in self._plan.gone
            ):
                yield row

    def _retire(self, row: Row) -> None:
        self._plan.gone.add(row.pk)
        for turn in self._turns_of.get(row.id, ()) if row.kind == "case" else ():
            if turn.pk not in self._lasting or turn.turn["speaker"] == "assistant":
                self._plan.gone.add(turn.pk)

    def _promote(self) -> None:
        for row in self._rows if self._policy.long_term else ():
            earned = row.importance >= CRITICAL or row.uses >= self._policy.promote_after
            if earned and row.tier == "short":
                self._plan.promoted.append(row)
                self._lasting.add(row.pk)

    def _decay(self, half_life: int) -> None:
        for row in self._unimportant():
            importance = row.importance * 0.5 ** (max(self._plan.as_of - row.fresh, 0) / half_life)
            if importance < self._policy.faded:
                self._plan.dropped.append(row)
                self._retire(row)
            elif row.importance - importance >= _NOTICEABLE:
                self._plan.decayed.append((row, importance))

    def _is_plain_success(self, row: Row) -> bool:
        """Says whether this is a good case that may be merged with others."""
        return (
            row.rating is not None
            and row.rating.note is None
            and row.rating.source != "staff"
            and row.pk not in self._tied
            and not row.case.get("follow_up")
            and not row.is_derived
            and _question(row) in self._settled
        )

    def _merge(self) -> None:
        alike: dict[str, list[Row]] = defaultdict(list)
        for row in self._rows:
            if row.pk not in self._plan.gone and (same := self._identity(row)):
                alike[json.dumps([row.kind, row.metadata, same], sort_keys=True)].append(row)
        spare = {row.pk for row in self._unimportant()}
        for rows in alike.values():
            kept = max(
                rows, key=lambda r: (r.expires is None, r.pk not in spare, r.importance, r.pk)
            )
            for row in rows:
                if row is not kept and row.pk in spare:
                    self._plan.merged.append((row, kept))
                    self._retire(row)

    def _identity(self, row: Row) -> list[object] | None:
        """Returns what a record's duplicates share with it, or `None` if it must not be merged.

        A turn or an event with the same words on another day is not a duplicate.
        """
        if row.kind == "case":
            plain = self._is_plain_success(row)
            return [_question(row), row.case["output"], row.case.get("steps")] if plain else None
        text = row.turn.get("text")
        if not text or row.key or "case_id" in row.turn or row.is_derived:
            return None
        if row.kind == "turn" and language.is_follow_up(text):
            return None
        day = row.at // DAY if row.kind in ("turn", "event") else None
        return [language.canonical(text), row.turn.get("speaker"), day]

    def _compress(self, keep: float | None, unrelated: float, spare_pending: bool) -> None:
        """Plans summaries of the old records, or of records of any age if `keep` is given.

        The turns in the window of a recent session are always spared.
        """
        old = self._plan.as_of - checks.age("compress_after", self._policy.compress_after)
        spared = self._windows(old) | {
            row.pk for row in self._rows if spare_pending and row.kind == "turn" and not row.flushed
        }
        rows = [
            row
            for row in self._unimportant()
            if (keep or row.at <= old) and row.pk not in spared
            if row.kind != "case" or spared.isdisjoint(t.pk for t in self._turns_of.get(row.id, ()))
        ]
        keep = keep or self._policy.keep
        unrated = {
            row.id: row
            for row in rows
            if row.kind == "case" and row.rating is None and row.pk not in self._tied
        }
        for summary in summaries.of_turns([row for row in rows if row.kind == "turn"], keep):
            self._add(summary)
            for turn in list(summary.members):  # an unrated case is only a copy of its turns
                case = unrated.get(turn.turn.get("case_id", ""))
                if case and all(t.pk in self._plan.gone for t in self._turns_of[case.id]):
                    summary.members.append(unrated.pop(case.id))
                    self._retire(case)
        cases = [row for row in rows if self._is_plain_success(row)]
        for summary in summaries.of_cases(cases, keep, unrelated):
            self._add(summary)

    def _add(self, summary: Summary) -> None:
        self._plan.summaries.append(summary)
        for member in summary.members:
            self._retire(member)

    def _windows(self, since: int) -> set[int]:
        """Returns the pks of the last turns of each session, among those said after `since`."""
        sessions: dict[str | None, list[int]] = defaultdict(list)
        for row in reversed(self._rows):
            if row.kind == "turn" and row.at > since:
                sessions[row.session].append(row.pk)
        return {pk for pks in sessions.values() for pk in pks[: 2 * self._window]}


def _question(case: Row) -> str:
    return language.canonical(case.case["input"])
