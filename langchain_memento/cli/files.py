"""A user's file as text, as JSON values or as a table's rows, each with its line."""

import csv
import io
import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from langchain_memento.cli import terminal
from langchain_memento.errors import InvalidValueError

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 50
_SPACE = re.compile(r"\s*")


@contextmanager
def place(where: object) -> Iterator[None]:
    """Says where in a file the fault lies."""
    try:
        yield
    except InvalidValueError as error:
        raise InvalidValueError(f"{where}: {error}") from error


def read_text(path: Path, encoding: str | None = None) -> str:
    if path.suffix.casefold() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InvalidValueError(f"{path} is a workbook; save its sheet as CSV")
    found = from_bytes(
        path.read_bytes(), cp_isolation=[encoding] if encoding else None, preemptive_behaviour=False
    ).best()
    if found is None:
        raise InvalidValueError(f"{path} is not {encoding or 'readable'} text; save it as UTF-8")
    if not encoding and not found.encoding.startswith(("ascii", "utf")):
        terminal.note(f"Reading {path} as {found.encoding}; if that is wrong, give --encoding.")
    return str(found)


def json_values(text: str) -> Iterator[tuple[int, Any]]:
    """The values of JSON Lines, or the items of one array, or one value."""
    decoder, line, counted = json.JSONDecoder(), 1, 0

    def skip(at: int) -> int:
        return found.end() if (found := _SPACE.match(text, at)) else at

    at = skip(0)
    try:
        while at < len(text):
            value, end = decoder.raw_decode(text, at)
            starts = [(at, value)]
            if isinstance(value, list) and line == 1 and counted == 0 and skip(end) == len(text):
                starts = []
                for item in value:
                    starts.append((at := skip(at + 1), item))
                    at = skip(decoder.raw_decode(text, at)[1])
            for start, item in starts:
                line, counted = line + text.count("\n", counted, start), start + 1
                yield line, item
            at = skip(end)
    except (ValueError, RecursionError) as error:
        begins = line + text.count("\n", counted, at)
        raise InvalidValueError(f"line {begins}: this is not valid JSON: {error}") from error


def column(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return "_".join(re.findall(r"[^\s_-]+", unicodedata.normalize("NFKC", name).casefold()))


def table_rows(
    text: str, is_header: Callable[[list[str]], bool]
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, which may lie below a title and decides the separator."""
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    first: list[str] = []
    for separator in _SEPARATORS:
        top = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for cells in islice(top, _ROWS_ABOVE_THE_HEADER):
            if is_header([column(cell) for cell in cells]):
                return _rows(text, separator, top.line_num, [column(cell) for cell in cells])
            first = cells if top.line_num == 1 and len(cells) > len(first) else first
    return iter([(1, dict.fromkeys(map(column, first), "?"))] if any(first) else [])


def _rows(
    text: str, separator: str, above: int, header: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InvalidValueError(f"line {above}: two columns are called {twice[0]}; rename one")
    lines = islice(io.StringIO(text, newline=""), above, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InvalidValueError(
                    f"line {line}: it has {len(cells)} cells, but the header has {len(header)};"
                    f" put quotes around a text that holds {separator!r}"
                )
            if any(cell.strip() for cell in cells) and [column(c) for c in cells] != header:
                yield line, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InvalidValueError(
            f'line {line}: a quote is misplaced or never closed ({error}); write "" for one in text'
        ) from error
