import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris, load_wine, make_classification, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from langchain_memento import MementoError, tabular
from langchain_memento.tabular import MementoClassifier
from tests.tabular.loans import loans, pipeline, reversed_where

X, y = loans(400, seed=2)


class OnlyAnswers:
    classes_ = np.array([0, 1])

    def predict(self, X):
        return (np.asarray(X)[:, 1] < 0.25).astype(int)


def test_the_exported_names_are_pinned():
    assert tabular.__all__ == ["Case", "Explanation", "MementoClassifier", "Prediction"]


def test_memory_learns_what_the_model_cannot(frozen, taught):
    assert taught.score(X, y) > frozen.score(X, y) + 0.03


def test_with_no_cases_the_model_answers(frozen):
    memory = MementoClassifier(frozen)
    assert (memory.predict(X) == frozen.predict(X)).all()
    assert (memory.predict_proba(X) == frozen.predict_proba(X)).all()
    assert memory.predict_with_evidence(X[:1])[0].cases == []


def test_a_prediction_shows_its_source_confidence_and_cases(frozen, taught):
    shown, probabilities = taught.predict_with_evidence(X), taught.predict_proba(X)
    assert [p.label for p in shown] == list(taught.predict(X))
    assert [p.label for p in shown] == list(taught.classes_[probabilities.argmax(axis=1)])
    assert [p.model_label for p in shown] == list(frozen.predict(X))
    assert [p.confidence for p in shown] == pytest.approx(probabilities.max(axis=1))
    assert all((p.source == "memory") == (p.label != p.model_label) for p in shown)
    cases = shown[0].cases
    assert [c.similarity for c in cases] == sorted((c.similarity for c in cases), reverse=True)
    assert [c.right for c in cases] == [c.label == c.prediction for c in cases]
    assert list(cases[0].features) == list(X)


def test_the_report_lists_each_overruled_row_and_who_was_right(frozen, taught):
    rows = X.set_axis(X.index + 1000)
    report = taught.disagreements(rows, y)
    assert list(report.index) == list(rows.index[taught.predict(X) != frozen.predict(X)])
    gain = (report.right == "memory").sum() - (report.right == "model").sum()
    assert gain / len(X) == pytest.approx(taught.score(X, y) - frozen.score(X, y))
    assert list(taught.disagreements(rows)) == ["model", "memory", "confidence", "similarity"]


@pytest.mark.parametrize("gate", ["min_similarity", "min_confidence"])
def test_each_gate_holds_memory_back(taught, gate):
    column = gate.removeprefix("min_")
    usual = taught.disagreements(X)[column]
    strict = copy.deepcopy(taught).set_params(**{gate: usual.median()}).disagreements(X)
    assert list(strict.index) == list(usual.index[usual >= usual.median()])


@pytest.mark.parametrize("others", [0, 300])
@pytest.mark.parametrize(
    "settings", [{}, {"method": "nearest"}, {"method": "nearest", "mistakes_only": True}]
)
def test_one_exact_case_overrules_a_sure_model(frozen, settings, others):
    row = X.iloc[[frozen.predict_proba(X)[:, 0].argmax()]]
    memory = MementoClassifier(frozen, **settings).fit(*loans(others, seed=3))
    (said,) = memory.partial_fit(row, ["repays"]).predict_with_evidence(row)
    assert (said.label, said.source, said.model_label) == ("repays", "memory", "defaults")
    assert said.cases[0].similarity == 1


def test_one_case_reaches_a_like_row_and_not_a_distant_one(frozen):
    row = pd.DataFrame([{"age": 44, "income": 70.0, "job": "nurse", "town": "Porto"}])
    memory = MementoClassifier(frozen).fit(row, ["defaults"])
    asked = pd.concat([row.assign(income=70.5), row.assign(age=75, income=120)])
    assert list(frozen.predict(asked)) == ["repays", "repays"]
    assert list(memory.predict(asked)) == ["defaults", "repays"]


def test_one_odd_label_does_not_outvote_many_for_the_same_row(frozen):
    memory = MementoClassifier(frozen).fit(X.iloc[[0] * 10], y[[0] * 10])
    odd = reversed_where(True, y[:1])
    assert memory.partial_fit(X[:1], odd).predict(X[:1]) == y[:1]
    assert memory.partial_fit(X.iloc[[0] * 3], odd[[0] * 3]).predict(X[:1]) == odd


def test_noisy_repeats_do_not_overrule_a_model_that_is_right():
    random = np.random.default_rng(0)
    rows = random.integers(0, 6, (1600, 3))
    labels = (rows[:, 0] > 2) ^ (random.random(1600) < 0.2)
    model = LogisticRegression().fit(rows[:600], labels[:600])
    memory = MementoClassifier(model).fit(rows[:600], labels[:600])
    assert memory.score(rows[600:], labels[600:]) > model.score(rows[600:], labels[600:]) - 0.01


def test_the_simple_rule_follows_the_nearest_case_by_standardised_cosine():
    rows, labels = make_classification(600, 5, flip_y=0.3, random_state=0)
    rows *= [1, 10, 100, 1000, 0.1]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows[:400], labels[:400])
    scaled = model[0].transform(rows)
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    cosines = scaled[400:] @ scaled[:400].T
    expected = np.where(
        cosines.max(1) >= 0.97, labels[cosines.argmax(1)], model.predict(rows[400:])
    )
    memory = MementoClassifier(model, method="nearest", min_confidence=0)
    assert (memory.fit(rows[:400], labels[:400]).predict(rows[400:]) == expected).all()
    assert 0 < len(memory.set_params(min_confidence=None).disagreements(rows[400:])) < 60


def test_mistakes_only_stores_mistakes(frozen):
    memory = MementoClassifier(frozen, method="nearest", mistakes_only=True).fit(X, y)
    assert memory.n_cases_ == (frozen.predict(X) != y).sum()


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC(), OnlyAnswers()], ids=type)
def test_it_wraps_models_with_or_without_probabilities(model):
    rows, labels = make_moons(600, noise=0.15, random_state=0)
    model = model.fit(rows[:300], labels[:300]) if hasattr(model, "fit") else model
    memory = MementoClassifier(model).fit(rows[:300].tolist(), labels[:300].tolist())
    static = (model.predict(rows[300:]) == labels[300:]).mean()
    assert memory.score(rows[300:], labels[300:]) > static + 0.08
    assert memory.predict_proba(rows).sum(axis=1) == pytest.approx(1)


def test_it_handles_several_classes():
    rows, labels = make_classification(900, 8, n_informative=5, n_classes=4, random_state=0)
    model = LogisticRegression().fit(rows[:600], labels[:600])
    memory = MementoClassifier(model).fit(rows[:600], labels[:600])
    assert memory.score(rows[600:], labels[600:]) > model.score(rows[600:], labels[600:]) + 0.08
    assert "neither" in set(memory.disagreements(rows[600:], labels[600:]).right)


@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("model", [SVC(), RandomForestClassifier(20, random_state=0)], ids=type)
def test_a_few_cases_sorted_by_label_leave_a_good_model_good(load, model):
    rows, labels = load(return_X_y=True)
    model = make_pipeline(StandardScaler(), model).fit(rows[::3], labels[::3])
    memory = MementoClassifier(model).fit(rows[1::3], labels[1::3])
    assert memory.score(rows[2::3], labels[2::3]) >= model.score(rows[2::3], labels[2::3]) - 0.021


def test_a_models_own_threshold_is_not_mistaken_for_an_error():
    rows, labels = make_classification(400, 4, flip_y=0.2, random_state=0)
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1).fit(rows, labels)
    likeliest = model.predict_proba(rows).argmax(axis=1)
    assert (likeliest != model.predict(rows)).sum() > 50
    memory = MementoClassifier(model).fit(rows[:200], labels[:200])
    assert len(memory.disagreements(rows[200:])) < 10


def test_fit_replaces_the_cases_and_never_refits_the_model(frozen):
    before = frozen[-1].coef_.copy()
    memory = MementoClassifier(frozen).partial_fit(X, y).partial_fit(X[:10], y[:10])
    assert memory.n_cases_ == 410
    assert memory.fit(X[:30], reversed_where(True, y[:30])).n_cases_ == 30
    assert (frozen[-1].coef_ == before).all()


def test_it_works_with_scikit_learns_tools(frozen, taught):
    twin = clone(taught)
    assert is_classifier(twin)
    assert twin.get_params() == taught.get_params()
    assert (twin.model, twin.n_cases_, twin.n_features_in_) == (frozen, 0, 4)
    search = GridSearchCV(twin, {"min_confidence": [1.0, 0.55]}, cv=2).fit(*loans(700, seed=1))
    assert search.best_params_ == {"min_confidence": 0.55}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": pipeline()}, "fit it first"),
        ({"model": "forest"}, "must be a classifier"),
        ({"method": "cosine"}, '"kernel" or "nearest"'),
        ({"min_confidence": 20}, "min_confidence must be between"),
        ({"mistakes_only": True}, 'needs method="nearest"'),
        ({"name": ""}, "name is empty"),
    ],
)
def test_a_bad_setting_is_named_at_first_use(frozen, settings, message):
    memory = MementoClassifier(frozen).set_params(**settings)
    with pytest.raises(MementoError, match=message):
        memory.fit(X, y)


def test_a_missing_extra_says_what_to_install():
    script = "import sys; sys.modules['pandas'] = None; import langchain_memento.tabular"
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MissingExtraError" in failed.stderr
    assert "pip install" in failed.stderr
