"""Would this help me? Replays rated cases, predicting each answer before learning it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich.table import Table

from langchain_memento import language
from langchain_memento.cli import terminal
from langchain_memento.cli.files import FormatOptions
from langchain_memento.cli.options import Common
from langchain_memento.errors import InvalidValueError
from langchain_memento.integrations.calls import access
from langchain_memento.language import counted
from langchain_memento.memento import Memento
from langchain_memento.readers import cases, files

_PRECISIONS = (0.8, 0.9, 0.95, 0.99)
_PARTS = 10
_AHEAD = 256


@dataclass(frozen=True)
class Trial:
    """`learnt` cases came before it. `seen` is whether one of them had its good answer."""

    learnt: int
    answered: bool
    confidence: float
    right: bool
    seen: bool


def evaluate(
    common: Common,
    format: FormatOptions,
    file: Annotated[
        Path | None, typer.Argument(help="Cases, as for import. By default, the memory's own.")
    ] = None,
    similar: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Also accept an answer at this cosine to the good one."),
    ] = None,
) -> None:
    """Replay your rated cases in order, to see how much memory would have known."""
    rated = _own(common) if file is None else _from_file(file, format)
    with Memento(embeddings=common.embedding_model()) as scratch:
        trials = list(_replay(scratch, rated, similar))
    if not trials:
        raise InvalidValueError(
            f"{file or common.owner} has no case with a good answer or a correction to replay"
        )
    result = {"cases": len(rated), **summary(trials)}
    common.report(result, *_shown(result, similar))


def _from_file(file: Path, format: FormatOptions) -> list[dict[str, Any]]:
    values = format.read(file)
    with files.place(file):
        rows, notes = cases.read(values, format)
    terminal.notes(notes)
    return rows


def _own(common: Common) -> list[dict[str, Any]]:
    with common.open() as memory:
        return [
            {name: getattr(case, name) for name in ("input", "output", "reward", "correction")}
            for case in memory.records(kind="case")
            if case.reward is not None
        ]


def _replay(
    scratch: Memento, rated: Sequence[dict[str, Any]], similar: float | None
) -> Iterator[Trial]:
    """A bad answer with no correction is learnt but not scored: its good answer is unknown."""
    embedder, answers = access.embedder(scratch), set()

    def same(given: str, good: str) -> bool:
        if similar is None or language.canonical(given) == language.canonical(good):
            return language.canonical(given) == language.canonical(good)
        first, second = embedder.gists([given, good])
        return float(first[0] @ second[0]) >= similar

    with terminal.progress("Replaying", len(rated)) as advance:
        for learnt, case in enumerate(rated):
            if learnt % _AHEAD == 0:  # one batch fills the cache far sooner than single texts
                ahead = rated[learnt : learnt + _AHEAD]
                embedder.gists([one[part] for one in ahead for part in ("input", "output")])
            if good := case.get("correction") or (case["reward"] > 0.5 and case["output"]):
                best = scratch.suggest(case["input"], min_confidence=0)
                right = best.answer is not None and same(best.answer, good)
                seen = right or language.canonical(good) in answers
                yield Trial(learnt, best.answer is not None, best.confidence, right, seen)
                answers.add(language.canonical(good))
            scratch.add_cases([case])
            advance(1)


def summary(trials: Sequence[Trial]) -> dict[str, Any]:
    answered = sorted((one for one in trials if one.answered), key=lambda one: -one.confidence)
    bands = [
        [one for one in answered if min(int(one.confidence * 10), 9) == band] for band in range(10)
    ]
    calibration = [
        {"confidence": _mean(band, "confidence"), "right": _mean(band, "right"), "count": len(band)}
        for band in bands
        if band
    ]
    gaps = sum(abs(band["confidence"] - band["right"]) * band["count"] for band in calibration)
    ends = np.linspace(0, len(trials), min(_PARTS, len(trials)) + 1).round().astype(int)
    parts = [trials[start:end] for start, end in pairwise(ends)]
    return {
        "scored": len(trials),
        "right": _mean(trials, "right"),
        "seen_before": _mean(trials, "seen"),
        "learning_curve": [
            {"from": part[0].learnt + 1, "to": part[-1].learnt + 1, "right": _mean(part, "right")}
            for part in parts
        ],
        "calibration": calibration,
        "calibration_error": gaps / len(answered) if answered else None,
        "alone": [_alone(answered, precision, len(trials)) for precision in _PRECISIONS],
    }


def _mean(trials: Sequence[Trial], name: str) -> float:
    return float(np.mean([getattr(trial, name) for trial in trials]))


def _alone(surest_first: Sequence[Trial], precision: float, total: int) -> dict[str, Any]:
    """The most questions that any threshold on confidence lets through at this precision."""
    count, right, threshold = 0, 0, None
    for n, trial in enumerate(surest_first, 1):
        right += trial.right
        is_edge = n == len(surest_first) or surest_first[n].confidence < trial.confidence
        if is_edge and right / n >= precision:
            count, threshold = n, trial.confidence
    return {"precision": precision, "count": count, "share": count / total, "threshold": threshold}


def _shown(result: dict[str, Any], similar: float | None) -> Iterator[str | Table]:
    yield (
        f"Replayed {counted(result['cases'], 'case')}; {result['scored']:,} have a good answer."
        f" Memory alone gave it for {result['right']:.1%} of those, and had met it before for"
        f" {result['seen_before']:.1%}.\n"
    )
    yield terminal.table(
        "Learning curve",
        ["Cases", "Right", ""],
        [
            (
                f"{part['from']:,} to {part['to']:,}",
                f"{part['right']:.0%}",
                "#" * round(30 * part["right"]),
            )
            for part in result["learning_curve"]
        ],
    )
    if result["calibration"]:
        yield terminal.table(
            f"Calibration (off by {result['calibration_error']:.3f})",
            ["Confidence", "Right", "Questions"],
            [
                (f"{band['confidence']:.0%}", f"{band['right']:.0%}", f"{band['count']:,}")
                for band in result["calibration"]
            ],
        )
    yield terminal.table(
        "What memory could answer alone",
        ["At precision", "Questions", "From confidence"],
        [
            (
                f"{one['precision']:.0%}",
                f"{one['count']:,} ({one['share']:.0%})",
                "-" if one["threshold"] is None else f"{one['threshold']:.3f}",
            )
            for one in result["alone"]
        ],
    )
    yield "These thresholds were chosen in hindsight, so expect a little less from new questions."
    if similar is None and result["seen_before"] < 0.5:
        yield "Few answers recur word for word. --similar 0.85 also accepts a rewording."
