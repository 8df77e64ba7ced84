"""Turns the rows of a table into bins, and into vectors whose distances suit their labels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

_MOST_CATEGORIES = 256
_ONE_HOT = 48
_FARTHEST = 1e4  # standard deviations; keeps squared distances finite
_SMOOTHING = 20.0
_DIRECTIONS = 3
_EXCESS_WEIGHT = 6.0


@dataclass(frozen=True)
class Table:
    """Each cell is a number, or else NaN with a token that names its category or says "missing".

    `probabilities` and `predicted` are the model's, for each row.
    """

    numbers: Doubles
    tokens: Integers
    probabilities: Doubles
    predicted: Integers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Integers | Mask | slice) -> "Table":
        return Table(*(part[rows] for part in vars(self).values()))

    def __add__(self, other: "Table") -> "Table":
        return Table(
            *map(np.concatenate, zip(*(vars(t).values() for t in (self, other)), strict=True))
        )


class Column:
    """One column's bins: `ordered` ranges of numbers, its commonest tokens, and all others."""

    def __init__(self, numbers: Doubles, tokens: Integers, bins: int) -> None:
        is_number = ~np.isnan(numbers)
        present = numbers[is_number]
        values = np.unique(present)
        if len(values) > 2 * bins:
            # Quantiles of the distinct values too, or a column of mostly zeros would get one bin.
            steps = np.linspace(0, 1, bins // 2 + 1, endpoint=False)
            values = np.union1d(*(np.quantile(v, steps, method="lower") for v in (present, values)))
        self._edges = values[1:]
        self.ordered = max(len(values), 1)
        self.numeric = len(present) > 0
        self._mean = present.mean() if self.numeric else 0.0
        # A case or two show no spread, so it starts at a tenth of the numbers' size.
        guess = (0.1 * self._mean / max(len(present), 1) ** 2) ** 2
        self._spread = np.sqrt((present.var() if self.numeric else 0.0) + guess) or 1.0
        known, counts = np.unique(tokens[~is_number], return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
        self._ranks = np.append(np.argsort(known[commonest]), len(commonest))
        self._known = np.sort(known[commonest])
        self.size = self.ordered + len(commonest) + 1
        self._shares = counts[commonest[:_ONE_HOT]] / len(numbers)

    def bins(self, numbers: Doubles, tokens: Integers) -> Integers:
        place = np.where(np.isin(tokens, self._known), np.searchsorted(self._known, tokens), -1)
        by_number = np.searchsorted(self._edges, numbers, side="right")
        return np.where(np.isnan(numbers), self.ordered + self._ranks[place], by_number)

    def standardised(self, numbers: Doubles, tokens: Integers) -> list[Doubles]:
        """The z-score, 0 where there is no number, and a centred indicator of each category."""
        parts = []
        if self.numeric:
            scores = np.nan_to_num((numbers - self._mean) / self._spread)
            parts.append(scores.clip(-_FARTHEST, _FARTHEST)[:, None])
        if len(self._shares):
            ranks = (self.bins(numbers, tokens) - self.ordered).clip(max=len(self._shares))
            marks = ranks[:, None] == np.arange(len(self._shares) + 1)
            parts.append(marks - np.append(self._shares, 0))
        return parts


class Columns:
    def __init__(self, table: Table, bins: int) -> None:
        self.each = [
            Column(*cells, bins) for cells in zip(table.numbers.T, table.tokens.T, strict=True)
        ]

    def bins(self, table: Table) -> Integers:
        """A row for each column."""
        cells = zip(self.each, table.numbers.T, table.tokens.T, strict=True)
        return np.stack([column.bins(numbers, tokens) for column, numbers, tokens in cells])

    def standardised(self, table: Table) -> NDArray[np.float32]:
        cells = zip(self.each, table.numbers.T, table.tokens.T, strict=True)
        parts = [part for column, *cell in cells for part in column.standardised(*cell)]
        return np.hstack(parts, dtype=np.float32)


class OneHot:
    """Finds runs of columns that one-hot encoding has made of one, and folds each back into one."""

    def __init__(self, numbers: Doubles) -> None:
        self._low = numbers.min(axis=0)
        marks = numbers > self._low
        two_valued = (~marks | (numbers == numbers.max(axis=0))).all(axis=0) & ~np.isnan(self._low)
        runs: list[list[int]] = []
        for column in np.flatnonzero(two_valued).tolist():
            follows = runs and runs[-1][-1] == column - 1
            if follows and not marks[marks[:, column]][:, runs[-1]].any():
                runs[-1].append(column)
            else:
                runs.append([column])
        self._runs = [run for run in runs if marks[:, run].any(axis=0).sum() > 1]

    def folded(self, table: Table) -> Table:
        numbers, tokens = table.numbers.copy(), table.tokens.copy()
        for run in self._runs:
            marks = numbers[:, run] > self._low[run]
            numbers[:, run[0]] = np.nan
            tokens[:, run[0]] = marks.argmax(axis=1) + marks.any(axis=1)
        rest = [column for run in self._runs for column in run[1:]]
        return replace(
            table, numbers=np.delete(numbers, rest, 1), tokens=np.delete(tokens, rest, 1)
        )


class Encoding:
    """Places a bin by the smoothed log-odds of the labels in it, and the model's excess error."""

    def __init__(self, table: Table, labels: Integers) -> None:
        self._one_hot = OneHot(table.numbers)
        table = self._one_hot.folded(table)
        self._columns = Columns(table, bins=int(np.clip(np.sqrt(len(table)) / 2, 2, 64)))
        classes = table.probabilities.shape[1]
        prior = (np.bincount(labels, minlength=classes) + 1) / (len(labels) + classes)
        excess = table.probabilities.max(axis=1) - (table.probabilities.argmax(axis=1) == labels)
        self._places = []
        for column, bins in zip(self._columns.each, self._columns.bins(table), strict=True):
            counts = np.bincount(bins * classes + labels, minlength=column.size * classes)
            counts = counts.reshape(-1, classes)
            sizes = counts.sum(axis=1, keepdims=True)
            odds = np.log((counts + _SMOOTHING * prior) / prior)
            odds = (odds - odds.mean(axis=1, keepdims=True)) * 2 / np.sqrt(classes)
            errors = np.bincount(bins, excess - excess.mean(), column.size)[:, None]
            places = np.hstack([odds, _EXCESS_WEIGHT * errors / (sizes + _SMOOTHING)])
            places *= sizes > 2  # a bin of one would only repeat its own label
            _, _, directions = np.linalg.svd(places * np.sqrt(sizes), full_matrices=False)
            self._places.append(places @ directions[: min(classes, _DIRECTIONS)].T)

    def vectors(self, table: Table, by_label: float, by_value: float) -> NDArray[np.float32]:
        """Both views of each row, weighed, beside the model's probabilities."""
        table = self._one_hot.folded(table)
        bins = zip(self._places, self._columns.bins(table), strict=True)
        parts = [by_label * places[rows] for places, rows in bins]
        values = by_value * self._columns.standardised(table)
        return np.hstack([*parts, values, table.probabilities], dtype=np.float32)
