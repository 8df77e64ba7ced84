"""Finds the subgroups of a table in which the model's error rate has changed, and since when."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langchain_memento.ranking.columns import Doubles, Integers, Mask

# Evidence is a log-likelihood ratio. Chosen with `python -m benchmarks.adult --split dev`.
_ENOUGH_EVIDENCE = 13.0
_EVIDENCE_A_CONDITION = 5.0
_EVIDENCE_A_CASE = 0.1  # a slight change is not worth the earlier cases, however certain it is
_FEWEST_CASES = 8
_MOST_CONDITIONS = 3
_COLUMNS_TRIED = 3
_MOST_CHANGES = 8
_STARTS = 24
_PICKED_RUN = 6
_PICKED_DOUBT = 1.3

Conditions = tuple[tuple[int, Mask], ...]  # a column, and which of its bins belong


@dataclass(frozen=True)
class Period:
    """The cases of a subgroup from position `start` on."""

    conditions: Conditions = ()
    start: int = 0

    def covers(self, bins: Integers) -> Mask:
        covered = np.ones(bins.shape[1], np.bool_)
        for column, allowed in self.conditions:
            covered &= allowed[bins[column]]
        return covered


@dataclass(frozen=True)
class History:
    """Cases in order of arrival. `batches` has the position at which each one's batch began.

    `bins` has a row for each column, and `shapes` its number of ordered bins and of all bins.
    """

    bins: Integers
    shapes: list[tuple[int, int]]
    wrong: Mask
    batches: Integers

    def __getitem__(self, cases: Mask) -> "History":
        return History(self.bins[:, cases], self.shapes, self.wrong[cases], self.batches[cases])

    def within(self, conditions: Conditions) -> "History":
        return self[Period(conditions).covers(self.bins)]


class _Change(NamedTuple):
    """`fewer` counts the subgroup's cases before `start` or since, whichever are fewer."""

    conditions: Conditions
    start: int
    evidence: float
    fewer: int


def picked(wrong: Mask, doubts: Doubles) -> Mask:
    """Runs of mistakes that the model was unsure of: someone is reporting its mistakes alone.

    Real drift also strikes the rows that it was sure of.
    """
    runs = np.cumsum(~wrong) * 2 + wrong
    lengths = np.bincount(runs)[runs]
    doubtful = np.bincount(runs, doubts)[runs] >= _PICKED_DOUBT * doubts.mean() * lengths
    return np.asarray((lengths >= _PICKED_RUN) & doubtful)


def periods(history: History) -> list[Period]:
    """A row belongs to the first that covers it, and the last covers all."""
    found: list[Period] = []
    waiting = [(Period(), history)]
    while waiting:
        period, cases = waiting.pop()
        change = _change(cases) if len(found) + len(waiting) < _MOST_CHANGES else None
        if change is None:
            found.append(period)
            continue
        covered = change.covers(cases.bins)
        inner = Period(period.conditions + change.conditions, change.start)
        waiting += [
            (period, cases[~covered]),
            (inner, cases[covered & (cases.batches >= change.start)]),
        ]
    return found


def _change(history: History) -> Period | None:
    """The likeliest change, narrowed one condition at a time."""
    count = len(history.wrong)
    if count < 2 * _FEWEST_CASES or history.batches[0] == history.batches[-1]:
        return None
    starts = np.unique(history.batches[-np.geomspace(_FEWEST_CASES, count, _STARTS).astype(int)])
    starts = np.union1d(starts, history.batches[history.batches > history.batches[0]][:1])
    tried = [_narrowed(history, (first,), starts) for first in _likeliest(history, starts)]
    best = max([_weighed(history, ()), *tried], key=lambda change: change.evidence)
    if best.evidence < _ENOUGH_EVIDENCE + _EVIDENCE_A_CASE * best.fewer:
        return None
    conditions = best.conditions
    for condition in best.conditions:
        others = tuple(other for other in conditions if other is not condition)
        column, allowed = condition
        if others and _changed_too(history.within((*others, (column, ~allowed))), best.start):
            conditions = others
    return Period(conditions + _witnessed(history.within(conditions), best.start), best.start)


def _narrowed(history: History, conditions: Conditions, starts: Integers) -> _Change:
    best = _weighed(history, conditions)
    while len(best.conditions) < _MOST_CONDITIONS:
        condition = _likeliest(history.within(best.conditions), starts)[0]
        if (narrower := _weighed(history, (*best.conditions, condition))).evidence <= best.evidence:
            break
        best = narrower
    return best


def _weighed(history: History, conditions: Conditions) -> _Change:
    """A change in this subgroup at its likeliest start."""
    cases = history.within(conditions)
    if not len(cases.wrong):
        return _Change(conditions, 0, 0.0, 0)
    starts, blocks = np.unique(cases.batches, return_inverse=True)
    counts = np.bincount(2 * blocks + cases.wrong, minlength=2 * len(starts)).reshape(-1, 2)
    evidence = _evidence(counts.astype(np.float64))
    best = int(evidence.argmax())
    net = evidence[best] - _EVIDENCE_A_CONDITION * max(len(conditions) - 1, 0)
    fewer = min(counts[:best].sum(), counts[best:].sum())
    return _Change(conditions, int(starts[best]), float(net), int(fewer))


def _changed_too(left_out: History, start: int) -> bool:
    """A condition can raise the evidence merely by leaving out rows that show it less clearly."""
    recent = left_out.batches >= start
    counts = np.bincount(2 * recent + left_out.wrong, minlength=4).reshape(2, 2)
    return bool(_evidence(counts.astype(np.float64))[1] > 1 + _EVIDENCE_A_CASE / 2 * recent.sum())


def _likeliest(cases: History, starts: Integers) -> list[tuple[int, Mask]]:
    """Conditions on a few columns: one bin, all but one, or the numbers on one side of an edge."""
    cells = 2 * np.searchsorted(starts, cases.batches, side="right") + cases.wrong
    width = 2 * (len(starts) + 1)
    best = []
    for bins, (ordered, size) in zip(cases.bins, cases.shapes, strict=True):
        counts = np.bincount(bins * width + cells, minlength=size * width).reshape(size, width)
        single = np.eye(size, dtype=np.bool_)
        below = np.tri(ordered, size, dtype=np.bool_)[1:-2]
        above = ~below & (np.arange(size) < ordered)
        choices = np.vstack([single, ~single, below, above])
        evidence = _evidence((choices @ counts.astype(np.float64)).reshape(len(choices), -1, 2))
        best.append((evidence.max(), choices[evidence.max(axis=1).argmax()]))
    columns = sorted(range(len(best)), key=lambda column: -best[column][0])
    return [(column, best[column][1]) for column in columns[:_COLUMNS_TRIED]]


def _evidence(counts: Doubles) -> Doubles:
    """For two error rates against one, from each block on. `counts[..., block, wrong]`."""

    def likelihood(tally: Doubles) -> Doubles:
        right, wrong = tally[..., 0], tally[..., 1]
        rate = (wrong + 0.5) / (right + wrong + 1)
        return np.asarray(wrong * np.log(rate) + right * np.log(1 - rate))

    total = counts.sum(axis=-2, keepdims=True)
    before = counts.cumsum(axis=-2) - counts
    after = total - before
    enough = after[..., 0] + after[..., 1] >= _FEWEST_CASES
    return np.asarray((likelihood(before) + likelihood(after) - likelihood(total)) * enough)


def _witnessed(cases: History, start: int) -> Conditions:
    """If the cases since came from one corner of the subgroup, keep the change to that corner."""
    recent = cases.batches >= start
    conditions = []
    for column, (bins, (ordered, size)) in enumerate(zip(cases.bins, cases.shapes, strict=True)):
        seen = np.bincount(bins[recent], minlength=size) > 0
        surprise = _ENOUGH_EVIDENCE + seen.sum()
        if len(numbers := np.flatnonzero(seen[:ordered])):
            seen[numbers[0] : numbers[-1]] = True
        if -recent.sum() * np.log(seen[bins[~recent]].mean() + 1e-9) > surprise:
            conditions.append((column, seen))
    return tuple(conditions)
