"""Says at which step a record dropped out of the context for a question.

A record's fate is what became of it while the context was built. Several fates share one public
cause.
"""

from collections.abc import Iterable
from dataclasses import replace

from langchain_memento import language
from langchain_memento.arguments import checks
from langchain_memento.arguments.retention import CRITICAL
from langchain_memento.audit import claims, log
from langchain_memento.engine.engine import Engine
from langchain_memento.language import splitting
from langchain_memento.recall import facts
from langchain_memento.recall.context import ContextBuilder, Request
from langchain_memento.results import Diagnosis, Event
from langchain_memento.store import history
from langchain_memento.store.rows import SHARED_KINDS, Row, family
from langchain_memento.store.snapshot import Snapshot

# Maps each fate to its cause and explanation. The later a fate is, the nearer it came to a prompt.
_STEPS = {
    "other kind": ("scope", "A context never holds a record of this kind."),
    "alone": ("scope", "With conversation=False, a context holds no past turns."),
    "held out": ("scope", "This user is in the team's holdout, and gets no shared cases."),
    "filter": ("filter", "Its metadata does not match the filter."),
    "unrated": ("unrated", "It has no rating, so it is never shown as a good answer."),
    "outdated": ("bad rating", "It may repeat something that has since been changed or removed."),
    "evidence": ("rank", "It followed a shared case, which is recalled in its place."),
    "follow-up": ("scope", "It is a follow-up, which counts only after an exchange like its own."),
    "far": ("rank", "It is not among the records nearest to the question."),
    "off subject": ("confidence", "The question is on another subject."),
    "confidence": ("confidence", "It does not fit the question surely enough to be shown."),
    "rank": ("rank", "Other records fit the question better, and took the places."),
    "same answer": ("rank", "Another record that says the same was ranked in its place."),
    "superseded": ("bad rating", "A later correction replaced its answer."),
    "overruled": ("bad rating", "Its rating goes against the staff's answer, which outranks it."),
    "bad rating": ("bad rating", "It, or the answers that relied on it, were rated bad."),
    "token budget": ("token budget", "It was chosen, but max_tokens had no room left for it."),
    "other part": ("rank", "It is in the context, but by another of its parts than that text."),
    "cut": ("token budget", "It is in the context, but max_tokens cut that text off."),
    "shown": ("passed", "It is in the context."),
}
_NEARNESS = {fate: place for place, fate in enumerate(_STEPS)}
_UNSEEN = "it is another view's, or was never written"


def diagnose(engine: Engine, request: Request, id: str | None, expected: object) -> Diagnosis:
    id = None if id is None else checks.name("id", id)
    text = None if expected is None else claims.as_text("expected", expected)
    for view in request.query.scope.visible:
        facts.log_expiries(engine, view)
    trace = _Trace(engine, request)
    with engine.store.read() as snapshot:
        if id is not None:
            found = trace.of_record(snapshot, id, text)
        elif text is not None:
            found = trace.of_text(snapshot, text)
        else:
            found = trace.of_likeliest(snapshot)
    return replace(found, candidates={id: _STEPS[fate][0] for id, fate in trace.fates.items()})


class _Trace:
    """Builds a context as a request would, and keeps the fate of each record."""

    def __init__(self, engine: Engine, request: Request) -> None:
        builder = ContextBuilder(engine, request)
        self._query, self._context = request.query, builder.build()
        self.fates, self._quotes_turns = builder.fates(), request.quotes_turns
        window = [str(message.content) for message in self._context.messages]
        self._prompt = "\n".join([*window, self._context.text])

    def of_record(self, snapshot: Snapshot, id: str, text: str | None = None) -> Diagnosis:
        """Diagnoses the record with this id, whether it is still in memory or has left it."""
        scope = self._query.scope
        if row := snapshot.visible(scope, id):
            cause, explanation = _STEPS[self._fate(row, text)]
            evidence = history.of_id(snapshot, row.scope, id)
            return _diagnosis(cause, explanation, evidence, row)
        for view in scope.visible:
            evidence = history.of_id(snapshot, view, id)
            if evidence and (view == scope or evidence[-1].kind in SHARED_KINDS):
                last, old = evidence[-1], history.retired(snapshot, view, id)
                told = log.told(snapshot, view, last)
                return _diagnosis(log.CAUSES.get(last.type, "overwritten"), told, evidence, old)
        return Diagnosis("scope", f"This view sees no such record: {_UNSEEN}.", False, [])

    def of_text(self, snapshot: Snapshot, text: str) -> Diagnosis:
        """Diagnoses the record that holds the text and came closest to being shown."""
        shown = self._rows(snapshot, (id for id, fate in self.fates.items() if fate == "shown"))
        for row in _holders(shown, text):
            if self._fate(row, text) == "shown":
                return self.of_record(snapshot, row.id, text)
        closest = max(
            _holders(history.everything_seen(snapshot, self._query.scope), text),
            key=lambda row: (row.retired is None, _NEARNESS[self._fate(row, text)], row.pk),
            default=None,
        )
        if closest is None:
            explanation = f"No record in this view holds that text: {_UNSEEN}, or was forgotten."
            return Diagnosis("scope", explanation, False, [])
        return self.of_record(snapshot, closest.id, text)

    def of_likeliest(self, snapshot: Snapshot) -> Diagnosis:
        """Diagnoses the first recalled record, for a caller who named none.

        If nothing was recalled, it picks the record that shares most terms with the question.
        """
        context, asked = self._context, set(language.query_terms(self._query.text))
        if recalled := [*context.cases, *context.notes, *context.turns]:
            return self.of_record(snapshot, recalled[0].record.id)

        def likeness(row: Row) -> tuple[int, bool]:
            terms = language.terms(language.ends(" ".join(_statements(row))))
            return len(asked.intersection(terms)), row.kind == "case"

        if likeliest := max(self._rows(snapshot, self.fates), key=likeness, default=None):
            return self.of_record(snapshot, likeliest.id)
        cause = "filter" if self._query.filter else "scope"
        return Diagnosis(cause, f"Nothing within the {cause} could be recalled.", False, [])

    def _rows(self, snapshot: Snapshot, ids: Iterable[str]) -> list[Row]:
        return [row for id in ids if (row := snapshot.visible(self._query.scope, id))]

    def _fate(self, row: Row, text: str | None) -> str:
        """Returns the record's fate. A record that was shown may still have lost `text`."""
        fate = self.fates.get(row.id) or self._unweighed(row)
        if fate != "shown" or text is None:
            return fate
        if row.rating and row.rating.correction:
            kept = row.rating.correction, row.case["input"]
            if not any(claims.holds(part, text) for part in kept):
                return "superseded"
        if claims.holds(self._prompt, text):
            return fate
        # A run is shown by its steps, and a long turn by its passage nearest to the question.
        passage = row.kind == "turn" and len(row.turn["text"]) > splitting.CHUNK_CHARACTERS
        in_window = any(turn.id == row.id for turn in self._context.window)
        return "other part" if row.case.get("steps") or (passage and not in_window) else "cut"

    def _unweighed(self, row: Row) -> str:
        """Returns the fate of a record that never became a candidate."""
        if family(row.kind) not in ("case", "turn", "note"):
            return "other kind"
        if family(row.kind) == "turn" and not self._quotes_turns:
            return "alone"
        if not row.matches(self._query.filter):
            return "filter"
        if row.scope not in self._query.views:
            return "held out"
        if row.stale and not row.good_answer:
            return "outdated"
        if row.kind == "case" and row.rating is None:
            return "unrated"
        if row.is_evidence:
            return "evidence"
        if row.rating and not row.rating.has_good_answer:
            return "bad rating"
        return "follow-up" if row.case.get("follow_up") else "far"


def _diagnosis(cause: str, explanation: str, evidence: list[Event], row: Row | None) -> Diagnosis:
    importance = row.importance if row else evidence[-1].importance or 0
    critical = cause != "passed" and importance >= CRITICAL
    return Diagnosis(cause, explanation, critical, evidence, row.record() if row else None)


def _statements(row: Row) -> list[str]:
    correction = row.rating and row.rating.correction
    parts = (*map(row.body.get, ("text", "input", "output")), correction)
    return [part for part in parts if isinstance(part, str)]


def _holders(rows: Iterable[Row], text: str) -> Iterable[Row]:
    word = max(language.words(text), key=len, default="")  # cheap to test before `holds`
    for row in rows:
        parts = _statements(row)
        if any(word in language.canonical(part) and claims.holds(part, text) for part in parts):
            yield row
