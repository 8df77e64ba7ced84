"""Reads LangSmith's runs and their feedback."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from langchain_memento.errors import InvalidValueError
from langchain_memento.language import counted
from langchain_memento.readers import files, traces
from langchain_memento.readers.format import Format
from langchain_memento.readers.reading import Reading
from langchain_memento.readers.sources import Source
from langchain_memento.readers.traces import Score, Trace

_JUDGES = ("model", "auto_eval", "evaluator")


def recognises(fields: Mapping[str, Any]) -> bool:
    return _is_run(fields) or is_feedback(fields)


def _is_run(fields: Mapping[str, Any]) -> bool:
    marks = {"run_type", "dotted_order", "feedback_stats", "start_time"}
    return {"id", "inputs"} <= fields.keys() and not marks.isdisjoint(fields)


def is_feedback(fields: Mapping[str, Any]) -> bool:
    return {"run_id", "key"} <= fields.keys()


def read(source: Source, feedback: Source, format: Format, reading: Reading) -> None:
    """A trace is a run with no parent. Its feedback may be in it, beside it or in `feedback`."""
    scores: dict[str, list[Score]] = defaultdict(list)
    has_roots = False
    for where, value in chain(source(), feedback()):
        fields = traces.decoded(value)
        if is_feedback(fields):
            scores[str(fields["run_id"])].append(_score(fields))
        elif not _is_run(fields):
            raise InvalidValueError(f"{where}: it is neither a LangSmith run nor feedback")
        elif not fields.get("parent_run_id"):
            has_roots = True
    unmatched = set(scores)

    def runs() -> Iterator[Trace]:
        for where, value in source():
            run = traces.decoded(value)
            if _is_run(run) and not (has_roots and run.get("parent_run_id")):
                unmatched.discard(str(run["id"]))
                yield _trace(where, run, scores.get(str(run["id"]), []))

    reading.columns = {
        "inputs": "the question",
        "outputs": "the answer",
        "start_time": "the date",
        "extra.metadata": "the user and the session",
    }
    traces.read(runs, format, reading)
    if unmatched:
        reading.notes.append(
            f"Not read: the feedback on {counted(len(unmatched), 'inner or absent run')}."
        )


def _trace(where: str, run: Mapping[str, Any], beside: list[Score]) -> Trace:
    """A run's own `session_id` is its project. Its conversation is named in its metadata."""
    inside = traces.listed(run.get("feedback") or run.get("feedbacks"))
    scores = [*beside, *map(_score, inside)]
    names = {score.name for score in scores}
    scores += [one for one in _from_stats(run.get("feedback_stats")) if one.name not in names]
    metadata = files.fields(run.get("extra")).get("metadata") or run.get("metadata")
    output = None if run.get("error") else run.get("outputs")
    at = run.get("start_time")
    return Trace(where, run["id"], at, run["inputs"], output, files.fields(metadata), scores)


def _score(feedback: Mapping[str, Any]) -> Score:
    score = feedback.get("score")
    return Score(
        name=str(feedback.get("key")),
        value=feedback.get("value") if score is None else score,
        comment=feedback.get("comment"),
        correction=feedback.get("correction"),
        by_judge=files.fields(feedback.get("feedback_source")).get("type") in _JUDGES,
        at=feedback.get("modified_at") or feedback.get("created_at"),
    )


def _from_stats(stats: object) -> Iterator[Score]:
    """A run's summary of its feedback has means and comments, but no corrections."""
    for name, summary in stats.items() if isinstance(stats, dict) else ():
        fields = files.fields(summary)
        counts, comments = fields.get("values"), fields.get("comments")
        values = [fields.get("avg")]
        if fields.get("avg") is None and isinstance(counts, dict) and counts:
            values = list(counts)
        comment = "\n".join(map(str, filter(None, comments))) if isinstance(comments, list) else ""
        for value in values:
            yield Score(name, value, comment)
