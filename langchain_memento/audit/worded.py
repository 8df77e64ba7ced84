"""Says at which step a record dropped out of the context for a question."""

from dataclasses import replace

from langchain_memento import checks, language
from langchain_memento.audit.keyed import ended
from langchain_memento.engine import Engine
from langchain_memento.recall import facts
from langchain_memento.recall.context import ContextBuilder, Request
from langchain_memento.records import Diagnosis
from langchain_memento.retention import CRITICAL
from langchain_memento.store import history
from langchain_memento.store.rows import Row

# For each reason that ranking gives: its step, and what it means.
_STEPS = {
    "shown": ("passed", "It is in the context."),
    "filter": ("filter", "Its metadata does not match the filter."),
    "unrated": ("unrated", "It has no rating, so it is never shown as a good answer."),
    "bad rating": ("bad rating", "It, or the answers that relied on it, were rated bad."),
    "superseded": ("bad rating", "A later correction replaced its answer."),
    "same answer": ("rank", "Another record that says the same was ranked in its place."),
    "rank": ("rank", "Other records fit the question better, and took the places."),
    "far": ("rank", "It is not among the records nearest to the question."),
    "confidence": ("confidence", "It does not fit the question surely enough to be shown."),
    "token budget": ("token budget", "It was chosen, but max_tokens had no room left for it."),
}
_ENDINGS = {**facts.ENDINGS, "COMPRESS": "compressed", "MERGE": "compressed"}


def diagnose(engine: Engine, request: Request, id: str | None, expected: object) -> Diagnosis:
    facts.log_expiries(engine, request.query.scope)
    builder = ContextBuilder(engine, request)
    context = builder.build()
    fates = builder.fates()
    if id is not None:
        found = _of_record(engine, request, checks.name("id", id), fates)
    elif expected is not None:
        found = _of_text(engine, request, checks.text("expected", expected), fates)
    elif recalled := [*context.cases, *context.notes, *context.turns]:
        found = _of_record(engine, request, recalled[0].record.id, fates)
    elif missed := [id for id, fate in fates.items() if fate != "shown"]:
        found = _of_record(engine, request, missed[0], fates)
    else:
        cause = "filter" if request.query.filter else "scope"
        found = Diagnosis(cause, f"Nothing within the {cause} could be recalled.", False, [])
    return replace(found, candidates={id: _STEPS[fate][0] for id, fate in fates.items()})


def _of_record(engine: Engine, request: Request, id: str, fates: dict[str, str]) -> Diagnosis:
    scope = request.query.scope
    with engine.store.read() as snapshot:
        row = snapshot.visible(scope, id)
        evidence = history.of_id(snapshot, row.scope if row else scope, id)
        old = history.retired(snapshot, scope, id)
    if row:
        cause, explanation = _STEPS[fates.get(id) or _unranked(row, request)]
    elif evidence:
        cause, explanation = _ENDINGS.get(evidence[-1].type, "overwritten"), ended(evidence[-1])
    else:
        cause = "scope"
        explanation = "This view sees no such record: it is another view's, or was never written."
    row = row or old
    importance = row.importance if row else max((e.importance or 0 for e in evidence), default=0)
    critical = cause != "passed" and importance >= CRITICAL
    return Diagnosis(cause, explanation, critical, evidence, row.record() if row else None)


def _unranked(row: Row, request: Request) -> str:
    if not row.matches(request.query.filter):
        return "filter"
    return "unrated" if row.kind == "case" and row.rating is None else "far"


def _of_text(engine: Engine, request: Request, text: str, fates: dict[str, str]) -> Diagnosis:
    """Of the records that hold the text, the one that came closest to being shown."""
    with engine.store.read() as snapshot:
        holders = [
            row
            for row in history.everything_seen(snapshot, request.query.scope)
            if any(language.holds(said, text) for said in _statements(row))
        ]
    if not holders:
        explanation = "No record that this view sees holds that text; another view's may."
        return Diagnosis("scope", explanation, False, [])
    closest = max(
        holders,
        key=lambda row: (
            fates.get(row.id) == "shown" and _is_what_it_shows(row, text),
            row.retired is None,
            row.rating is not None,
            row.id in fates,
            row.pk,
        ),
    )
    if fates.get(closest.id) == "shown" and not _is_what_it_shows(closest, text):
        fates = fates | {closest.id: "superseded"}
    return _of_record(engine, request, closest.id, fates)


def _statements(row: Row) -> list[str]:
    correction = row.rating and row.rating.correction
    return [text for text in (row.body.get("text"), row.body.get("output"), correction) if text]


def _is_what_it_shows(row: Row, text: str) -> bool:
    """A corrected case shows its correction, not the answer that it held."""
    return language.holds(_statements(row)[-1], text)
