"""Reads Langfuse's traces and their scores, from its export button or its API."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from langchain_memento.errors import InvalidValueError
from langchain_memento.readers import traces
from langchain_memento.readers.format import Format
from langchain_memento.readers.reading import Reading
from langchain_memento.readers.sources import Source
from langchain_memento.readers.traces import Score, Trace

_MARKS = {"bookmarked", "public", "release", "htmlpath", "projectid", "observations", "scores"}
_OTHER_LISTS = {"input", "output", "metadata", "tags", "observations", "scores", "comments"}


def recognises(value: Mapping[str, Any]) -> bool:
    fields = _joined(value)
    return _is_trace(fields) or _is_observation(fields) or _is_download(fields) or is_score(fields)


def _joined(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The API writes `userId` and the Python client `user_id`. Both become "userid"."""
    return {name.replace("_", ""): value for name, value in fields.items()}


def _is_trace(fields: Mapping[str, Any]) -> bool:
    if not {"id", "timestamp", "input"} <= fields.keys() or "reward" in fields:
        return False
    marks = len(fields.keys() & _MARKS)
    return "scores" in fields or marks > 1 or (marks == 1 and "sessionid" in fields)


def _is_observation(fields: Mapping[str, Any]) -> bool:
    return {"traceid", "starttime", "parentobservationid"} <= fields.keys()


def _is_download(fields: Mapping[str, Any]) -> bool:
    """One trace as its page saves it: its observations, beside the trace or its scores."""
    return isinstance(fields.get("observations"), list) and (
        "trace" in fields or ("scores" in fields and "input" not in fields)
    )


def is_score(value: Mapping[str, Any]) -> bool:
    fields = _joined(value)
    return {"name", "datatype"} <= fields.keys() and not {"traceid", "subject"}.isdisjoint(fields)


def read(source: Source, feedback: Source, format: Format, reading: Reading) -> None:
    """A trace's scores may be in it, beside it or in `feedback`."""
    scores: dict[str, list[Score]] = defaultdict(list)
    for where, value in chain(source(), feedback()):
        fields = _joined(traces.decoded(value))
        if not recognises(fields):
            raise InvalidValueError(f"{where}: it is neither a Langfuse trace nor a score")
        if is_score(fields):
            subject = _joined(traces.decoded(fields.get("subject")))
            id = fields.get("traceid") or subject.get("traceid") or subject.get("id")
            scores[str(id)].append(_score(fields))

    def found() -> Iterator[Trace]:
        for where, value in source():
            if trace := _trace(where, traces.decoded(value)):
                if beside := scores.get(str(trace.id)):
                    names = {score.name for score in beside}
                    trace.scores = beside + [one for one in trace.scores if one.name not in names]
                yield trace

    reading.columns = {
        "input": "the question",
        "output": "the answer",
        "timestamp": "the date",
        "userId": "the user",
        "sessionId": "the session",
    }
    traces.read(found, format, reading)


def _trace(where: str, row: dict[str, Any]) -> Trace | None:
    """An observation with no parent stands for its trace, where the trace itself says nothing."""
    row = row | traces.decoded(row.get("trace"))
    fields = _joined(row)
    if is_score(fields) or fields.get("parentobservationid"):
        return None
    observations = [_joined(one) for one in traces.listed(fields.get("observations"))]
    root = next((one for one in observations if not one.get("parentobservationid")), {})
    fields = traces.decoded(root) | {name: one for name, one in fields.items() if one is not None}
    inside = traces.listed(fields.get("scores")) + traces.listed(fields.get("corrections"))
    scores = [_score(_joined(one)) for one in inside]
    scores += [Score("", comment=one.get("content")) for one in traces.listed(row.get("comments"))]
    if _is_trace(_joined(row)):
        scores += _score_columns(row)
    details = traces.decoded(fields.get("metadata")) | {
        name: fields[name.replace("_", "")]
        for name in ("user_id", "session_id", "name", "release", "version", "environment", "tags")
        if fields.get(name.replace("_", ""))
    }
    id, at = fields.get("traceid", fields.get("id")), fields.get("timestamp")
    at = at or fields.get("starttime")
    return Trace(where, id, at, fields.get("input"), fields.get("output"), details, scores)


def _score(score: Mapping[str, Any]) -> Score:
    kind, value = score.get("datatype"), score.get("value")
    text = score.get("longstringvalue") or score.get("stringvalue") or value
    read = Score(
        name=str(score.get("name")),
        comment=score.get("comment"),
        by_judge=score.get("source") == "EVAL",
        at=score.get("timestamp"),
    )
    if kind == "CORRECTION":
        return read._replace(correction=text)
    if kind == "TEXT":
        return read._replace(comment=text)
    return read._replace(value=text if kind == "CATEGORICAL" else value)


def _score_columns(row: Mapping[str, Any]) -> list[Score]:
    """The export button gives each score a column, which holds a list of its values."""
    return [
        Score(name, value)
        for name, values in row.items()
        if name not in _OTHER_LISTS and isinstance(values, list)
        for value in values
        if isinstance(value, str | int | float)
    ]
