"""Reads cases from the rows of a user's file."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from langchain_memento.errors import InvalidValueError
from langchain_memento.language import brief, counted
from langchain_memento.readers import files, rewards
from langchain_memento.writing import drafts

# The second names are those of the Memento paper's case bank.
_KNOWN = {
    "input": ("input", "case", "question"),
    "output": ("output", "plan", "answer"),
    "reward": ("reward", "case_label"),
    "correction": ("correction",),
}


class Reading(NamedTuple):
    """What a file holds, and notes for the user on how it was read."""

    rows: list[dict[str, Any]]
    notes: list[str]


@dataclass(frozen=True)
class Format:
    """How to read a file of cases. A column that is not named is found by its header."""

    input_column: str | None = None
    output_column: str | None = None
    reward_column: str | None = None
    correction_column: str | None = None
    default_reward: float = 1.0

    def columns(self, present: Collection[str]) -> dict[str, str]:
        """Which of the `present` columns holds each field."""
        flags = {field: getattr(self, f"{field}_column") for field in _KNOWN}
        named = {field: files.column(name) for field, name in flags.items() if name is not None}
        found = {
            field: name
            for field, names in _KNOWN.items()
            for name in reversed(names)
            if name in present and name not in named.values() and field not in named
        }
        return found | {field: name for field, name in named.items() if name in present}

    def missing(self, present: Collection[str]) -> list[str]:
        return [
            field
            for field in _KNOWN
            if field not in self.columns(present)
            and (field in ("input", "output") or getattr(self, f"{field}_column") is not None)
        ]

    def values(self, path: Path, text: str) -> list[tuple[int, Any]]:
        """The file's rows or JSON values, each with its line."""
        suffix = path.suffix.casefold()
        is_json = suffix in (".json", ".jsonl", ".ndjson") or (
            suffix not in (".csv", ".tsv") and text.lstrip().startswith(("{", "["))
        )
        with files.place(path):
            if is_json:
                values = list(files.json_values(text))
            else:
                values = files.table_rows(text, self.require)
            if not values:
                raise InvalidValueError("it has no rows")
        return values

    def require(self, present: Collection[str]) -> None:
        if missing := self.missing(present):
            raise InvalidValueError(
                f"there is no {' or '.join(missing)} column among"
                f" {brief(', '.join(filter(None, present))) or 'its columns'};"
                f" name it with {' and '.join(f'--{field}-column' for field in missing)}"
            )


def read(values: Iterable[tuple[int, Any]], format: Format) -> Reading:
    """`add_cases`'s dicts. An id follows from the content, so a second import adds nothing."""
    rows = [(line, _by_column(line, value)) for line, value in values]
    present = list({name: None for _, row in rows for name in row})
    format.require(present)
    columns, cases, unrated = format.columns(present), [], 0
    repeats: Counter[str] = Counter()
    for line, row in rows:
        given = {field: row[name] for field, name in columns.items() if row.get(name) is not None}
        unrated += given.keys().isdisjoint(("reward", "correction"))
        with files.place(f"line {line}"):
            case = _case(given, columns, format.default_reward)
        content = digest(case)
        repeats[content] += 1  # a repeated row is another vote for its answer
        cases.append(case | {"id": digest([content, repeats[content]])})
    notes = []
    if unused := [name for name in present if name and name not in columns.values()]:
        notes.append(f"Not read: the columns {brief(', '.join(unused))}.")
    if unrated:
        notes.append(
            f"No reward in {counted(unrated, 'row')}, so it is {format.default_reward:g} there;"
            " see --reward-column and --default-reward."
        )
    return Reading(cases, notes)


def _by_column(line: int, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidValueError(
            f'line {line}: a case is an object, such as {{"input": "…", "output": "…"}}'
        )
    return {
        files.column(name): (cell.strip() or None) if isinstance(cell, str) else cell
        for name, cell in value.items()
    }


def _case(given: dict[str, Any], columns: dict[str, str], default: float) -> dict[str, Any]:
    for field in ("input", "output"):
        if field not in given:
            raise InvalidValueError(f"its {columns[field]} is empty; fill it in, or remove the row")
    reward = given.pop("reward", 0.0 if "correction" in given else default)
    case: dict[str, Any] = {
        field: cell.replace("\r\n", "\n")
        if isinstance(cell, str)
        else json.dumps(cell, ensure_ascii=False)
        for field, cell in given.items()
    }
    case["reward"] = rewards.parse(reward)
    drafts.case(case)
    return case


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]
