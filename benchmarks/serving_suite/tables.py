"""Generated tables, and the plain scikit-learn pipelines that the peers serve."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

SHAPES = {"narrow": (30_000, 6, 8), "wide": (5_000, 180, 20)}
"""Training rows, columns of numbers and columns of categories."""
ESTIMATORS = {"logistic": "logistic", "forest": "random_forest", "boosting": "hist_gradient_boosting"}
LEVELS = 9, 16, 7, 15, 6, 5, 2, 40


def generate(shape: str, rows: int, seed: int = 0) -> pd.DataFrame:
    """The `label` follows, with noise, from some columns and a product of two. Every seed has the same rule."""
    _, numbers, categories = SHAPES[shape]
    random, rule = np.random.default_rng(seed), np.random.default_rng(99)
    x = random.normal(size=(rows, numbers))
    score = x[:, :6] @ rule.normal(size=6) + x[:, 0] * x[:, 1]
    columns: dict[str, Any] = {f"number_{i}": (50 + 15 * x[:, i]).round(2) for i in range(numbers)}
    for i in range(categories):
        count = LEVELS[i % len(LEVELS)]
        shares = 1 / np.arange(1, count + 1)
        codes = random.choice(count, rows, p=shares / shares.sum())
        score += 0.7 * rule.normal(size=count)[codes]
        columns[f"category_{i}"] = np.array([f"level-{code}" for code in range(count)], object)[codes]
    return pd.DataFrame(
        columns | {"label": np.where(score + random.logistic(size=rows) > np.median(score), "yes", "no")}
    )


def plain_pipeline(artifact: Pipeline, training: pd.DataFrame) -> Pipeline:
    """The artifact's own fitted estimator behind the least preprocessing that gives it the same matrix."""
    estimator, numbers = artifact[-1], list(training.select_dtypes("number"))
    categories = [name for name in training if name not in numbers]
    if isinstance(estimator, LogisticRegression):
        prepared = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    else:
        prepared, encoder = "passthrough", OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return make_pipeline(make_column_transformer((prepared, numbers), (encoder, categories)).fit(training), estimator)
