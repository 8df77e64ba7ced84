"""Finds a table's header, and gives each row under it by column name."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from langchain_memento.errors import InvalidValueError
from langchain_memento.readers.files import column

Line = tuple[int, list[str]]  # a row's number and its cells
Require = Callable[[list[str]], None]  # raises if these names cannot be the header

_ROWS_ABOVE_THE_HEADER = 50


class Row(dict[str, str]):
    """A row's cells by column name."""


class Header(NamedTuple):
    line: int
    names: list[str]


class HeaderSearch:
    """Looks for the header, which is the first row that `require` does not refuse."""

    def __init__(self, require: Require) -> None:
        self._require = require
        self._refusals: list[tuple[int, int, str]] = []

    def among(self, lines: Iterable[Line]) -> Header | None:
        for line, cells in islice(lines, _ROWS_ABOVE_THE_HEADER):
            names = [column(cell) for cell in cells]
            if not any(names):
                continue
            try:
                self._require(names)
            except InvalidValueError as refusal:
                self._refusals.append((-sum(map(str.isidentifier, names)), line, str(refusal)))
                continue
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise InvalidValueError(
                    f"line {line}: two columns are called {twice[0]}; rename one"
                )
            return Header(line, names)
        return None

    def failure(self) -> InvalidValueError:
        """Says why the row that looks most like a header was refused."""
        return InvalidValueError(min(self._refusals)[-1] if self._refusals else "it has no rows")


def rows(header: Header, lines: Iterable[Line]) -> Iterator[tuple[int, Row]]:
    """Leaves out empty rows, and the header where it is repeated."""
    blank = dict.fromkeys(header.names, "")
    for line, cells in lines:
        repeats_header = len(cells) == len(header.names) and all(
            column(cell) == name for cell, name in zip(cells, header.names, strict=True)
        )
        if any(cell.strip() for cell in cells) and not repeats_header:
            yield line, Row(blank | dict(zip(header.names, cells, strict=False)))
