"""Describes a case as the console shows it."""

from dataclasses import dataclass
from datetime import datetime

from langchain_memento.arguments.checks import to_datetime
from langchain_memento.audit import prompts
from langchain_memento.audit.prompts import Seen
from langchain_memento.results import Record
from langchain_memento.store.desk import cases, lists
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot

_RATINGS = 50
_TURNS_AROUND = 4


@dataclass(frozen=True)
class Given:
    """One rating in a case's history."""

    at: datetime
    source: str
    reward: float
    correction: str | None
    note: str | None
    is_replacement: bool


@dataclass(frozen=True)
class Card:
    """A case with its history. `version` changes whenever the case is rated or reviewed.

    `is_follow_up` says that its question needs the conversation before it.
    """

    record: Record
    version: str
    is_follow_up: bool
    is_reviewed: bool
    history: list[Given]


@dataclass(frozen=True)
class Use:
    """Counts the answers that followed a shared case, and people's ratings of them."""

    answers: int
    good: int
    bad: int


@dataclass(frozen=True)
class Setting:
    """The turns `before` and `after` an answer, its prompt, and the shared case it `followed`."""

    card: Card
    before: list[Record]
    after: list[Record]
    prompt: list[Seen]
    followed: Card | None


def version(snapshot: Snapshot, case: Row) -> str:
    return f"{case.pk}.{case.revision}.{cases.is_reviewed(snapshot, case.pk):d}"


def card(snapshot: Snapshot, case: Row) -> Card:
    history = [
        Given(
            to_datetime(one.at),
            one.source,
            one.reward,
            one.correction,
            one.note,
            one.is_replacement,
        )
        for one in cases.ratings(snapshot, case.pk, _RATINGS)
    ]
    is_follow_up, is_reviewed = "follow_up" in case.case, cases.is_reviewed(snapshot, case.pk)
    return Card(case.record(), version(snapshot, case), is_follow_up, is_reviewed, history)


def setting(snapshot: Snapshot, case: Row) -> Setting:
    before, after = lists.turns_around(snapshot, case, _TURNS_AROUND) if case.session else ([], [])
    pk = case.overrides or cases.followed(snapshot, case.pk)
    shared = snapshot.by_pk(case.scope.shared_view, [pk], vectors=False) if pk else []
    return Setting(
        card(snapshot, case),
        [turn.record() for turn in before],
        [turn.record() for turn in after],
        prompts.rebuild(snapshot, case),
        card(snapshot, shared[0]) if shared else None,
    )
