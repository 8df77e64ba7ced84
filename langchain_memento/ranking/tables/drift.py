"""Finds the subgroups of a table in which the model's error rate has changed, and since when.

A subgroup is the rows that meet some conditions. The evidence for a change is a log-likelihood
ratio. It compares two error rates, one before the change and one after it, with a single rate.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langchain_memento.ranking.tables.columns import Doubles, Integers, Mask

# These thresholds were chosen with `python -m benchmarks.adult --split dev`.
_ENOUGH_EVIDENCE = 13.0
_EVIDENCE_A_CONDITION = 5.0
_EVIDENCE_A_CASE = 0.1  # a slight change, however certain, is not worth losing the earlier cases
_EVIDENCE_A_BIN = 2.0
_FEW = 0.25
_AS_BAD = 0.5
_MUCH_LIKE = 0.5
_FEWEST_CASES = 8
_MOST_CONDITIONS = 3
_COLUMNS_TRIED = 3
_MOST_CHANGES = 8
_STARTS = 24
_PICKED_RUN = 6
_PICKED_DOUBT = 1.3


class Condition(NamedTuple):
    """Keeps the rows whose bin in `column` is `allowed`.

    A free choice of bins finds some evidence by chance. `cost` is subtracted to allow for that.
    """

    column: int
    allowed: Mask
    cost: float = 0.0


Conditions = tuple[Condition, ...]


@dataclass(frozen=True)
class Period:
    """Names the cases of one subgroup that arrived at position `start` or later."""

    conditions: Conditions = ()
    start: int = 0

    def covers(self, bins: Integers) -> Mask:
        covered = np.ones(bins.shape[1], np.bool_)
        for column, allowed, _ in self.conditions:
            covered &= allowed[bins[column]]
        return covered


@dataclass(frozen=True)
class History:
    """Holds cases in their order of arrival.

    `bins` is indexed by column and then by case. `shapes` gives each column's number of ordered
    bins, and of all bins. `wrong` marks the model's mistakes. `batches` gives, for each case, the
    position at which its batch began.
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
    """A possible change. `fewer` counts the subgroup's cases on the smaller side of `start`."""

    conditions: Conditions
    start: int
    evidence: float
    fewer: int


def picked(wrong: Mask, doubts: Doubles) -> Mask:
    """Marks the runs of cases that look like a report of the model's mistakes alone.

    Such a run has only rows that the model was unsure of. Real drift also affects the rows that it
    was sure of.
    """
    runs = np.cumsum(~wrong) * 2 + wrong
    lengths = np.bincount(runs)[runs]
    doubtful = np.bincount(runs, doubts)[runs] >= _PICKED_DOUBT * doubts.mean() * lengths
    return np.asarray((lengths >= _PICKED_RUN) & doubtful)


def periods(history: History) -> list[Period]:
    """Splits the cases into periods, one for each change that was found and one for the rest.

    A row belongs to the first period that covers it. The last period covers every row.
    """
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
    """Returns the likeliest change, or `None` if no change has enough evidence."""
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
        left_out = history.within((*others, condition._replace(allowed=~condition.allowed)))
        if _belongs(left_out, history.within(conditions), best.start, is_rest=not others):
            conditions = others
    return Period(conditions + _witnessed(history.within(conditions), best.start), best.start)


def _narrowed(history: History, conditions: Conditions, starts: Integers) -> _Change:
    """Adds conditions one at a time, for as long as each one raises the evidence."""
    best = _weighed(history, conditions)
    while len(best.conditions) < _MOST_CONDITIONS:
        condition = _likeliest(history.within(best.conditions), starts)[0]
        if (narrower := _weighed(history, (*best.conditions, condition))).evidence <= best.evidence:
            break
        best = narrower
    return best


def _weighed(history: History, conditions: Conditions) -> _Change:
    """Finds the likeliest start of a change in this subgroup, and its evidence after costs."""
    cases = history.within(conditions)
    if not len(cases.wrong):
        return _Change(conditions, 0, 0.0, 0)
    starts, blocks = np.unique(cases.batches, return_inverse=True)
    counts = np.bincount(2 * blocks + cases.wrong, minlength=2 * len(starts)).reshape(-1, 2)
    evidence = _evidence(counts.astype(np.float64))
    best = int(evidence.argmax())
    net = evidence[best] - _EVIDENCE_A_CONDITION * max(len(conditions) - 1, 0)
    net -= sum(condition.cost for condition in conditions)
    fewer = min(counts[:best].sum(), counts[best:].sum())
    return _Change(conditions, int(starts[best]), float(net), int(fewer))


def _belongs(left_out: History, kept: History, start: int, *, is_rest: bool) -> bool:
    """Says whether the rows that a condition leaves out are part of the change after all.

    A condition can raise the evidence merely by leaving out rows that show the change less well.
    Those rows belong if they are few and much like the kept rows. They also belong if they go wrong
    nearly as often, or have changed too.

    The last two tests are skipped when the rows are the whole rest of the table (`is_rest`),
    because a change there may be that of another subgroup.
    """
    recent = left_out.batches >= start
    theirs, ours = left_out.wrong[recent], kept.wrong[kept.batches >= start]
    if 0 < len(theirs) < _FEW * len(ours) and abs(theirs.mean() - ours.mean()) < _MUCH_LIKE:
        return True
    if not is_rest and len(theirs) and theirs.mean() >= _AS_BAD * ours.mean() > _AS_BAD / 2:
        return True
    counts = np.bincount(2 * recent + left_out.wrong, minlength=4).reshape(2, 2)
    evidence = _evidence(counts.astype(np.float64))[1]
    return not is_rest and bool(evidence > 1 + _EVIDENCE_A_CASE / 2 * len(theirs))


def _likeliest(cases: History, starts: Integers) -> list[Condition]:
    """Returns the best condition for each of the columns that show a change most clearly."""
    cells = 2 * np.searchsorted(starts, cases.batches, side="right") + cases.wrong
    width = 2 * (len(starts) + 1)
    best = []
    for column, (bins, (ordered, size)) in enumerate(zip(cases.bins, cases.shapes, strict=True)):
        counts = np.bincount(bins * width + cells, minlength=size * width).reshape(size, width)
        choices, costs = _choices(counts.reshape(size, -1, 2).astype(np.float64), ordered)
        chosen = np.asarray(choices @ counts, np.float64).reshape(len(choices), -1, 2)
        evidence = _evidence(chosen).max(axis=1) - costs
        n = evidence.argmax()
        best.append((evidence[n], Condition(column, choices[n], costs[n])))
    return [condition for _, condition in sorted(best, key=lambda b: -b[0])[:_COLUMNS_TRIED]]


def _choices(counts: Doubles, ordered: int) -> tuple[Mask, Doubles]:
    """Returns the sets of bins that a condition may allow, and the cost of each set.

    A set is one bin, all bins but one, the numbers on one side of an edge, or the bins that
    worsened most.
    """
    size = len(counts)
    single = np.eye(size, dtype=np.bool_)
    below = np.tri(ordered, size, dtype=np.bool_)[1:-2]
    plain = np.vstack([single, ~single, below, ~below & (np.arange(size) < ordered)])
    block = _evidence(counts).sum(axis=0).argmax()
    before, after = counts[:, :block].sum(axis=1), counts[:, block:].sum(axis=1)
    usual = (before[:, 1] + 0.5) / (before.sum(axis=1) + 2)
    rise = (after[:, 1] - usual * after.sum(axis=1)) / (after.sum(axis=1) + 2)
    sizes = np.arange(2, size - 1)
    worst = np.argsort(np.argsort(-rise)) < sizes[:, None]
    costs = _EVIDENCE_A_BIN * np.minimum(sizes, size - sizes)
    return np.vstack([plain, worst]), np.append(np.zeros(len(plain)), costs)


def _evidence(counts: Doubles) -> Doubles:
    """Returns the evidence that the error rate changed at the start of each block of cases.

    `counts[..., block, wrong]` counts a block's right (0) and wrong (1) predictions.
    """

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
    """Returns conditions that limit a change to the part of the subgroup where it was seen.

    There are none unless the cases since `start` all came from one corner of the subgroup.
    """
    recent = cases.batches >= start
    conditions = []
    for column, (bins, (ordered, size)) in enumerate(zip(cases.bins, cases.shapes, strict=True)):
        seen = np.bincount(bins[recent], minlength=size) > 0
        surprise = _ENOUGH_EVIDENCE + seen.sum()
        if len(numbers := np.flatnonzero(seen[:ordered])):
            seen[numbers[0] : numbers[-1]] = True
        if -recent.sum() * np.log(seen[bins[~recent]].mean() + 1e-9) > surprise:
            conditions.append(Condition(column, seen))
    return tuple(conditions)
