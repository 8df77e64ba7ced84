"""The options for a user's file, and how the command reads and writes files."""

import functools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

from langchain_memento.cli import terminal
from langchain_memento.errors import InvalidValueError
from langchain_memento.readers import files
from langchain_memento.readers.cases import Format

_option = functools.partial(typer.Option, rich_help_panel="A file of cases")


@dataclass(frozen=True)
class FormatOptions(Format):
    input_column: Annotated[str | None, _option(help="The column of questions.")] = None
    output_column: Annotated[str | None, _option(help="The column of answers.")] = None
    reward_column: Annotated[str | None, _option(help="The column of ratings.")] = None
    correction_column: Annotated[str | None, _option(help="The column of corrections.")] = None
    default_reward: Annotated[
        float, _option(min=0, max=1, help="For a row with none; 0.5 is neither good nor bad.")
    ] = 1.0
    encoding: Annotated[str | None, _option(help="Such as cp1252. By default, detected.")] = None

    def read(self, path: Path) -> list[tuple[int, Any]]:
        return self.values(path, read_text(path, self.encoding))


def read_text(path: Path, encoding: str | None = None) -> str:
    text, notes = files.read_text(path, encoding)
    terminal.notes(notes)
    return text


@contextmanager
def replacing(path: Path, start: str) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all. It may replace only one with the same `start`."""
    if path.exists() and not (
        files.begins(path, start) or (path.is_file() and not path.stat().st_size)
    ):
        raise InvalidValueError(f"{path} already holds something else; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".memento-", dir=path.parent) as folder:
        with Path(folder, path.name).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(folder, path.name).replace(path)
