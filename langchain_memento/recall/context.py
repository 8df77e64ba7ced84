"""Chooses what goes into a prompt, within its budget."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from langchain_memento import language
from langchain_memento.arguments.checks import to_datetime
from langchain_memento.engine.engine import Engine
from langchain_memento.errors import InvalidTypeError, ModelError, describe
from langchain_memento.models.embeddings import gist
from langchain_memento.recall import notes, prompt, rules, turns
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.prompt import Wording
from langchain_memento.recall.query import Query
from langchain_memento.recall.turns import Hit, Said
from langchain_memento.recall.wrong_answers import WrongAnswers, ask_cases
from langchain_memento.results import Context, Recalled
from langchain_memento.store.rows import Row

_TURNS = 5
_NOTES = 8
_RULES_CONSIDERED = 100
_TURNS_CONSIDERED = 30
_TOKENS_A_MESSAGE = 4
_SHORTEST_CUT = 40
_LONGEST_TOKEN = 32  # characters, on average over a text


@dataclass(frozen=True)
class Layout:
    wording: Wording
    count_tokens: Callable[[str], int]

    def tokens(self, text: str) -> int:
        """Calls the caller's `count_tokens`, and checks what it returns."""
        try:
            count: Any = self.count_tokens(text)
        except Exception as error:
            raise ModelError(f"count_tokens failed: {describe(error)}") from error
        if not isinstance(count, Real) or not 0 <= float(count) < math.inf:
            raise InvalidTypeError(f"count_tokens must return a count, got {type(count).__name__}")
        return math.ceil(float(count))


@dataclass(frozen=True)
class Request:
    query: Query
    layout: Layout
    max_tokens: int
    k: int = 0
    min_confidence: float = 0.0


@dataclass(frozen=True)
class _Draft:
    """What has been chosen so far. `quotes` are keyed by their turn's time, pk and id."""

    cases: list[tuple[Recalled, str]] = field(default_factory=list)
    notes: list[tuple[Recalled, str]] = field(default_factory=list)
    window: list[tuple[Row, BaseMessage]] = field(default_factory=list)
    quotes: dict[tuple[int, int, str], str] = field(default_factory=dict)
    hits: list[Hit] = field(default_factory=list)
    rules: list[Row] = field(default_factory=list)


class ContextBuilder:
    """The budget goes to the best case, then the window, notes, the other cases and past turns."""

    def __init__(self, engine: Engine, request: Request) -> None:
        self._engine, self._request, self._query = engine, request, request.query
        self._layout, self._budget = request.layout, request.max_tokens
        self._draft = _Draft()
        self._ranked: RankedCases | None = None
        self._dropped: dict[str, str] = {}

    def build(self) -> Context:
        engine, query, request = self._engine, self._query, self._request
        self._ranked = RankedCases(engine, query, request.k)
        recent = query.window
        hits, noted = self._related_turns(recent), self._fitting_notes()
        quotable = [one.row for hit in hits for one in (hit.before, hit.said, hit.after) if one]
        with engine.store.read() as snapshot:
            best = self._ranked.ask_best(snapshot, request.k, request.min_confidence)
            recorded = ask_cases(snapshot, query, [*recent, *quotable])
        cases = best()
        wrong_answers = WrongAnswers(engine, query, recorded(), self._ranked.ballot, cases)
        for one in (*cases, *noted):
            self._dropped[one.record.id] = "token budget"  # unless it is added below

        standing = rules.ranked(engine, query)
        self._add_rules(standing, self._budget // 2)
        for case in cases[:1]:
            self._add(partial(self._with_case, case), self._budget * 3 // 4 if recent else None)
        if len(self._draft.rules) < len(standing):
            self._add(partial(self._with_rules, standing), whole=True)
        reserved = self._room() // 3 if hits or noted or cases[1:] else 0
        self._add_window(recent, wrong_answers, self._budget - reserved)
        for note in noted:
            reserved = self._room() // 2 if hits else 0
            self._add(partial(self._with_note, note), self._budget - reserved)
        for case in cases[1:]:
            self._add(partial(self._with_case, case), whole=True)
        self._add_turns(hits, wrong_answers)
        return self._context()

    def window_only(self) -> Context:
        recent = self._query.window
        with self._engine.store.read() as snapshot:
            recorded = ask_cases(snapshot, self._query, recent)
        wrong_answers = WrongAnswers(self._engine, self._query, recorded(), None, [])
        self._add_window(recent, wrong_answers, self._budget)
        return self._context()

    def fates(self) -> dict[str, str]:
        """After `build`, for each record that was weighed: `"shown"`, or why it was dropped."""
        assert self._ranked
        draft, request = self._draft, self._request
        turn_ids = [id for _, _, id in draft.quotes] + [row.id for row, _ in draft.window]
        shown = [one.record.id for one, _ in draft.cases + draft.notes]
        shown += [rule.id for rule in draft.rules]
        shown += [id for id in turn_ids if self._dropped.get(id) != "bad rating"]
        fates = self._ranked.dropped(request.k, request.min_confidence) | self._dropped
        return fates | dict.fromkeys(shown, "shown")

    def _related_turns(self, recent: Sequence[Row]) -> list[Hit]:
        # "Yes please" is answered by the window, not by other times that it was said.
        if language.is_assent(self._query.text):
            return []
        # A long window may be cut to fit. Then what the query needs from it is quoted instead.
        texts = (language.cut(row.turn["text"], 4 * self._budget) for row in recent)
        size = sum(map(self._layout.tokens, texts))
        hidden = {row.pk for row in recent} if size <= self._budget // 2 else set()
        hits = turns.ranked(self._engine, self._query, _TURNS_CONSIDERED, hidden)
        self._dropped |= {hit.said.row.id: "rank" if hit.related else "confidence" for hit in hits}
        return [hit for hit in hits if hit.related]

    def _fitting_notes(self) -> list[Recalled]:
        found = notes.ranked(self._engine, self._query, None, _NOTES, self._ranked)
        self._dropped |= {note.row.id: note.dropped or "rank" for note in found}
        return [note.recalled() for note in found if not note.dropped][:_NOTES]

    def _context(self) -> Context:
        draft, query = self._draft, self._query
        return Context(
            text=self._text(draft),
            messages=[message for _, message in draft.window],
            cases=[case for case, _ in draft.cases],
            turns=[hit.recalled() for hit in draft.hits],
            window=[row.record() for row, _ in draft.window],
            tokens=self._tokens(draft),
            notes=[note for note, _ in draft.notes],
            rules=[rule.record() for rule in draft.rules],
            _origin=(query.scope, query.epoch),
            _quoted=tuple(id for _, _, id in draft.quotes),
        )

    def _text(self, draft: _Draft) -> str:
        """Cases go last, next to the question."""
        quotes = [quote for _, quote in sorted(draft.quotes.items())]
        entries = [entry for _, entry in draft.notes[::-1] + draft.cases]
        cases = [case for case, _ in draft.cases]
        # By key, so that the start of the text is the same for every question.
        in_order = sorted(draft.rules, key=lambda rule: (not rule.scope.shared, rule.key))
        parts = (
            prompt.rules_block(self._layout.wording, [rule.note["text"] for rule in in_order]),
            prompt.block(self._layout.wording, quotes + entries, cases),
        )
        return "\n\n".join(filter(None, parts))

    def _tokens(self, draft: _Draft) -> int:
        count, text = self._layout.tokens, self._text(draft)
        messages = sum(count(str(m.content)) + _TOKENS_A_MESSAGE for _, m in draft.window)
        return messages + (count(text) if text else 0)

    def _room(self) -> int:
        return self._budget - self._tokens(self._draft)

    def _add(
        self, grown: Callable[[int | None], _Draft], budget: int | None = None, whole: bool = False
    ) -> bool:
        """Take `grown(None)` if it fits, or else `grown(limit)` with its texts cut to a limit."""
        budget = self._budget if budget is None else budget
        limit = _LONGEST_TOKEN * max(budget, _SHORTEST_CUT)  # a longer text cannot fit whole
        while self._tokens(draft := grown(limit)) > budget:
            limit = min(4 * budget, limit * 3 // 4)
            if whole or limit < _SHORTEST_CUT:
                return False
        self._draft = draft
        return True

    def _add_rules(self, standing: list[Row], budget: int) -> None:
        """Takes all the rules if they fit, and else the most relevant. A rule is never cut."""
        self._dropped |= {rule.id: "token budget" for rule in standing}
        if not standing or self._add(partial(self._with_rules, standing), budget, whole=True):
            return
        for rule in standing[:_RULES_CONSIDERED]:
            self._add(partial(self._with_rules, [*self._draft.rules, rule]), budget, whole=True)

    def _with_rules(self, chosen: list[Row], limit: int | None) -> _Draft:
        return replace(self._draft, rules=chosen)

    def _with_case(self, case: Recalled, limit: int | None) -> _Draft:
        entry = prompt.case_entry(self._layout.wording, case, limit)
        return replace(self._draft, cases=[*self._draft.cases, (case, entry)])

    def _with_note(self, note: Recalled, limit: int | None) -> _Draft:
        entry = prompt.note_entry(self._layout.wording, note.record, limit)
        return replace(self._draft, notes=[*self._draft.notes, (note, entry)])

    def _add_window(self, rows: Sequence[Row], wrong_answers: WrongAnswers, budget: int) -> None:
        exchanges: list[list[tuple[Row, str]]] = []
        before = None
        for row in rows:
            said = Said(row, row.turn["text"], gist(row.vectors["text"])[0])
            verdict = wrong_answers.of(said, before)
            text = said.passage
            self._dropped[row.id] = "bad rating" if verdict else "token budget"
            if verdict:
                text = verdict.correction or self._layout.wording.withheld
            if not exchanges or _role(row) != "assistant":
                exchanges.append([])
            exchanges[-1].append((row, text))
            before = said
        for exchange in reversed(exchanges):
            if not self._add(partial(self._with_exchange, exchange), budget):
                break

    def _with_exchange(self, exchange: list[tuple[Row, str]], limit: int | None) -> _Draft:
        added = [(row, _message(row, language.cut(text, limit))) for row, text in exchange]
        return replace(self._draft, window=added + self._draft.window)

    def _add_turns(self, hits: list[Hit], wrong_answers: WrongAnswers) -> None:
        cases = {case.record.id for case, _ in self._draft.cases if not case.record.shared}
        seen = {_identity(row, str(message.content)) for row, message in self._draft.window}
        settled = set()
        for case, _ in self._draft.cases:
            settled.add(("user", language.canonical(case.record.input)))
            seen.add(("assistant", language.canonical(case.answer or "")))
        for hit in hits:
            if len(self._draft.hits) == _TURNS:
                break
            asked = hit.before if _role(hit.said.row) == "assistant" else hit.said
            if asked and wrong_answers.is_beside_the_point(asked):
                self._dropped[hit.said.row.id] = "confidence"
                continue
            lines = self._lines(hit, wrong_answers)
            identities = {_identity(row, text) for row, text in lines}
            # A settled question is one that a case already answers.
            repeats = identities & settled or identities <= seen
            repeats = repeats or hit.said.row.turn.get("case_id") in cases
            if self._dropped[hit.said.row.id] != "bad rating":
                self._dropped[hit.said.row.id] = "same answer" if repeats else "token budget"
            if repeats:
                continue
            lines = [(row, text) for row, text in lines if not self._is_in_window(row, text)]
            if lines and self._add(
                partial(self._with_quotes, hit, lines), whole=bool(self._draft.hits)
            ):
                seen |= identities

    def _is_in_window(self, row: Row, passage: str) -> bool:
        return any(
            shown.pk == row.pk and passage.strip("… ") in str(message.content)
            for shown, message in self._draft.window
        )

    def _lines(self, hit: Hit, wrong_answers: WrongAnswers) -> list[tuple[Row, str]]:
        """The turn, with an answer's question or a question's answer, less what was wrong."""
        said, before, after = hit.said, hit.before, hit.after
        pair: tuple[Said | None, Said] = (None, said)
        if before and (_role(said.row) == "assistant" or language.is_question(before.passage)):
            pair = (before, said)
        if after and _role(said.row) != "assistant" and language.is_question(said.passage):
            pair = (said, after)
        question, answer = pair
        lines = []
        if question:
            if _role(question.row) == "assistant" and wrong_answers.of(question, None):
                question = None
            else:
                lines.append((question.row, question.passage))
        verdict = wrong_answers.of(answer, question)
        if verdict is None:
            return [*lines, (answer.row, answer.passage)]
        self._dropped[answer.row.id] = "bad rating"
        if verdict.correction:
            return [*lines, (answer.row, verdict.correction)]
        return [line for line in lines if not language.is_question(line[1])]

    def _with_quotes(self, hit: Hit, lines: list[tuple[Row, str]], limit: int | None) -> _Draft:
        quotes = {
            (row.at, row.pk, row.id): prompt.turn_entry(
                self._layout.wording,
                row.turn["speaker"],
                language.cut(text, limit),
                to_datetime(row.at),
            )
            for row, text in lines
        }
        return replace(
            self._draft, quotes=self._draft.quotes | quotes, hits=[*self._draft.hits, hit]
        )


def _role(row: Row) -> str | None:
    return language.role(row.turn["speaker"])


def _identity(row: Row, text: str) -> tuple[str, str]:
    return _role(row) or row.turn["speaker"], language.canonical(text)


def _message(row: Row, text: str) -> BaseMessage:
    if _role(row) == "assistant":
        return AIMessage(text)
    return HumanMessage(text if _role(row) else f"{row.body['speaker']}: {text}")
