"""All that is printed goes through here, so that stored or generated text stays text.

Results go to standard output. Notes, progress and errors go to standard error.
"""

import codecs
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from datetime import datetime
from functools import partial
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.status import Status
from rich.table import Table
from rich.text import Text

# Escape codes, which a terminal would obey; marks that reorder a line; halves of characters.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# The library's advice, as someone at a shell can follow it.
_IN_A_SHELL = {
    "skip_unreadable=True": "--skip-unreadable",
    "Memento.reembed(location, embeddings)": "`memento reembed --embeddings NAME`",
    "Memento.reembed(location, languages=...)": "`memento reembed --languages CODES`",
    "shared.forget": "`memento forget --shared`",
    "pass answer=": "give --answer",
    "pass question=": "give --question",
    "with after=": "with --after",
}
_keys: set[str] = set()


def safe(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def say(*lines: str | Table, end: str = "\n") -> None:
    for line in lines:
        if isinstance(line, Table):
            Console().print(line)
        else:
            print(safe(line), end=end, flush=True)


def note(*lines: str, end: str = "\n") -> None:
    for line in lines:
        print(safe(line), end=end, file=sys.stderr, flush=True)


def hide(key: str) -> None:
    """Keep a key out of error messages: a provider's refusal may quote it."""
    _keys.add(key)


def without_keys(text: str) -> str:
    for key in _keys:
        text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "***", text)
    return text


def complain(error: Exception | str) -> None:
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    message = without_keys(str(error))
    for python, command in _IN_A_SHELL.items():
        message = message.replace(python, command)
    note(f"error: {message}")


def confirm(question: str) -> bool:
    note(f"{question} [y/N] ", end="")
    return sys.stdin.readline().strip().casefold() in ("y", "yes")


def as_json(result: object) -> str:
    """Returns one line of JSON, with control characters escaped.

    Other scripts stay readable, unless standard output has an encoding other than UTF-8.
    """
    in_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    line = json.dumps(result, ensure_ascii=not in_utf8, default=_encoded)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def _encoded(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else plain(value)


def plain(result: Any) -> dict[str, Any]:
    """A dataclass's public fields."""
    names = (field.name for field in fields(result) if not field.name.startswith("_"))
    return {name: getattr(result, name) for name in names}


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    made = Table(
        title=Text(safe(title), "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for name in header:
        made.add_column(name, overflow="fold")
    for row in rows:
        made.add_row(*(Text(safe(str(cell))) for cell in row))
    return made


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields what advances a bar. It shows only on a terminal, and goes when it is done."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))


def waiting(text: str) -> Status:
    return Console(stderr=True).status(Text(safe(text)))
