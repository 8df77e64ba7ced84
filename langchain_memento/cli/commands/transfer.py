"""Commands that move data in and out."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from rich.table import Table

from langchain_memento.cli import terminal
from langchain_memento.cli.commands import upkeep
from langchain_memento.cli.files import replacing
from langchain_memento.cli.models import ModelOptions
from langchain_memento.cli.options import Common
from langchain_memento.errors import InvalidValueError
from langchain_memento.integrations.importing import loader
from langchain_memento.integrations.importing.functions import flattened
from langchain_memento.integrations.importing.loader import Imported, Loader, Settings
from langchain_memento.language import brief, counted, telling
from langchain_memento.memento import Memento, Source
from langchain_memento.models.embeddings import DEFAULT_MODEL
from langchain_memento.readers import files, shapes
from langchain_memento.readers.format import Format
from langchain_memento.readers.reading import Reading
from langchain_memento.transfer import jsonl

_ROWS_SHOWN, _ROWS_TOLD = 5, 200
_FIELDS_SHOWN = (
    *("user", "session_id", "at", "speaker", "text"),
    *("input", "phrasings", "output", "reward", "correction", "note", "metadata"),
)
_EMPTY: tuple[object, ...] = (None, {}, [])
_faq = functools.partial(typer.Option, rich_help_panel="An FAQ that you import again")
_EXPORT = f'{{"entry": "{jsonl.FORMAT}"'


def import_(
    common: Common,
    format: Format,
    models: ModelOptions,
    file: Annotated[
        Path, typer.Argument(help="Cases, chats or traces, as CSV, .xlsx, JSON or Markdown.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the file is read, and store nothing.")
    ] = False,
    name: Annotated[str | None, _faq(help="The FAQ's name. By default, the file's.")] = None,
    sync: Annotated[bool, _faq("--sync", help="Remove the rows that left the file.")] = False,
    overwrite: Annotated[bool, _faq("--overwrite", help="Let it overrule corrections.")] = False,
    source: Annotated[
        str, typer.Option(help="Who rated its answers: staff, person or judge.")
    ] = "person",
    review: Annotated[
        bool, typer.Option("--review", help="Send its rows to the review queue.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Go on after a warning.")] = False,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Then have the model write phrasings.")
    ] = False,
) -> None:
    """Add an FAQ, rated answers, traces, chats or an export. A file with a bad row adds nothing."""
    if files.begins(file, _EXPORT):
        if sync or overwrite or review or rehearse or source != "person":
            raise InvalidValueError(
                "an export only adds, and its ratings keep their own source; leave out --sync,"
                " --overwrite, --review, --rehearse and --source"
            )
        _import_export(common, file, dry_run)
        return
    name = file.name if name is None else name
    settings = Settings(name, sync, overwrite, dry_run, cast(Source, source), review)
    by_user = common.user is None and (review or not common.shared)
    llm = upkeep.capable_model(models) if rehearse and not dry_run else None
    with ExitStack() as stack:
        with terminal.progress("Checking", None) as advance:
            reading = stack.enter_context(
                shapes.read(file, format, by_user=by_user, advance=advance)
            )
        if warning := loader.check(reading, settings, common.shared):
            terminal.note(warning)
            if sys.stdin.isatty() and not (yes or dry_run or terminal.confirm("Share them?")):
                raise InvalidValueError("nothing was imported; give --review, or --yes")
        model, is_scratch = common.embedding_model(), dry_run and not common.exists
        if model.model_name == DEFAULT_MODEL and not common.codes:
            _mention_language(common, reading, ask=sys.stdin.isatty() and not (yes or dry_run))
        opened = common.open(create=True, embeddings=model, llm=llm)
        memory = stack.enter_context(Memento(embeddings=model) if is_scratch else opened)
        with terminal.progress("Importing", reading.count) as advance:
            done = Loader(memory, reading, settings, advance).load()
        first = list(islice(flattened(reading), _ROWS_SHOWN)) if dry_run else []
        terminal.note(*done.notes)
        result = terminal.plain(done) | ({"rows": first} if dry_run else {})
        common.report(result, *(_understood(done, first) if dry_run else ()), _outcome(done))
        if llm:  # after the report, since the import stands even if the model fails
            terminal.note(upkeep.rehearsal(memory)[1])


def _mention_language(common: Common, reading: Reading, *, ask: bool) -> None:
    rows = [entry.fields for entry in islice(reading, _ROWS_TOLD)]
    texts = [row.get("input") or row.get("text", "") for row in rows]
    foreign = [text for text in texts if not telling.is_english(text)]
    if 4 * len(foreign) <= len(texts):
        return
    code = min(telling.likeliest(" ".join(map(brief, foreign))), default="CODE")
    flag = f"--languages {code},en"
    fix = f"run `memento reembed {flag}` first" if common.exists else f"give {flag}"
    terminal.note(
        "Warning: this file's text is not English, and the default model reads only English."
        f" For a model that reads it, {fix}, with the codes of your users' languages."
    )
    if ask and not terminal.confirm("Import it with the English model?"):
        raise InvalidValueError(f"nothing was imported; {fix}, or give --yes")


def _understood(done: Imported, rows: Sequence[dict[str, Any]]) -> Iterator[str | Table]:
    yield f"The file holds {done.shape}.\n"
    if done.columns:
        yield terminal.table("Columns", ["Column", "Read as"], done.columns.items())
    names = [name for name in _FIELDS_SHOWN if any(row.get(name) not in _EMPTY for row in rows)]
    cells = [
        ["" if row.get(name) in _EMPTY else brief(str(row[name]), 60) for name in names]
        for row in rows
    ]
    if rows:
        yield terminal.table("The first rows", names, cells)


def _outcome(done: Imported) -> str:
    line = _imported(counted(done.imported, done.kind), done.skipped, done.dry_run)
    for past, planned, count, noun in (
        ("Replaced", "Would replace", done.replaced, "earlier answer"),
        ("Removed", "Would remove", done.removed, "row"),
        ("Rated", "Would rate", done.rated, "earlier case"),
    ):
        if count:
            line += f" {planned if done.dry_run else past} {counted(count, noun)}."
    return line


def _imported(what: str, skipped: int, dry_run: bool) -> str:
    line = f"{'Would import' if dry_run else 'Imported'} {what}."
    return f"{line} Skipped {skipped:,} that the memory already has." if skipped else line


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
        if common.codes and not dry_run:
            Memento(common.db, embeddings=model, languages=common.codes).close()
        done = jsonl.load(location, lines(advance), views, model, dry_run=dry_run)
    counts = {"imported": done.records, "skipped": done.skipped, "ratings": done.ratings}
    what = f"{counted(done.records, 'record')} and {done.ratings:,} ratings"
    common.report(
        {"kind": "record", **counts, "dry_run": dry_run}, _imported(what, done.skipped, dry_run)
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
