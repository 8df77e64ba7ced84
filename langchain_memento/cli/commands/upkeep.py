"""Commands that turn what has piled up into less."""

from typing import Annotated

import typer

from langchain_memento.cli import terminal
from langchain_memento.cli.models import ModelOptions
from langchain_memento.cli.options import Common
from langchain_memento.language import counted


def flush(
    common: Common,
    models: ModelOptions,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Pass over turns that get a garbled reply.")
    ] = False,
) -> None:
    """Have the model turn the pending turns into a profile and a timeline."""
    common.require_file()
    model = models.load(models.choose())
    with common.open(llm=model) as memory, terminal.waiting("Reading the pending turns"):
        done = memory.flush(skip_unreadable=skip_unreadable)
    lines = [
        f"Read {counted(done.turns, 'turn')}, and found {counted(len(done.facts), 'fact')} and"
        f" {counted(len(done.events), 'event')}. See `memento profile` and `memento timeline`."
    ]
    if done.unsupported:
        lines.append(f"Dropped {counted(done.unsupported, 'unsupported claim')}.")
    if done.skipped:
        lines.append(f"Skipped {counted(len(done.skipped), 'turn')}.")
    common.report(done, *lines)


def consolidate(
    common: Common,
    models: ModelOptions,
    keep: Annotated[
        float | None, typer.Option(min=0, max=1, help="Compress to this share now, however new.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, change nothing.")] = False,
) -> None:
    """Merge duplicates and compress old records. With --model, flush the pending turns first."""
    common.require_file()
    model = models.load(models.choose()) if models.model and not dry_run else None
    with common.open(llm=model) as memory, terminal.waiting("Consolidating"):
        if model:
            terminal.note(f"Read {counted(memory.flush().turns, 'pending turn')} into the profile.")
        done = memory.consolidate(dry_run=dry_run, keep=keep)
    became = "would become" if dry_run else "became"
    changes = {name: ids for name, ids in terminal.plain(done).items() if isinstance(ids, list)}
    common.report(
        done,
        f"{counted(done.before, 'record')} {became} {done.after:,}.",
        *(f"  {name}: {len(ids):,}" for name, ids in changes.items() if ids),
    )
