"""Turns a caller's arguments into checked records, ready to be embedded."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypedDict

from langchain_memento.arguments import checks, defaults
from langchain_memento.errors import InvalidTypeError, InvalidValueError
from langchain_memento.language import canonical
from langchain_memento.store.rows import OUR_KINDS, Draft, Rating, Relation, Row


class RecordOptions(TypedDict, total=False):
    """`ttl` counts from `at`."""

    at: datetime | str | None
    metadata: Mapping[str, Any] | None
    importance: float | None
    ttl: timedelta | float | None


class WriteOptions(RecordOptions, total=False):
    """What every write takes by keyword."""

    id: str | None


def _draft(
    kind: str,
    body: dict[str, Any],
    session: str | None,
    options: Mapping[str, Any],
    outcome: tuple[float, str | None] | None = None,
    key: str | None = None,
) -> Draft:
    known = WriteOptions.__annotations__
    if unknown := [str(name) for name in options if name not in known]:
        raise InvalidTypeError(
            f"unknown field {', '.join(unknown)}; the options are {', '.join(known)},"
            " and anything else belongs in metadata"
        )
    id, at, importance, ttl = map(options.get, ("id", "at", "importance", "ttl"))
    given = None if at is None else checks.moment(at)
    at = checks.now() if given is None else given
    expires = checks.expiry(at, ttl)
    importance = (
        defaults.IMPORTANCE if importance is None else checks.share("importance", importance)
    )
    metadata = checks.metadata("metadata", options.get("metadata"))
    lifetime = None if ttl is None else checks.duration("ttl", ttl)
    content = [kind, body, session, outcome, given, metadata, importance, lifetime]
    return Draft(
        id=uuid.uuid4().hex if id is None else checks.name("id", id),
        kind=kind,
        at=at,
        expires=expires,
        importance=importance,
        metadata=metadata,
        session=session,
        body=body,
        digest=hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest(),
        rating=Rating(at, *outcome) if outcome else None,
        key=key,
    )


def _case_body(input: object, output: object, steps: object) -> dict[str, Any]:
    body = {"input": checks.text("input", input), "output": checks.text("output", output)}
    return {**body, "steps": checked} if (checked := checks.steps(steps)) else body


def with_phrasings(body: Mapping[str, Any], phrasings: object) -> dict[str, Any]:
    """Leaves out a phrasing that only repeats the question, or another phrasing."""
    different = {canonical(body["input"]): body["input"]}
    for text in checks.phrasings(phrasings):
        different.setdefault(canonical(text), text)
    rest = {name: value for name, value in body.items() if name != "phrasings"}
    kept = list(different.values())[1:]
    if "rehearsed" in rest:
        rest["rehearsed"] = [text for text in rest["rehearsed"] if text in kept]
    return {"phrasings": kept, **rest} if kept else rest


def rehearsed(
    body: Mapping[str, Any], phrasings: list[str], look_alikes: list[str]
) -> dict[str, Any]:
    """Adds what a model wrote to a case's body."""
    written = {"rehearsed": phrasings, "look_alikes": look_alikes, **body}
    return with_phrasings(written, [*body.get("phrasings", ()), *phrasings])


def unrehearsed(body: Mapping[str, Any]) -> dict[str, Any]:
    rest = {name: value for name, value in body.items() if name not in ("rehearsed", "look_alikes")}
    own = [text for text in body.get("phrasings", ()) if text not in body.get("rehearsed", ())]
    return with_phrasings(rest, own)


def case(fields: Mapping[str, Any], source: str = "person") -> Draft:
    options = _with(fields, "input", "output")
    body = _case_body(options.pop("input"), options.pop("output"), options.pop("steps", None))
    if (phrasings := options.pop("phrasings", None)) is not None:
        body = with_phrasings(body, phrasings)
    correction = checks.optional_text("correction", options.pop("correction", None))
    reward = checks.reward(options.pop("reward", 0.0 if correction else 1.0))
    source = checks.source(options.pop("source", source))
    draft = _draft("case", body, None, options, (reward, correction))
    assert draft.rating
    draft.rating = draft.rating._replace(source=source)
    return draft


def turn(fields: Mapping[str, Any]) -> Draft:
    options = _with(fields, "text")
    body = {
        "text": checks.text("text", options.pop("text")),
        "speaker": checks.name("speaker", options.pop("speaker", "user")),
    }
    return _draft(
        "turn", body, checks.name("session_id", options.pop("session_id", "default")), options
    )


def fact(key: object, value: object, options: Mapping[str, Any]) -> Draft:
    key = checks.name("key", key)
    if value is None:
        raise InvalidValueError("value is None; to remove a fact, forget its id")
    if isinstance(value, str):
        value = shown = checks.text("value", value)
    else:
        value = checks.as_json("value", value, checks.MAX_TEXT_BYTES)
        shown = json.dumps(value, ensure_ascii=False)
    return _draft("fact", {"text": f"{key}: {shown}", "value": value}, None, options, key=key)


def note(kind: object, text: object, options: Mapping[str, Any]) -> Draft:
    kind = checks.name("kind", kind)
    if kind in OUR_KINDS and kind not in ("event", "lesson"):
        raise InvalidValueError(
            f"the kind {kind!r} is memory's own; choose another name, or use add_turn, add_case"
            " or remember"
        )
    return _draft(kind, {"text": checks.text("text", text)}, None, options)


def rule(key: object, text: object, metadata: object) -> Draft:
    body = {"text": checks.text("text", text)}
    return lasting("rule", body, checks.name("key", key), metadata)


def lasting(kind: str, body: dict[str, Any], key: str, metadata: object = None) -> Draft:
    """A record that is never evicted, and takes no default lifetime."""
    return replace(_draft(kind, body, None, {"metadata": metadata}, key=key), tier="long")


def summary(quoted: Sequence[Row], members: Sequence[Row]) -> Draft:
    """Of one speaker's turns."""
    first = quoted[0]
    body = {"text": "\n".join(t.turn["text"] for t in quoted), "speaker": first.turn["speaker"]}
    options = {"importance": max(turn.importance for turn in members)}
    return derived(_draft("summary", body, first.session, options), members, first.at, quoted)


def derived(
    draft: Draft, sources: Sequence[Row], at: int | None = None, quoted: Sequence[Row] = ()
) -> Draft:
    """It cites its sources, has the metadata that they share, and expires with the first of them.

    It goes with the last of its sources, or with any record that it has `quoted`.
    """
    draft.links += [(Relation.DERIVED_FROM, source.pk) for source in sources]
    draft.links += [(Relation.COPY_OF, row.pk) for row in quoted]
    draft.body["derived"] = True
    draft.at = draft.at if at is None else at
    draft.metadata = {
        key: value
        for key, value in sources[0].metadata.items()
        if all(source.matches({key: value}) for source in sources)
    }
    draft.expires = min((one.expires for one in sources if one.expires is not None), default=None)
    return draft


def unrated_case(
    input: object, output: object, steps: object, session: str | None, options: Mapping[str, Any]
) -> Draft:
    return _draft("case", _case_body(input, output, steps), session, options)


def turns_of(exchange: Draft) -> list[Draft]:
    return [
        replace(
            exchange,
            id=uuid.uuid4().hex,
            kind="turn",
            body={"text": exchange.body[part], "speaker": speaker, "case_id": exchange.id},
            vectors={},
        )
        for part, speaker in (("input", "user"), ("output", "assistant"))
    ]


def batch(make: Callable[[Mapping[str, Any]], Draft], items: object) -> list[Draft]:
    """Checks every item before any is written, and names the one at fault."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InvalidTypeError(f"expected a list of dicts, got {type(items).__name__}")
    made = []
    for position, item in enumerate(items):
        try:
            made.append(make(item))
        except InvalidValueError as error:
            raise type(error)(f"item {position}: {error}") from error
    return made


def _with(fields: object, *required: str) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        raise InvalidTypeError(f"expected a dict, got {type(fields).__name__}")
    if missing := [name for name in required if name not in fields]:
        raise InvalidValueError(f"{' and '.join(missing)} missing; it has {list(fields)}")
    return dict(fields)
