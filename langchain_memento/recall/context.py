"""Chooses what goes into a prompt, within its budget."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from langchain_memento import language
from langchain_memento.engine.engine import Engine
from langchain_memento.errors import InvalidTypeError
from langchain_memento.index.notes import Group
from langchain_memento.language import cues
from langchain_memento.models.chat import failures
from langchain_memento.models.embeddings import gist
from langchain_memento.recall import notes, prompt, turns
from langchain_memento.recall.budget import TOKENS_A_MESSAGE, Budget
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.notes import Note
from langchain_memento.recall.prompt import Wording
from langchain_memento.recall.query import Query
from langchain_memento.recall.turns import Hit, Ranked, Said
from langchain_memento.recall.wrong_answers import WrongAnswers, ask_cases
from langchain_memento.results import Context, Recalled
from langchain_memento.store.rows import Row

_TURNS = 6
_NOTES = 8
_RULES_CONSIDERED = 100
_TURNS_CONSIDERED = 30
_TURNS_READ = 2 * _TURNS  # at first, since a question and its answer may both be among them
_PASSAGES = 3  # of a message that the window cuts
_SHORTEST_NOTE = 10  # tokens
_MISSES = 3  # notes that do not fit, after which a share counts as full


@dataclass(frozen=True)
class Layout:
    wording: Wording
    count_tokens: Callable[[str], int]

    def tokens(self, text: str) -> int:
        """Calls the caller's `count_tokens`, and checks what it returns."""
        with failures("count_tokens"):
            count: Any = self.count_tokens(text)
        if not isinstance(count, Real) or not 0 <= float(count) < math.inf:
            raise InvalidTypeError(f"count_tokens must return a count, got {type(count).__name__}")
        return math.ceil(float(count))


@dataclass(frozen=True)
class Request:
    query: Query
    layout: Layout
    max_tokens: int
    k: int = 0
    min_confidence: float | None = 0.0
    quotes_turns: bool = True


@dataclass
class _Draft:
    """What has been chosen so far. `quotes` are keyed by their turn's time, pk and id."""

    cases: list[tuple[Recalled, str]] = field(default_factory=list)
    notes: dict[int, tuple[Note, Recalled, str]] = field(default_factory=dict)
    window: list[tuple[Row, BaseMessage]] = field(default_factory=list)
    quotes: dict[tuple[int, int, str], str] = field(default_factory=dict)
    hits: list[Hit] = field(default_factory=list)
    rules: list[Row] = field(default_factory=list)
    rule_tokens: int = 0
    is_full: bool = False  # whether a turn was left out for want of room


@dataclass(frozen=True)
class _Found:
    """What may go into the prompt, each list best first."""

    wrong_answers: WrongAnswers
    rules: Sequence[Row] = ()
    cases: Sequence[Recalled] = ()
    notes: Sequence[Note] = ()
    hits: Sequence[Hit] = ()


class ContextBuilder:
    _draft: _Draft
    _budget: Budget
    _ranked: RankedCases
    _turns: list[Ranked]

    def __init__(self, engine: Engine, request: Request) -> None:
        self._engine, self._request, self._query = engine, request, request.query
        self._layout, self._wording = request.layout, request.layout.wording
        self._dropped: dict[str, str] = {}
        self._versions: dict[str, int] = {}

    def build(self) -> Context:
        engine, query, request = self._engine, self._query, self._request
        self._ranked, self._turns = RankedCases(engine, query, request.k), self._ranked_turns()
        hits = self._related(slice(_TURNS_READ))
        standing = request.max_tokens // _SHORTEST_NOTE
        noted = notes.ranked(engine, query, None, _NOTES, self._ranked, standing)
        leading = self._ranked.leading(request.k, request.min_confidence)
        with engine.store.read() as snapshot:
            best = self._ranked.ask(snapshot, leading)
            recorded = ask_cases(snapshot, query, hits)
        cases = best()
        wrong_answers = WrongAnswers(engine, query, recorded(), self._ranked.ballot, cases)
        return self._filled(_Found(wrong_answers, notes.rules(engine, query), cases, noted, hits))

    def window_only(self) -> Context:
        with self._engine.store.read() as snapshot:
            recorded = ask_cases(snapshot, self._query, [])
        return self._filled(_Found(WrongAnswers(self._engine, self._query, recorded(), None, [])))

    def fates(self) -> dict[str, str]:
        """After `build`, for each record that was weighed: `"shown"`, or why it was dropped."""
        draft, request = self._draft, self._request
        turn_ids = [id for _, _, id in draft.quotes] + [row.id for row, _ in draft.window]
        shown = [case.record.id for case, _ in draft.cases]
        shown += [note.row.id for note, _, _ in draft.notes.values()]
        shown += [rule.id for rule in draft.rules]
        shown += [id for id in turn_ids if self._dropped.get(id) != "bad rating"]
        fates = self._ranked.dropped(request.k, request.min_confidence)
        for hit in turns.read(self._engine, self._query, self._turns):
            fates[hit.said.row.id] = "rank" if hit.related else "confidence"
        return fates | self._dropped | dict.fromkeys(shown, "shown")

    def _ranked_turns(self) -> list[Ranked]:
        # "Yes please" is answered by the window, not by other times that it was said.
        if cues.is_assent(self._query.text) or not self._request.quotes_turns:
            return []
        # A long window may lose its older exchanges. Then those can be quoted instead.
        recent, budget = self._query.window, self._request.max_tokens
        texts = (language.cut(row.turn["text"], 4 * budget) for row in recent)
        is_short = sum(map(self._layout.tokens, texts)) <= budget // 2
        hidden = {row.pk for row in recent if is_short}
        return turns.ranked(self._engine, self._query, _TURNS_CONSIDERED, hidden)

    def _related(self, part: slice) -> list[Hit]:
        """In a language that the model cannot read, only a turn's text shows if it is related."""
        is_readable = self._engine.reads(language.ends(self._query.text))
        wanted = [one for one in self._turns if one.related or not is_readable][part]
        hits = turns.read(self._engine, self._query, wanted, beside=True)
        return [hit for hit in hits if hit.related]

    def _each_hit(self, found: _Found) -> Iterator[Hit]:
        """The later ones are read only if repeats among the first have left places free."""
        yield from found.hits
        has_places = len(self._draft.hits) < _TURNS and not self._draft.is_full
        if found.hits and has_places and (later := self._related(slice(_TURNS_READ, None))):
            with self._engine.store.read() as snapshot:
                recorded = ask_cases(snapshot, self._query, later)
            found.wrong_answers.cases |= recorded()
            yield from later

    def _filled(self, found: _Found) -> Context:
        """A tokenizer may count the whole as more than its parts. Then they get less room."""
        tokens = allowed = self._request.max_tokens
        while True:
            self._spend(found, tokens)
            context = self._context()
            if context.tokens <= allowed:
                return context
            tokens = min(tokens - 1, tokens * allowed // context.tokens)

    def _spend(self, found: _Found, tokens: int) -> None:
        """Gives out the budget, from what every prompt needs to what is only good to have."""
        frame = prompt.block(self._wording, [""], found.cases)
        self._draft, self._budget = _Draft(), Budget(self._layout.tokens, tokens, frame)
        budget, has_window = self._budget, bool(self._query.window)
        self._dropped |= {rule.id: "token budget" for rule in found.rules}
        self._dropped |= {case.record.id: "token budget" for case in found.cases}
        self._dropped |= {note.row.id: note.dropped or "rank" for note in found.notes}
        wishes, profile, lessons = (
            [note for note in found.notes if note.group == group]
            for group in (Group.WISH, Group.PROFILE, Group.LESSON)
        )
        if not self._add_rules(found.rules, tokens // 2):
            for rule in found.rules[:_RULES_CONSIDERED]:
                self._add_rules([*self._draft.rules, rule], tokens // 2)
        self._add_notes(wishes, tokens // 2, whole=False)
        self._add_notes(profile, tokens // 4)
        for case in found.cases[:1]:
            self._add_case(case, budget.left * 3 // 4 if has_window or lessons else budget.left)
        if len(self._draft.rules) < len(found.rules):
            self._add_rules(found.rules, self._draft.rule_tokens + budget.left)
        spent_on_lessons = self._add_notes(lessons, tokens // 4)

        related = [note for note in found.notes if not note.dropped]
        related = [note for note in related if note.row.pk not in self._draft.notes][:_NOTES]
        has_more = found.hits or related or found.cases[1:]
        self._add_window(found.wrong_answers, budget.left // 3 if has_more else 0)
        for note in related:
            self._add_notes([note], budget.left // 2 if found.hits else budget.left, whole=False)
        for case in found.cases[1:]:
            self._add_case(case, budget.left, whole=True)
        self._add_turns(self._each_hit(found), found.wrong_answers)
        self._add_notes(lessons, tokens // 2 - spent_on_lessons)

    def _context(self) -> Context:
        draft, query, text = self._draft, self._query, self._text()
        messages, count = [message for _, message in draft.window], self._layout.tokens
        in_window = sum(count(str(message.content)) + TOKENS_A_MESSAGE for message in messages)
        noted = [note for _, note, _ in draft.notes.values()]
        return Context(
            text=text,
            messages=messages,
            cases=[case for case, _ in draft.cases],
            turns=[hit.recalled() for hit in draft.hits],
            window=[row.record() for row, _ in draft.window],
            tokens=in_window + (count(text) if text else 0),
            notes=sorted(noted, key=lambda note: -note.score),
            rules=[rule.record() for rule in draft.rules],
            _origin=(query.scope, query.epoch),
            _quoted=tuple(id for _, _, id in draft.quotes),
            _versions=self._versions,
        )

    def _text(self) -> str:
        """What is the same for every question goes first, by key. Cases go next to the question."""
        draft, about_user, others = self._draft, [], []
        for note, _, entry in draft.notes.values():
            if note.group in (Group.WISH, Group.PROFILE):
                about_user.append((note.row.key, entry))
            else:
                others.append((note.score, entry))
        quotes = sorted(draft.quotes.items())
        ordered = [*sorted(about_user), *quotes, *sorted(others), *draft.cases]
        entries, cases = [entry for _, entry in ordered], [case for case, _ in draft.cases]
        parts = self._rules_text(draft.rules), prompt.block(self._wording, entries, cases)
        return "\n\n".join(filter(None, parts))

    def _rules_text(self, chosen: Sequence[Row]) -> str:
        in_order = sorted(chosen, key=lambda rule: (not rule.scope.shared, rule.key))
        return prompt.rules_block(self._wording, [rule.note["text"] for rule in in_order])

    def _add_rules(self, chosen: Sequence[Row], most: int) -> bool:
        """Takes these in place of the rules so far, if they fit. A rule is never cut."""
        cost = self._layout.tokens(self._rules_text(chosen)) if chosen else 0
        if cost <= most:
            self._budget.left -= cost - self._draft.rule_tokens
            self._draft.rules, self._draft.rule_tokens = list(chosen), cost
        return cost <= most

    def _add_case(self, case: Recalled, most: int, *, whole: bool = False) -> None:
        worded = partial(prompt.case_entry, self._wording, case)
        for entry in self._budget.entries([worded], most, whole=whole):
            self._draft.cases.append((case, entry))

    def _add_notes(self, ranked: Sequence[Note], share: int, *, whole: bool = True) -> int:
        """Takes the best of them that fit the share together, and returns their cost."""
        budget, misses = self._budget, 0
        before = budget.spent_on_entries
        for note in (note for note in ranked if note.row.pk not in self._draft.notes):
            self._dropped[note.row.id] = "token budget"
            if misses < _MISSES:
                left = share - (budget.spent_on_entries - before)
                misses += not self._add_note(note, left, whole)
        return budget.spent_on_entries - before

    def _add_note(self, note: Note, most: int, whole: bool) -> bool:
        recalled = note.recalled()
        worded = partial(prompt.note_entry, self._wording, recalled.record)
        if entries := self._budget.entries([worded], most, whole=whole):
            self._draft.notes[note.row.pk] = note, recalled, entries[0]
        return bool(entries)

    def _add_window(self, wrong_answers: WrongAnswers, reserved: int) -> None:
        exchanges: list[list[tuple[Row, str]]] = []
        before = None
        for row in self._query.window:
            said = Said(row, row.turn["text"], gist(row.vectors["text"])[0])
            verdict = wrong_answers.of(said, before)
            text = said.passage
            self._dropped[row.id] = "bad rating" if verdict else "token budget"
            if verdict:
                blank = self._wording.outdated if verdict.is_outdated else self._wording.withheld
                text, self._versions[row.id] = verdict.correction or blank, verdict.version
            if not exchanges or _role(row) != "assistant":
                exchanges.append([])
            exchanges[-1].append((row, text))
            before = said
        for exchange in reversed(exchanges):
            room = self._budget.left - reserved
            worded = [partial(_message, row, text) for row, text in exchange]
            if not (texts := self._budget.messages(worded, room)):
                break
            for (row, _), text in reversed(list(zip(exchange, texts, strict=True))):
                message = AIMessage(text) if _role(row) == "assistant" else HumanMessage(text)
                self._draft.window.insert(0, (row, message))
                if len(text) < len(row.turn["text"]) and self._dropped[row.id] != "bad rating":
                    self._add_passages(row, len(text), self._budget.left - reserved)

    def _add_passages(self, row: Row, shown: int, most: int) -> None:
        """Quotes what the query most needs of a message, past the characters that are `shown`."""
        spans = [span for span, _ in turns.passages(row, self._query)]
        spans.insert(1, turns.oddest_passage(row))
        spans = [span for span in dict.fromkeys(spans) if span[1] > shown]
        for count in range(min(len(spans), _PASSAGES), 0, -1):
            if self._quote([(row, turns.excerpt(row, spans[:count]))], most, whole=count > 1):
                break

    def _add_turns(self, hits: Iterator[Hit], wrong_answers: WrongAnswers) -> None:
        cases = {case.record.id for case, _ in self._draft.cases if not case.record.shared}
        seen = {_identity(row, str(message.content)) for row, message in self._draft.window}
        in_window = {row.pk for row, _ in self._draft.window}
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
            repeats = (bool(lines) and _identity(*lines[0]) in settled) or identities <= seen
            repeats = repeats or hit.said.row.turn.get("case_id") in cases
            if self._dropped.get(hit.said.row.id) != "bad rating":
                self._dropped[hit.said.row.id] = "same answer" if repeats else "token budget"
            lines = [(row, text) for row, text in lines if row.pk not in in_window]
            if not repeats and self._quote(lines, self._budget.left, whole=bool(self._draft.hits)):
                self._draft.hits.append(hit)
                seen |= identities
            elif not repeats:
                self._draft.is_full = True

    def _lines(self, hit: Hit, wrong_answers: WrongAnswers) -> list[tuple[Row, str]]:
        """The turn, with an answer's question or a question's answer, less what was wrong.

        The assistant's answer brings the user's next message, which may object to it.
        """
        said, before, after = hit.said, hit.before, hit.after
        pair: tuple[Said | None, Said] = (None, said)
        if before and (_role(said.row) == "assistant" or cues.is_question(before.passage)):
            pair = (before, said)
        if after and _role(said.row) != "assistant" and self._asks(said.passage):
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
            lines.append((answer.row, answer.passage))
            if hit.next_message and _role(answer.row) == "assistant":
                lines.append((hit.next_message.row, hit.next_message.passage))
            return lines
        self._dropped[answer.row.id] = "bad rating"
        self._versions.setdefault(answer.row.id, verdict.version)
        if verdict.correction:
            return [*lines, (answer.row, verdict.correction)]
        return [line for line in lines if not cues.is_question(line[1])]

    def _asks(self, text: str) -> bool:
        """A turn that only repeats the query's words is of use for its answer, mark or no mark."""
        asked = language.query_terms(self._query.text)
        return cues.is_question(text) or set(language.terms(text)).issubset(asked)

    def _quote(self, lines: list[tuple[Row, str]], most: int, *, whole: bool) -> bool:
        """Takes all of the lines that are not quoted yet, or none."""
        new = {
            key: partial(prompt.turn_entry, self._wording, row, text)
            for row, text in lines
            if (key := (row.at, row.pk, row.id)) not in self._draft.quotes
        }
        if entries := self._budget.entries(list(new.values()), most, whole=whole):
            self._draft.quotes.update(zip(new, entries, strict=True))
        return bool(entries)


def _role(row: Row) -> str | None:
    return language.role(row.turn["speaker"])


def _identity(row: Row, text: str) -> tuple[str, str]:
    return _role(row) or row.turn["speaker"], language.canonical(text)


def _message(row: Row, text: str, limit: int) -> str:
    """A speaker who has no role goes by name."""
    text = language.cut(text, limit)
    return text if _role(row) else f"{row.turn['speaker']}: {text}"
