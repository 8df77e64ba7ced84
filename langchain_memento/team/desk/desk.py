"""What the console reads of a tenant."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field

from langchain_memento import language
from langchain_memento.arguments import checks, defaults
from langchain_memento.arguments.checks import to_datetime
from langchain_memento.audit import diagnose_key, diagnose_query
from langchain_memento.engine.engine import Engine
from langchain_memento.recall import facts
from langchain_memento.recall.context import ContextBuilder, Layout, Request
from langchain_memento.recall.prompt import Wording, estimate_tokens, rules_block
from langchain_memento.recall.recaller import Recaller
from langchain_memento.results import Diagnosis, Event, Record, Replacement, Scope
from langchain_memento.store import across, history, replies, teams
from langchain_memento.store.desk import changes, lists
from langchain_memento.store.rows import Row
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.team import grouping, impact, replacing
from langchain_memento.team.desk import cards
from langchain_memento.team.desk.cards import Card, Setting
from langchain_memento.team.pending import Group
from langchain_memento.team.queue import Queue
from langchain_memento.writing import sharing
from langchain_memento.writing.ratings import require_case
from langchain_memento.writing.redaction import CaseTexts, Redaction

T = TypeVar("T")
Number = Annotated[int, Field(ge=0, le=2**62)]
Name = tuple[str, bool, str]  # a record's user, whether it is shared, and its id

_PAGE, _TURNS, _LOST_FACTS, _EVENTS, _STEPS = 20, 40, 5, 50, 5
_TOPICS, _EXAMPLES, _GROUPED = 8, 5, 2000  # the last counts the latest ratings
_BRIEF = 160  # characters
# Every time zone's day starts on a quarter of an hour, so the page can add these up by its own.
_QUARTER = 15 * 60 * 1_000_000


@dataclass(frozen=True)
class Page(Generic[T]):
    """`next` is what to ask with for the next page, or `None` on the last one."""

    items: list[T]
    next: int | None


class Desk:
    """The page calls these methods by their names. A `scope` must be one of this tenant's."""

    def __init__(self, engine: Engine, tenant: str, redaction: Redaction) -> None:
        self._engine, self._tenant, self._redaction = engine, tenant, redaction
        self._read, self.queue = engine.store.read, Queue(engine, tenant, redaction)

    def tenant(self) -> str:
        return self._tenant

    def groups(self, apart: set[int]) -> list[list[dict[str, Any]]]:
        """Outlines the whole queue. The cases `apart` were taken out of their groups."""
        return [_outline(group) for group in self.queue.groups({}, apart)]

    def waiting(self, pks: list[Number], apart: set[int]) -> list[dict[str, Any]]:
        return _outline(self.queue.among(pks, apart))

    def item(self, pks: list[Number], apart: set[int]) -> dict[str, Any]:
        """The item has the texts of the first of these cases that still waits."""
        group = self.queue.among(pks, apart)
        if not group:
            return {"members": []}
        (review,), first = self.queue.reviews([group]), group[0].case
        ids = [one.id for one in (review.case, *review.candidates, review.replaces) if one]
        with self._read() as snapshot:
            found = snapshot.by_id(first.scope.shared_view, ids)
            offered = [cards.card(snapshot, found[id]) for id in dict.fromkeys(ids) if id in found]
            setting = cards.setting(snapshot, first) if first.kind == "case" else None
        item = {"members": _outline(group), "review": review}
        return item | {"setting": setting, "offered": offered}

    def answers(
        self,
        scope: Scope,
        which: lists.Which = "all",
        text: str = "",
        page: Number = 0,
        everyone: bool = False,
    ) -> Page[Card | Record]:
        """Lists the cases of one view, or of all users, that hold a text. The latest come first."""
        owner = self._tenant if everyone else scope
        with self._read() as snapshot:
            found = lists.cases(snapshot, owner, which, text, page, _PAGE + 1)
            rows = replies.by_pk(snapshot, [pk for _, pk in found[:_PAGE]])
            listed = [_shown(snapshot, rows[pk]) for _, pk in found[:_PAGE]]
        return Page(listed, found[_PAGE - 1][0] if len(found) > _PAGE else None)

    def card(self, scope: Scope, id: str) -> Card:
        with self._read() as snapshot:
            return cards.card(snapshot, require_case(snapshot, scope, id))

    def versions(self, names: list[Name]) -> list[str | None]:
        """Returns the version of each record's card, or `None` if the record has gone."""
        with self._read() as snapshot:
            found = [
                snapshot.visible(Scope(self._tenant, user, shared), checks.name("id", id))
                for user, shared, id in names
            ]
        return [cards.version(row) if row else None for row in found]

    def setting(self, scope: Scope, id: str) -> Setting:
        with self._read() as snapshot:
            return cards.setting(snapshot, require_case(snapshot, scope, id))

    def copies(self, scope: Scope, id: str) -> list[Card]:
        """Returns the other answers that read as this one does, or once did."""
        with self._read() as snapshot:
            past = lists.history(snapshot, require_case(snapshot, scope, id))
            texts = {given["correction"] or given["output"] for given in past}
            pks = {pk for text in texts for pk in across.with_answer(snapshot, scope, text)}
            found = snapshot.by_pk(scope, sorted(pks), vectors=False)
            others = [case for case in found if case.id != id and case.good_answer in texts]
            return [cards.card(snapshot, case) for case in others]

    def notes(self, scope: Scope, kind: str) -> list[dict[str, Any]]:
        """Returns the rules or the lessons. A rule that `is_too_long` fits no default prompt."""
        with self._read() as snapshot:
            found = [note for note in lists.notes(snapshot, scope, kind) if note.is_shareable]
        return [
            {"record": note.record(), "version": cards.version(note), "is_too_long": _is_long(note)}
            for note in found
        ]

    def replacements(self, scope: Scope, old: str, new: str) -> list[Replacement]:
        """Returns what would change in the good answers, and then in the rules."""
        planned = replacing.replace_answer(self._engine, scope, old, new, None, None, True)
        return planned + [
            Replacement(rule.id, None, True, rule.key or "", rule.text, after)
            for rule in Recaller(self._engine, scope.shared_view).rules()
            if (after := replacing.pattern(old).sub(lambda _: new, rule.text)) != rule.text
        ]

    def changes(self, page: Number = 0) -> Page[dict[str, Any]]:
        """Returns the latest changes. Each has its first steps, with their records."""
        found: list[dict[str, Any]] = []
        with self._read() as snapshot:
            for change in changes.latest(snapshot, self._tenant, page, _PAGE + 1):
                steps = changes.steps(snapshot, self._tenant, change.at)
                shown = [
                    {"record": row.record(), "was": was, "became": became}
                    for scope, pk, was, became in steps[:_STEPS]
                    for row in snapshot.by_pk(scope, [pk or 0], history=True, vectors=False)
                ]
                team = [step[2:] for step in steps if step.record is None and step.was]
                more = sum(step.record is not None for step in steps[_STEPS:])
                about = {"steps": shown, "more": more, "team": team}
                found.append(change._asdict() | about | {"is_whole": change.is_whole(steps)})
        return Page(found[:_PAGE], found[_PAGE - 1]["at"] if len(found) > _PAGE else None)

    def wordings(self, scope: Scope, key: str) -> list[Record]:
        """Returns a rule's latest wordings, starting with the current one."""
        with self._read() as snapshot:
            found = history.values(snapshot, scope, key, _PAGE, "rule")
        return [row.record() for row in reversed(found)]

    def redacted(self, scope: Scope, id: str, answer: str) -> tuple[str, str | None]:
        """Returns a case's question, and a new answer to it, without that user's details."""
        answers = (checks.text("the answer", answer),)
        with self._read() as snapshot:
            case = require_case(snapshot, scope, id).case
        texts = CaseTexts(case["input"], answers, case.get("steps"))
        (clean,) = sharing.redacted(self._engine, self._tenant, self._redaction, [texts])
        return clean.question, clean.answers[0]

    def _request(self, scope: Scope, query: str) -> Request:
        layout, recaller = Layout(Wording(), estimate_tokens), Recaller(self._engine, scope)
        return recaller.request(query, None, None, defaults.K, None, layout, defaults.MAX_TOKENS)

    def context(self, scope: Scope, query: str) -> dict[str, Any]:
        """Returns what `context` gives by default in a new conversation, without logging a read."""
        context = ContextBuilder(self._engine, self._request(scope, query)).build()
        return {"text": context.text, "cases": context.cases}

    def diagnose(self, scope: Scope, query: str = "", key: str = "", **claims: str) -> Diagnosis:
        expected, said = claims.get("expected"), claims.get("said")
        if key:
            return diagnose_key.diagnose(self._engine, scope, key, expected, said)
        return diagnose_query.diagnose(self._engine, self._request(scope, query), None, expected)

    def impact(self) -> dict[str, Any]:
        with self._read() as snapshot:
            settings = teams.team(snapshot, self._tenant).settings
        return {"impact": impact.impact(self._engine, self._tenant), "settings": settings}

    def ratings(self, since: datetime) -> list[tuple[int, int, int]]:
        """Returns people's good and bad ratings by quarter of an hour, timed in milliseconds."""
        start = checks.moment(since)
        with self._read() as snapshot:
            found = across.ratings_by_time(snapshot, self._tenant, _QUARTER, start, "holdout")
        return [(at // 1000, good, bad) for at, good, bad in found]

    def topics(self, since: datetime) -> list[dict[str, Any]]:
        """Groups the rated answers. A topic's `examples` are the most typical that `failed`."""
        with self._read() as snapshot:
            is_bad = across.last_rated(snapshot, self._tenant, checks.moment(since), _GROUPED)
            rated = across.rows(snapshot, list(is_bad))
        grouping.embed_requests(self._engine, rated)
        topics = [
            (failed, len(group))
            for group in grouping.grouped(rated, self._engine)
            if (failed := [case for case in group if is_bad[case.pk]])
        ]
        return [
            {
                "examples": [case.record() for case in grouping.typical_first(failed)[:_EXAMPLES]],
                "failed": [case.pk for case in failed],
                "users": len({case.scope for case in failed}),
                "rated": count,
            }
            for failed, count in sorted(topics, key=lambda topic: -len(topic[0]))[:_TOPICS]
        ]

    def customers(self, text: str = "", page: Number = 0) -> Page[dict[str, Any]]:
        with self._read() as snapshot:
            return _page(lists.users(snapshot, self._tenant, text, page, _PAGE + 1), page, _PAGE)

    def conversations(self, scope: Scope, page: Number = 0) -> Page[dict[str, Any]]:
        with self._read() as snapshot:
            found = lists.sessions(snapshot, scope, page, _PAGE + 1)
            firsts = snapshot.among(scope.visible, [pk for pk, _, _ in found])
        listed = [
            {"first": firsts[pk].record(), "turns": count, "last": to_datetime(at)}
            for pk, count, at in found
        ]
        return _page(listed, page, _PAGE)

    def conversation(self, scope: Scope, session: str, page: Number = 0) -> Page[Card | Record]:
        """Returns a session's turns, oldest first. The next page has earlier ones.

        The two turns of a recorded exchange come as its card.
        """
        with self._read() as snapshot:
            last = _page(lists.last_turns(snapshot, scope, session, page, _TURNS + 1), page, _TURNS)
            ids = [turn.turn["case_id"] for turn in last.items if "case_id" in turn.turn]
            recorded = snapshot.by_id(scope, ids)
            rows = [recorded.get(turn.turn.get("case_id", ""), turn) for turn in last.items[::-1]]
            items = [_shown(snapshot, row) for row in {row.pk: row for row in rows}.values()]
        return Page(items, last.next)

    def profile(self, scope: Scope) -> dict[str, Any]:
        """The `lost` facts are the values that were last evicted, expired or overwritten."""
        with self._read() as snapshot:
            held = [row.record() for row in snapshot.under(scope, "fact", "")]
            gone = [row.record() for row in lists.lost_facts(snapshot, scope, _LOST_FACTS)]
        lost = [
            (fact.key, diagnose_key.diagnose(self._engine, scope, fact.key or "", fact.value, None))
            for fact in gone
        ]
        return {"facts": held, "lost": lost, "stats": Recaller(self._engine, scope).stats()}

    def events(self, scope: Scope) -> list[Event]:
        facts.log_expiries(self._engine, scope)
        self._engine.store.flush_reads()
        with self._read() as snapshot:
            return history.last(snapshot, scope, _EVENTS)


def _outline(group: Group) -> list[dict[str, Any]]:
    """Describes each member for the queue's list. Nothing in it is redacted."""
    return [
        {"pk": one.case.pk, "user": one.case.scope.user, "reason": one.reason}
        | {"question": language.brief(one.case.body.get("text") or one.case.case["input"], _BRIEF)}
        for one in group
    ]


def _is_long(rule: Row) -> bool:
    return estimate_tokens(rules_block(Wording(), [rule.note["text"]])) > defaults.MAX_TOKENS


def _shown(snapshot: Snapshot, row: Row) -> Card | Record:
    return cards.card(snapshot, row) if row.kind == "case" else row.record()


def _page(found: list[T], skip: int, size: int) -> Page[T]:
    """`found` has one item more than a page, unless this is the last page."""
    return Page(found[:size], skip + size if len(found) > size else None)
