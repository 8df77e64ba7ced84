"""Commands that try a model with memory and without."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from rich.table import Table

from langchain_memento.cli import terminal
from langchain_memento.cli.files import replacing
from langchain_memento.cli.models import ModelOptions
from langchain_memento.cli.options import Common
from langchain_memento.cli.trials import runner
from langchain_memento.cli.trials.runner import Run, Task, Turn
from langchain_memento.errors import InvalidValueError, ModelError
from langchain_memento.language import brief
from langchain_memento.models.embeddings import Embedder
from langchain_memento.readers import files, sources
from langchain_memento.readers.format import Format

TASKS, DEMOS = (Path(runner.__file__).with_name(f"{name}.jsonl") for name in ("tasks", "demos"))
_SIDES = ("with_memory", "without_memory")


@dataclass(frozen=True)
class Result:
    name: str
    category: str
    with_memory: Run
    without_memory: Run


def bench(
    common: Common,
    models: ModelOptions,
    category: Annotated[
        list[str] | None,
        typer.Option(help="multi-turn, long-context, planning, knowledge or tools. Repeatable."),
    ] = None,
    num_tasks: Annotated[int | None, typer.Option(min=1, help="The most in a category.")] = None,
    tasks: Annotated[Path | None, typer.Option(help="Your own, as JSON Lines.")] = None,
    output: Annotated[Path | None, typer.Option(help="Also write the results here.")] = None,
) -> None:
    """Score your model on tasks, with memory and without. Your own memory is left alone."""
    chosen = _chosen(read(tasks or TASKS), category, num_tasks)
    # Opened before the run, so that a bad path does not cost its results.
    with replacing(output, '{"model"') if output else nullcontext() as file:
        name, results = _run(chosen, common, models)
        report = {"model": name, "summary": _summary(results), "tasks": results}
        if file:
            file.write(f"{terminal.as_json(report)}\n".encode())
    common.report(report, *_tables(results))
    _require_no_error(results)


def demo(common: Common, models: ModelOptions) -> None:
    """Watch memory retain, learn and reach far back. Your own memory is left alone."""
    shows = read(DEMOS)
    name, results = _run(shows, common, models)
    lines = [line for pair in zip(shows, results, strict=True) for line in _story(*pair)]
    common.report({"model": name, "tasks": results}, *lines)
    _require_no_error(results)


def read(path: Path) -> list[Task]:
    tasks, notes = [], list[str]()
    with files.place(path), sources.opened(path, Format(), lambda _: None, notes) as source:
        terminal.note(*notes)
        for where, value in source():
            named = {"name": where} | value if isinstance(value, dict) else value
            try:
                tasks.append(Task.model_validate(named))
            except ValidationError as error:
                faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
                raise InvalidValueError(f"{where}: {brief('; '.join(faults))}") from error
        if not tasks:
            raise InvalidValueError("it has no tasks")
    return tasks


def _chosen(tasks: list[Task], categories: list[str] | None, most: int | None) -> list[Task]:
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(files.column(task.category), []).append(task)
    wanted = dict.fromkeys(map(files.column, categories or groups))
    if not wanted.keys() <= groups.keys():
        known = ", ".join(group[0].category for group in groups.values())
        raise typer.BadParameter(f"--category must be one of {known}")
    return [task for name in wanted for task in groups[name][:most]]


def _run(tasks: list[Task], common: Common, models: ModelOptions) -> tuple[str, list[Result]]:
    choice, embeddings, results = models.choose(), common.embedding_model(), []
    model = models.load(choice)
    with terminal.progress("Running tasks", len(tasks)) as advance:
        Embedder(embeddings).gists(["Loading it is no task's time."])
        for task in tasks:
            runs = (runner.run(task, model, choice, side) for side in (embeddings, None))
            results.append(Result(task.name, task.category, *runs))
            advance(1)
    return choice.name, results


def _summary(results: list[Result]) -> dict[str, dict[str, Any]]:
    """Mean scores, by category and over all."""
    groups = {r.category: [o for o in results if o.category == r.category] for r in results}
    return {
        name: {side: fmean(getattr(one, side).score for one in group) for side in _SIDES}
        for name, group in (groups | {"all": results}).items()
    }


def _tables(results: list[Result]) -> Iterator[Table]:
    def cell(run: Run) -> str:
        return "error" if run.error else f"{run.score:.0%} in {run.seconds:.1f} s"

    rows = []
    for one in results:
        size = f"{one.with_memory.records} records, {one.with_memory.bytes // 1000} kB"
        rows.append([one.name, cell(one.with_memory), cell(one.without_memory), size])
    yield terminal.table("Tasks", ["Task", "With memory", "Without", "Memory's size"], rows)
    summary = _summary(results)
    rows = [[name, *(f"{means[side]:.0%}" for side in _SIDES)] for name, means in summary.items()]
    yield terminal.table("Mean scores", ["Category", "With memory", "Without"], rows)


def _story(task: Task, result: Result) -> Iterator[str]:
    yield task.name
    yield from (f"  you> {text}" for text in task.history)
    if task.filler:
        yield f"  ({task.filler} other turns)"
    for turn, reply in zip(task.turns, result.with_memory.replies, strict=False):
        yield f"  you> {turn.say if isinstance(turn, Turn) else turn}"
        yield f"  bot> {brief(reply)}"
        if isinstance(turn, Turn) and turn.correction:
            yield f"  you> /bad {turn.correction}"
    yield f"  you> {task.question}"
    for side in _SIDES:
        run = getattr(result, side)
        verdict = "error" if run.error else "right" if run.score == 1 else "wrong"
        yield f"  {side.replace('_', ' ')} ({verdict})> {brief(run.error or run.answer)}"
    yield ""


def _require_no_error(results: list[Result]) -> None:
    """A wrong answer is a finding. A run that gave none is a failure."""
    if errors := [e for one in results for side in _SIDES if (e := getattr(one, side).error)]:
        raise ModelError(f"{len(errors)} of {2 * len(results)} runs failed; the first: {errors[0]}")
