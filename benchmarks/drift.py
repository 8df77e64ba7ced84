"""A stream of Adult rows in which one subgroup's outcome is reversed from halfway on.

Each batch is predicted, and only then stored with its labels.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import adult
from benchmarks.harness import percent
from examples.adult_income import HIGH, LOW, logistic_regression
from langchain_memento.tabular import MementoClassifier

SUBGROUPS = (
    "occupation == 'Prof-specialty'",
    "sex == 'Female'",
    "age > 50",
    "sex == 'Female' and education == 'Bachelors'",
)
_WINDOW = 500


def stream(memory: MementoClassifier, X: pd.DataFrame, y: Any, batch: int) -> Any:
    predicted = []
    for start in range(0, len(X), batch):
        rows = slice(start, start + batch)
        predicted.append(memory.predict(X.iloc[rows]))
        memory.partial_fit(X.iloc[rows], y[rows])
    return np.concatenate(predicted)


def drifting(
    memory: MementoClassifier, data: adult.Split, subgroup: str, batch: int
) -> dict[str, Any]:
    """Figures are over the whole second half, so the time taken to notice counts against memory."""
    X, before = data.asked, data.asked_labels
    late = np.arange(len(X)) >= len(X) // 2
    changed = late & X.index.isin(X.query(subgroup).index)
    y = np.where(changed, np.where(before == HIGH, LOW, HIGH), before)
    static = memory.model.predict(X)
    undisturbed, frozen, ours = static == before, static == y, stream(memory, X, y, batch) == y

    def recovered(rows: Any) -> float:
        lost = undisturbed[rows].sum() - frozen[rows].sum()
        return round(float(100 * (ours[rows].sum() - frozen[rows].sum()) / lost), 1)

    ends = range(_WINDOW, len(X) + 1, 50)
    return {
        "changed rows": int(changed.sum()),
        "without drift": percent(undisturbed[late]),
        "static": percent(frozen[late]),
        "memento": percent(ours[late]),
        "recovered": recovered(late),
        "recovered in the subgroup": recovered(changed),
        "curve": [
            (n, percent(frozen[n - _WINDOW : n]), percent(ours[n - _WINDOW : n])) for n in ends
        ],
    }


def plot(path: Path, results: dict[str, dict[str, Any]], halfway: int) -> None:
    figure = Figure(figsize=(8, 1.3 * len(results)), layout="constrained")
    grid = figure.subplots(len(results) // 2, 2, sharex=True, sharey=True)
    for axes, (subgroup, row) in zip(grid.flat, results.items(), strict=True):
        ends, frozen, ours = zip(*row["curve"], strict=True)
        axes.plot(ends, ours, color="#0b6fb8", label="with memory")
        axes.plot(ends, frozen, color="#d9822b", label="static model")
        axes.axvline(halfway, color="#7a7a7a", linestyle=":")
        axes.set_title(subgroup, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].legend(frameon=False)
    figure.supxlabel("rows predicted", fontsize=10)
    figure.supylabel(f"right, % of the last {_WINDOW}", fontsize=10)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = adult.parser(__doc__)
    parser.add_argument("--batch", type=int, default=50, help="rows predicted before labels come")
    parser.add_argument("--empty", action="store_true", help="start without the training rows")
    options = parser.parse_args()
    data, results = adult.split(options.data, options.split), {}
    model = logistic_regression(one_hot=False).fit(data.stored, data.stored_labels)
    for subgroup in SUBGROUPS:
        with MementoClassifier(model) as memory:
            if not options.empty:
                memory.fit(data.stored, data.stored_labels)
            results[subgroup] = row = drifting(memory, data, subgroup, options.batch)
        print(subgroup, {key: value for key, value in row.items() if key != "curve"}, flush=True)
    name = "drift-empty" if options.empty else "drift"
    adult.save(options, name, results)
    plot(options.output / f"{name}-{options.split}.png", results, len(data.asked) // 2)


if __name__ == "__main__":
    main()
