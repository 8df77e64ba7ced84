"""Reads the rows of an Excel workbook, with each cell as the text that Excel shows."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

import openpyxl
import regex
from openpyxl.utils.escape import unescape

from langchain_memento.errors import InvalidValueError
from langchain_memento.readers import tables
from langchain_memento.readers.files import column

MAX_UNPACKED_BYTES = 500_000_000
_MAX_ROWS = 2**20  # Excel's own limit
_DIGITS = re.compile(r"[#0][#0,]*(?:\.(0*)#*)?")
_CURRENCY = regex.compile(r"\[\$([^\]-]*)[^\]]*\]|(\p{Sc})")


class Workbook:
    """The rows under the header of the named sheets, or of the one sheet that has a header."""

    def __init__(self, file: IO[bytes], named: Sequence[str], require: tables.Require) -> None:
        with _opening():
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size > MAX_UNPACKED_BYTES:
                raise InvalidValueError(
                    f"it unpacks to {size:,} bytes, over the limit of {MAX_UNPACKED_BYTES:,};"
                    " save its sheet as CSV"
                )
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        self._tables = []
        search = tables.HeaderSearch(require)
        for sheet in _chosen(book.worksheets, named):
            sheet.reset_dimensions()  # some programs state a wrong size
            if header := search.among(_lines(sheet)):
                self._tables.append((sheet, header))
            elif named:
                raise InvalidValueError(f"sheet {sheet.title}: {search.failure()}")
        if not self._tables:
            raise search.failure()
        if len(self._tables) > 1 and not named:
            titles = ", ".join(sheet.title for sheet, _ in self._tables)
            raise InvalidValueError(
                f"several sheets could be imported ({titles}); give --sheet for each that you want"
            )

    def __iter__(self) -> Iterator[tuple[str, dict[str, str]]]:
        for sheet, header in self._tables:
            for line, row in tables.rows(header, islice(_lines(sheet), header.line, None)):
                yield f"sheet {sheet.title}, row {line}", row


@contextmanager
def _opening() -> Iterator[None]:
    """A damaged workbook makes the library raise errors of many kinds."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
            yield
    except InvalidValueError:
        raise
    except Exception as error:
        raise InvalidValueError(
            f"it cannot be read as a workbook ({error}); save its sheet as CSV"
        ) from error


def _chosen(sheets: Sequence[Any], named: Sequence[str]) -> list[Any]:
    if not named:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    wanted = set(map(column, named))
    if missing := wanted - {column(sheet.title) for sheet in sheets}:
        titles = ", ".join(sheet.title for sheet in sheets)
        raise InvalidValueError(f"there is no sheet {min(missing)} among {titles}")
    return [sheet for sheet in sheets if column(sheet.title) in wanted]


def _lines(sheet: Any) -> Iterator[tables.Line]:
    rows = sheet.iter_rows()
    for line in range(1, _MAX_ROWS + 2):
        with _opening():
            cells = next(rows, None)
            if cells is None:
                return
            texts = [_text(cell) for cell in cells]
        yield line, texts
    raise InvalidValueError(f"sheet {sheet.title} is over the limit of {_MAX_ROWS:,} rows")


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, time) and not value.second:
        return value.isoformat("minutes")
    return unescape(str(value))


def _number(value: float, pattern: str) -> str:
    """Excel stores "$8.50", "15%" and "00501" as bare numbers. The pattern holds the rest."""
    pattern = pattern.split(";")[0]
    if "%" in pattern:
        return f"{value * 100:.13g}%"
    if re.fullmatch("00+", pattern) and value == int(value):
        return str(int(value)).zfill(len(pattern))
    currency = _CURRENCY.search(pattern)
    digits = _DIGITS.search(_CURRENCY.sub(lambda found: " " * len(found[0]), pattern))
    if not (currency and digits):
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    symbol, amount = currency[1] or currency[2] or "", f"{value:,.{len(digits[1] or '')}f}"
    return f"{symbol}{amount}" if currency.start() < digits.start() else f"{amount} {symbol}"
