"""A made-up table whose rule a linear model gets only in part."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def loans(count, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 80, count),
            "income": random.normal(50, 15, count),
            "job": random.choice(["clerk", "nurse", "farmer", "pilot"], count),
            "town": random.choice(["Leeds", "Porto", "京都"], count),
        }
    )
    repays = (X.income + random.normal(0, 2, count) > 50) & ~X.age.between(40, 47)
    X.loc[random.random(count) < 0.03, "income"] = np.nan
    X.loc[random.random(count) < 0.03, "town"] = np.nan
    return X, np.where(repays, "repays", "defaults")


def reversed_where(mask, y):
    return np.where(mask, np.where(y == "repays", "defaults", "repays"), y)


def pipeline():
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["job", "town"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "income"]),
    )
    return make_pipeline(columns, LogisticRegression())
