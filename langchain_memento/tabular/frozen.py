"""Asks the wrapped model for its answers, in the form that it was fitted on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from langchain_memento.errors import InvalidTypeError, InvalidValueError
from langchain_memento.ranking.tables.columns import Doubles, Integers
from langchain_memento.tabular import cells

_SURE = 0.8  # the lead of the answer of a model that gives no scores


class FrozenModel:
    def __init__(self, model: Any) -> None:
        if not callable(getattr(model, "predict", None)):
            raise InvalidTypeError(f"model must be a classifier, got {type(model).__name__}")
        if not hasattr(model, "classes_"):
            raise InvalidValueError(
                f"model must be a fitted classifier, but this {type(model).__name__} has no"
                " classes_; fit it first, since memory never does"
            )
        if len(model.classes_) < 2 or np.ndim(model.classes_[0]):
            raise InvalidValueError("model must choose one of two classes or more for each row")
        self.model, self.classes = model, np.asarray(model.classes_)
        self.labels = cells.column_cells(pd.Series(self.classes))
        self._numbers = {label: number for number, label in enumerate(self.labels)}
        names = getattr(model, "feature_names_in_", None)
        self.columns = None if names is None else [str(name) for name in names]

    def numbered(self, labels: list[cells.Cell], what: str) -> Integers:
        if strange := [label for label in dict.fromkeys(labels) if label not in self._numbers]:
            raise InvalidValueError(
                f"{what} has the label {cells.listed(strange)}, but the model's classes are"
                f" {cells.listed(self.labels)}"
            )
        return np.array([self._numbers[label] for label in labels], np.int64)

    def truth(self, y: Any, count: int) -> Integers:
        values = np.asarray(y, dtype=object)
        if values.shape not in ((count,), (count, 1)):
            raise InvalidValueError(
                f"y must have a label for each of X's {count:,} rows, got the shape {values.shape}"
            )
        return self.numbered(cells.column_cells(pd.Series(values.ravel())), "y")

    def answers(self, frame: pd.DataFrame, given: Any) -> tuple[Doubles, Integers]:
        """Probabilities and predicted classes for `frame`, which was read from `given`."""
        if not len(frame):
            return np.empty((0, len(self.classes))), np.empty(0, np.int64)
        X = frame if self.columns or isinstance(given, pd.DataFrame) else given
        answers = cells.column_cells(pd.Series(np.ravel(self.model.predict(X))))
        predicted = self.numbered(answers, "the model's prediction")
        probabilities = self._probabilities(X, predicted)
        if not np.isfinite(probabilities).all():
            raise InvalidValueError("the model's probabilities for X are not all numbers")
        return probabilities, predicted

    def _probabilities(self, X: Any, predicted: Integers) -> Doubles:
        count = len(self.classes)
        if hasattr(self.model, "predict_proba"):
            return np.asarray(self.model.predict_proba(X), np.float64)
        by_pairs = getattr(self.model, "decision_function_shape", None) == "ovo"
        if hasattr(self.model, "decision_function") and not by_pairs:
            scores = np.asarray(self.model.decision_function(X), np.float64)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            if scores.shape[1] == count:
                return np.asarray(softmax(scores, axis=1))
        return np.asarray(_SURE * (predicted[:, None] == np.arange(count)) + (1 - _SURE) / count)
