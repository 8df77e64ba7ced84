"""A user's file as text, as JSON values or as a table's rows, each with its line."""

import csv
import io
import json
import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from langchain_memento.errors import InvalidValueError

# Among all that the library knows, it takes a short Western file for a rare Mac or DOS one.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 50
_VISIBLE = re.compile(r"\S")


@contextmanager
def place(where: object) -> Iterator[None]:
    """Says where in a file the fault lies."""
    try:
        yield
    except InvalidValueError as error:
        raise InvalidValueError(f"{where}: {error}") from error


def read_text(path: Path, encoding: str | None = None) -> tuple[str, list[str]]:
    """Returns the file's text, and notes for the user on how it was read."""
    if path.suffix.casefold() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InvalidValueError(f"{path} is a workbook; save its sheet as CSV")
    data = path.read_bytes()
    found = (
        encoding
        or (chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"])
    )
    try:
        text = data.decode(found or "utf-8").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InvalidValueError(
            f"{path} cannot be read as {found or 'text'}; save it as UTF-8, or give --encoding"
        ) from error
    if not (encoding or text.isascii() or str(found).lower().startswith("utf")):
        return text, [f"Reading {path} as {found}; if that is wrong, give --encoding."]
    return text, []


def begins(path: Path, start: str) -> bool:
    if not path.is_file():
        return False  # a pipe can be read only once
    with path.open("rb") as file:
        return start.encode() in file.read(len(start) + len(BOM_UTF8))


def json_values(text: str) -> Iterator[tuple[int, Any]]:
    """The values of JSON Lines or, where the text is one array, its items."""
    decoder, line, start = json.JSONDecoder(), 1, 0

    def move_to(at: int) -> bool:
        """To the next value. Returns whether there is one."""
        nonlocal line, start
        found = _VISIBLE.search(text, at)
        if found:
            line, start = line + text.count("\n", start, found.start()), found.start()
        return found is not None

    end = 0
    try:
        while move_to(end):
            is_first = end == 0
            value, end = decoder.raw_decode(text, start)
            if not (is_first and isinstance(value, list)) or _VISIBLE.search(text, end):
                yield line, value
                continue
            for item in value:
                move_to(start + 1)  # past the bracket or the comma
                yield line, item
                move_to(decoder.raw_decode(text, start)[1])
    except (ValueError, RecursionError) as error:
        raise InvalidValueError(f"the JSON that starts on line {line} is bad: {error}") from error


def column(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return "_".join(re.findall(r"[^\s_-]+", unicodedata.normalize("NFKC", name).casefold()))


def table_rows(text: str, require: Callable[[list[str]], None]) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, which is the first row that `require` does not refuse.

    It may lie below a title, and it tells which separator the file uses.
    """
    csv.field_size_limit(2**31 - 1)  # the memory's own limit gives the clearer refusal
    refusals = []
    for separator in _SEPARATORS:
        top = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for cells in islice(top, _ROWS_ABOVE_THE_HEADER):
            header = [column(cell) for cell in cells]
            try:
                require(header)
            except InvalidValueError as refusal:
                # Of the rows that could have been meant as the header, the likeliest is reported.
                names = sum(map(str.isidentifier, header))
                if any(header):
                    refusals.append((-names, top.line_num, str(refusal)))
            else:
                return list(_rows(text, separator, top.line_num, header))
    if refusals:
        raise InvalidValueError(min(refusals)[-1])
    return []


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
