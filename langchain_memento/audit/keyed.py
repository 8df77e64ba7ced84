"""Classes a keyed read by the events that prove it."""

import json
from collections.abc import Sequence
from dataclasses import replace

from langchain_memento import checks, language
from langchain_memento.engine import Engine
from langchain_memento.recall import facts
from langchain_memento.records import Diagnosis, Event, Lookup, Scope
from langchain_memento.retention import CRITICAL
from langchain_memento.store import history
from langchain_memento.store.rows import Row


def diagnose(engine: Engine, scope: Scope, key: str, expected: object, said: object) -> Diagnosis:
    found = facts.peek(engine, scope, checks.name("key", key))
    with engine.store.read() as snapshot:
        values = history.values(snapshot, scope, key)
        pruned = snapshot.state(scope).horizon > 0
    diagnosis = _classed(found, values, expected, said)
    if pruned and diagnosis.cause in ("never_written", "hallucinated"):
        caveat = " That is as far back as the log reaches: its start has been pruned."
        diagnosis = replace(diagnosis, explanation=diagnosis.explanation + caveat)
    return diagnosis


def _classed(found: Lookup, values: Sequence[Row], expected: object, said: object) -> Diagnosis:
    last = found.evidence[-1] if found.evidence else None
    importance = found.record.importance if found.record else last and last.importance

    def diagnosis(cause: str, explanation: str, old: Row | None = None) -> Diagnosis:
        weight = max(importance or 0, old.importance if old else 0)
        return Diagnosis(
            cause=cause,
            explanation=explanation,
            critical=cause != "passed" and weight >= CRITICAL,
            evidence=found.evidence,
            record=found.record or (values[-1].record() if values else None),
            value=found.value,
            old_value=old.body["value"] if old else None,
        )

    claims = {
        label: _meant(_text(label, claim), values)
        for label, claim in (("said", said), ("expected", expected))
        if claim is not None
    }
    unknown = [label for label, meant in claims.items() if meant is None]
    forgotten = any(event.type == "DELETE" for event in found.evidence)
    if "said" in unknown and not forgotten:
        return diagnosis("hallucinated", "What the agent said was never stored under this key.")
    if found.status == "never_written":
        return diagnosis("never_written", "Nothing was ever stored under this key.")
    if found.record is None:
        ending = [
            event for event in found.evidence if facts.ENDINGS.get(event.type) == found.status
        ]
        return diagnosis(found.status, ended(ending[-1]) if ending else "It has just expired.")
    if unknown and forgotten:
        return diagnosis(
            "forgotten",
            "That is not the stored value. An earlier one was forgotten, and cannot be compared.",
        )
    if unknown:
        return diagnosis("never_written", "The expected value was never stored under this key.")
    for meant in claims.values():
        if meant and meant.retired is not None:
            return diagnosis(
                "overwritten",
                f"It was {meant.body['value']!r}, and has been {found.value!r} since"
                f" {found.record.at:%Y-%m-%d %H:%M:%S} UTC.",
                meant,
            )
    return diagnosis("passed", f"It is stored, in {found.record.tier}-term memory.")


def ended(event: Event) -> str:
    """How a record left memory, in a sentence."""
    when, details = f"at {event.at:%Y-%m-%d %H:%M:%S} UTC (event {event.seq})", event.details
    if event.type == "EVICT" and "made_room_for" in details:
        return (
            f"It was evicted {when} by the {details['policy']} policy, to make room for"
            f" the record {details['made_room_for']}."
        )
    return {
        "EVICT": f"It was dropped {when}, when its importance had faded.",
        "EXPIRE": f"Its time to live ran out, which was logged {when}.",
        "COMPRESS": f"It was compressed {when} into the summary {details.get('into')}.",
        "MERGE": f"It was merged {when} into its duplicate {details.get('into')}.",
        "DELETE": f"It was forgotten {when}"
        + ("." if event.reason == "forget" else f", because {event.reason}."),
    }.get(event.type, f"It was superseded {when}.")


def _text(label: str, claim: object) -> str:
    if isinstance(claim, str):
        return checks.text(label, claim)
    return json.dumps(checks.as_json(label, claim, checks.MAX_TEXT_BYTES), sort_keys=True)


def _meant(claim: str, values: Sequence[Row]) -> Row | None:
    """The latest value that the claim equals, or else that it holds, as a sentence may."""
    texts = [(row, _text("value", row.body["value"])) for row in reversed(values)]
    same = (row for row, text in texts if language.canonical(text) == language.canonical(claim))
    held = (row for row, text in texts if language.holds(claim, text))
    return next(same, None) or next(held, None)
