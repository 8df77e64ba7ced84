"""Case memory around a frozen logistic regression, on the UCI Adult census data.

    python examples/adult_income.py [PATH or URL of adult.data]

The data is by Barry Becker and Ronny Kohavi (1996), under CC BY 4.0.
"""

import argparse
import csv
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from langchain_memento.tabular import MementoClassifier

URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/adult/adult.data"
COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", "income"),
]
NUMBERS = {"age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"}
LOW, HIGH = "<=50K", ">50K"


def read_text(source: str) -> str:
    try:
        if source.startswith(("http://", "https://")):
            with urlopen(source, timeout=60) as response:
                return str(response.read(), "utf-8-sig")
        return Path(source).read_text("utf-8-sig")
    except (OSError, HTTPException, UnicodeError) as error:
        raise SystemExit(f"cannot read {source}: {error}; give the path of adult.data") from error


def cell(column: str, text: str) -> int | str | None:
    text = text.strip()
    if column == "income":
        if (text := text.rstrip(".").upper()) not in (LOW, HIGH):
            raise ValueError(f"income is {text!r}, not {LOW} or {HIGH}")
        return text
    if text in ("", "?"):
        return None
    if column in NUMBERS and not text.isdecimal():
        raise ValueError(f"{column} is {text!r}, not a whole number in plain digits")
    return int(text) if column in NUMBERS else text


def load(source: str) -> tuple[pd.DataFrame, "pd.Series[Any]"]:
    """Rows in the order of `COLUMNS`. A title or a header above them is skipped."""
    text, rows = read_text(source), list[list[int | str | None]]()
    lines = csv.reader(
        text.splitlines(), delimiter=max(",;\t|", key=text.count), skipinitialspace=True
    )
    for fields in lines:
        if not "".join(fields).strip() or not (rows or fields[0].strip().isdecimal()):
            continue
        try:
            if len(fields) < len(COLUMNS) or "".join(fields[len(COLUMNS) :]).strip():
                raise ValueError(f"it has {len(fields)} columns, and Adult has {len(COLUMNS)}")
            rows.append(list(map(cell, COLUMNS, fields)))
        except ValueError as error:
            raise SystemExit(f"{source}, line {lines.line_num}: {error}") from error
    X = pd.DataFrame(rows, columns=COLUMNS)
    y = X.pop("income")
    if min((y == LOW).sum(), (y == HIGH).sum()) < 10:
        raise SystemExit(
            f"{source} needs 10 rows of each income, in the columns {', '.join(COLUMNS)}"
        )
    return X, y


def encoded(*, one_hot: bool) -> Any:
    categories = (
        OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        if one_hot
        else OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
        )
    )
    return make_column_transformer(
        (categories, make_column_selector(dtype_exclude="number")), remainder=SimpleImputer()
    )


def logistic_regression(*, one_hot: bool) -> Any:
    return make_pipeline(
        encoded(one_hot=one_hot), StandardScaler(), LogisticRegression(max_iter=500)
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", nargs="?", default=URL, help="adult.data; downloaded by default")
    parser.add_argument("--plot", type=Path, default=Path("adult-lime.png"), metavar="PATH")
    options = parser.parse_args(arguments)
    X, y = load(options.source)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=42
    )

    model = logistic_regression(one_hot=False).fit(X_train, y_train)
    print(
        f"The frozen model gets {model.score(X_test, y_test):.2%} of {len(X_test):,} unseen rows."
    )

    with MementoClassifier(model) as memory:
        memory.partial_fit(X_train, y_train)
        report = memory.disagreements(X_test, y_test)
        wins = report[report["right"] == "memory"]
        print(
            f"With {memory.n_cases_:,} cases in memory it gets {memory.score(X_test, y_test):.2%}."
        )
        print(f"Memory overruled it on {len(report)} rows, and was right on {len(wins)}.")

        row = wins["confidence"].idxmax() if len(wins) else X_test.index[0]
        explanation = memory.explain(X_test.loc[[row]])
        said = explanation.prediction
        print(f"\nRow {row} earns {y_test[row]}, and the model says {said.model_label}.")
        print(
            f"The answer is {said.label}, from {said.source}, at confidence {said.confidence:.2f}."
        )
        for case in said.cases:
            print(
                f"  A case {case.similarity:.2f} alike: {case.label}, predicted {case.prediction}"
            )
        options.plot.parent.mkdir(parents=True, exist_ok=True)
        explanation.plot(options.plot)
        print(f"LIME's explanations of both are in {options.plot}.")


if __name__ == "__main__":
    main()
