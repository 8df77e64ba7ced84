"""Would this help me? Asks a memory questions whose right answers are known."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from langchain_memento.arguments import checks
from langchain_memento.cli import terminal
from langchain_memento.cli.options import Common
from langchain_memento.cli.trials.evaluation import Case, Examiner, can_tell, good_answer, summary
from langchain_memento.errors import InvalidValueError
from langchain_memento.integrations.importing.functions import flattened
from langchain_memento.language import counted
from langchain_memento.memento import Memento
from langchain_memento.readers import questions as test_questions
from langchain_memento.readers import shapes
from langchain_memento.readers.format import Format

_PARTS_OF_A_CASE = ("input", "output", "reward", "correction")


def evaluate(
    common: Common,
    format: Format,
    file: Annotated[
        Path | None, typer.Argument(help="Cases, as for import. By default, the memory's own.")
    ] = None,
    questions: Annotated[
        Path | None,
        typer.Option(help="Test questions with their answers, to ask of the memory as it is now."),
    ] = None,
    similar: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Also accept an answer at this cosine to the good one."),
    ] = None,
) -> None:
    """See how much memory would have known: replay your rated cases, or ask test questions."""
    notes: list[str] = []
    asked = test_questions.read(questions, format, notes) if questions else []
    terminal.note(*notes)
    is_live = bool(asked) and file is None
    rated = _stored(common, with_shared=is_live) if file is None else _from_file(file, format)
    if not any(map(good_answer, rated)):
        raise InvalidValueError(
            f"{file or common.owner} has no case with a good answer or a correction to replay"
        )
    with (
        common.open()
        if is_live
        else Memento(embeddings=common.embedding_model(), languages=common.spoken()) as memory,
        terminal.progress("Asking", len(rated) + len(asked)) as advance,
    ):
        if asked and not is_live:
            memory.add_cases(rated)
        examiner = Examiner(memory, similar, advance)
        trials = examiner.test(rated, asked) if asked else examiner.replay(rated)
    result = {"cases": len(rated), "can_tell": can_tell(trials), **summary(trials)}
    if asked:
        result["learning_curve"] = []
        result["unknown_answers"] = sum(
            one.expected is not None and not trial.seen
            for one, trial in zip(asked, trials, strict=True)
        )
    if result["can_tell"]:
        common.report(result, *_shown(result, similar))
    else:
        advice = _what_to_add(result, bool(asked))
        common.report(result | {"right": None, "nearest_right": None, "advice": advice}, advice)


def _from_file(file: Path, format: Format) -> list[Case]:
    """In order of time, if every row has one."""
    with shapes.read(file, format, by_user=False) as reading:
        if reading.kind == "turn":
            raise InvalidValueError(
                f"{file} holds chats, which do not say which answers were right;"
                " give a file of questions and answers, or of rated traces"
            )
        terminal.note(*reading.notes)
        rows = [row for row in flattened(reading) if "reward" in row]
    if all("at" in row for row in rows):
        rows.sort(key=lambda row: checks.moment(row["at"]))
    return [{name: row.get(name) for name in _PARTS_OF_A_CASE} for row in rows]


def _stored(common: Common, *, with_shared: bool) -> list[Case]:
    with common.open() as memory:
        views = [memory.shared, memory] if with_shared and not common.shared else [memory]
        return [
            {name: getattr(case, name) for name in _PARTS_OF_A_CASE}
            for view in views
            for case in view.records(kind="case")
            if case.reward is not None
        ]


def _what_to_add(result: dict[str, Any], is_test: bool) -> str:
    seen = round(result["seen_before"] * result["scored"])
    if is_test:
        return (
            f"These questions cannot tell how well memory would do: {seen:,} of"
            f" {result['scored']:,} expect an answer that is among the cases.\n"
            "Under Answer, put the stored answer or its stored question, word for word."
            " Or give --similar 0.85 to accept a rewording."
        )
    return (
        f"These cases cannot tell how well memory would do: {seen:,} of {result['scored']:,} have"
        " the answer of an earlier case. Memory helps when a question comes back in other words,"
        " and here almost every answer has one question.\n"
        "Write a few dozen questions as your users would ask them, in a file with the columns"
        " Question and Answer, and give it as --questions. Leave the answer empty where your cases"
        " have none.\n"
        "If the same answers do come back, but reworded, give --similar 0.85."
    )


def _shown(result: dict[str, Any], similar: float | None) -> Iterator[str | Table]:
    cases, scored, seen = counted(result["cases"], "case"), result["scored"], result["seen_before"]
    if result["learning_curve"]:
        yield f"Replayed {cases} in order, and asked the {scored:,} that have a good answer."
    else:
        yield f"Asked {counted(scored, 'question')} of a memory with {cases}."
    yield (
        f"Memory held the right answer to {seen:.1%} of the questions. Its first choice was right"
        f" for {result['right'] / seen:.1%} of those, and nearest neighbour's for"
        f" {result['nearest_right'] / seen:.1%}.\n"
    )
    yield terminal.table(
        "What memory would have answered",
        ["From confidence", "Answered", "Right", "Nearest neighbour, right"],
        [
            (
                f"{row['confidence']:.1f}",
                _share(row["answered"], scored),
                _share(row["right"], row["answered"]),
                _share(row["nearest_right"], row["answered"]),
            )
            for row in result["by_confidence"]
        ],
    )
    yield "In each row, nearest neighbour answers as many questions as memory, its nearest first."
    # This is the widest that a 95% interval gets, at a share of one half.
    yield (
        f"By chance, a share of {counted(scored, 'question')} can be off by about"
        f" {max(100 / scored**0.5, 1):.0f} points, and a share of fewer by more.\n"
    )
    if curve := result["learning_curve"]:
        parts = ((f"{one['from']:,} to {one['to']:,}", one["right"]) for one in curve)
        bars = [(span, f"{right:.0%}", "#" * round(30 * right)) for span, right in parts]
        yield terminal.table("Learning curve", ["Cases", "Right", ""], bars)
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
    if result.get("unknown_answers"):
        yield (
            f"No case has the answer expected for {counted(result['unknown_answers'], 'question')},"
            " so any answer there counts as wrong."
        )
    if similar is None and seen < 0.5 and result["learning_curve"]:
        yield "Few answers recur word for word. --similar 0.85 also accepts a rewording."


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.0%})" if total else "-"
