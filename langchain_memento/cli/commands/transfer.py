"""Commands that move data in and out."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from langchain_memento.cli import terminal
from langchain_memento.cli.files import FormatOptions, replacing
from langchain_memento.cli.options import Common
from langchain_memento.errors import InvalidValueError
from langchain_memento.language import counted
from langchain_memento.readers import cases, chats, files
from langchain_memento.transfer import jsonl

_TEXTS = ("input", "output", "correction", "text")
_EXPORT = f'{{"entry": "{jsonl.FORMAT}"'


def import_(
    common: Common,
    format: FormatOptions,
    file: Annotated[Path, typer.Argument(help="CSV or JSON Lines of cases, a chat, or an export.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file, and store nothing.")
    ] = False,
) -> None:
    """Add a file's cases or chats, or an export: all of it or none. What is there is skipped."""
    if files.begins(file, _EXPORT):
        _import_export(common, file, dry_run)
        return
    values = format.read(file)
    is_chat = chats.is_chat(values[0][1], format)
    kind = "turn" if is_chat else "case"
    with files.place(file):
        found, notes = chats.read(values) if is_chat else cases.read(values, format)
    terminal.notes(notes)
    new = found
    if common.exists:
        with common.open() as memory:
            held = {record.id for record in memory.records(kind=kind)}
        new = [one for one in found if one["id"] not in held]
    if not dry_run:
        model = common.embedding_model()
        texts = len({one[field] for one in new for field in _TEXTS if field in one})
        with (
            terminal.progress("Embedding", texts) as model.advance,
            common.open(create=True, embeddings=model) as memory,
        ):
            (memory.add_turns if is_chat else memory.add_cases)(new)
    _report(common, kind, len(new), len(found) - len(new), dry_run)


def _import_export(common: Common, file: Path, dry_run: bool) -> None:
    def lines(advance: Callable[[int], None]) -> Iterator[bytes]:
        with file.open("rb") as opened:
            for line in opened:
                advance(len(line))
                yield line

    views, model = _views(common), common.embedding_model()
    location = None if dry_run and not common.exists else common.db
    with files.place(file), terminal.progress("Importing", 2 * file.stat().st_size) as advance:
        jsonl.verify(lines(advance))
        done = jsonl.load(location, lines(advance), views, model, dry_run=dry_run)
    _report(common, "record", done.records, done.skipped, dry_run, ratings=done.ratings)


def _report(common: Common, kind: str, new: int, skipped: int, dry_run: bool, **more: int) -> None:
    added = [counted(new, kind), *(f"{count:,} {name}" for name, count in more.items())]
    line = f"{'Would import' if dry_run else 'Imported'} {' and '.join(added)}."
    if skipped:
        line += f" Skipped {skipped:,} that the memory already has."
    common.report(
        {"kind": kind, "imported": new, "skipped": skipped, **more, "dry_run": dry_run}, line
    )


def export(
    common: Common,
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
) -> None:
    """Write everything as JSON Lines, for import. With no user or tenant named, everyone's."""
    common.require_file()
    views = _views(common)
    if file is None:
        count = jsonl.export(common.db, sys.stdout.buffer, views)
    elif file.suffix.casefold() in (".csv", ".tsv", ".xlsx"):
        raise InvalidValueError("a table cannot hold all of a memory; name a .jsonl file")
    else:
        with replacing(file, _EXPORT) as opened, terminal.waiting("Exporting"):
            count = jsonl.export(common.db, opened, views)
        common.report(
            {"file": str(file), "records": count}, f"Exported {counted(count, 'record')} to {file}."
        )
    if count == 0:
        terminal.note("The export is empty. `memento stats` lists the users.")


def _views(common: Common) -> jsonl.Views:
    return jsonl.Views(common.tenant, common.user, common.shared)
