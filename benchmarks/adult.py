"""Case memory around frozen classifiers of UCI Adult. No row is stored before it is predicted."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from scipy.stats import binomtest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from benchmarks.harness import percent
from examples.adult_income import encoded, load, logistic_regression
from langchain_memento.tabular import MementoClassifier

MODELS: dict[str, Callable[[], Any]] = {
    "label-encoded": lambda: logistic_regression(one_hot=False),
    "one-hot": lambda: logistic_regression(one_hot=True),
    "boosting": lambda: make_pipeline(
        encoded(one_hot=False), HistGradientBoostingClassifier(random_state=0)
    ),
}


class Split(NamedTuple):
    stored: pd.DataFrame
    asked: pd.DataFrame
    stored_labels: Any
    asked_labels: Any


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, default=Path("../shared/data"), metavar="DIR")
    options.add_argument("--output", type=Path, default=Path("results"), metavar="DIR")
    options.add_argument("--split", choices=["test", "dev"], default="test")
    return options


def split(folder: Path, name: str) -> Split:
    """The split "dev" asks a quarter of the training rows, and never sees a test row."""
    X, y = load(str(folder / "adult" / "adult.data"))
    whole = Split(*train_test_split(X, y.to_numpy(), test_size=0.2, stratify=y, random_state=42))
    if name == "test":
        return whole
    X, labels = whole.stored, whole.stored_labels
    return Split(*train_test_split(X, labels, test_size=0.25, stratify=labels, random_state=0))


def compared(ours: Any, static: Any) -> dict[str, float]:
    """From whether each was right on each row. `p` is from McNemar's exact test."""
    won, lost = int((ours & ~static).sum()), int((static & ~ours).sum())
    p = binomtest(won, won + lost).pvalue if won + lost else 1.0
    return {"accuracy": percent(ours), "won": won, "lost": lost, "p": float(f"{p:.2g}")}


def around(model: Any, data: Split) -> dict[str, dict[str, float]]:
    static = model.predict(data.asked) == data.asked_labels
    rows = {"static": {"accuracy": percent(static)}}
    with MementoClassifier(model).fit(data.stored, data.stored_labels) as memory:
        rows["memento"] = compared(memory.predict(data.asked) == data.asked_labels, static)
        for name, least in (("simple rule", None), ("cosine gate alone", 0)):
            memory.set_params(method="nearest", min_confidence=least)
            predicted = memory.predict(data.asked)
            rows[name] = compared(predicted == data.asked_labels, static)
    with MementoClassifier(model, method="nearest", mistakes_only=True) as memory:
        predicted = memory.fit(data.stored, data.stored_labels).predict(data.asked)
        rows["simple rule, mistakes only"] = compared(predicted == data.asked_labels, static)
    return rows


def save(options: argparse.Namespace, name: str, results: object) -> None:
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / f"{name}-{options.split}.json").write_text(json.dumps(results, indent=1))


def main() -> None:
    options = parser(__doc__).parse_args()
    data, results = split(options.data, options.split), {}
    for name, make in MODELS.items():
        results[name] = around(make().fit(data.stored, data.stored_labels), data)
        for row, figures in results[name].items():
            print(f"{name}, {row}: {figures}", flush=True)
    save(options, "adult", results)


if __name__ == "__main__":
    main()
