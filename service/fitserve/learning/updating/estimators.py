"""Fitted library estimators learning from more rows, in place."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.utils import gen_batches
from sklearn.utils.class_weight import compute_sample_weight

FEWEST_TREES = 10
FEWEST_ROWS_FOR_THREADS = 50_000
MOST_PASSES, ROWS_WORTH_A_PASS = 10, 20_000


@dataclass(frozen=True)
class Lesson:
    matrix: Any
    y: Any
    weights: np.ndarray | None
    seed: int
    rate: float | None = None
    passes: int | None = None
    """By default a few rows are gone through several times, and many rows once."""
    threads: int = 1


@contextmanager
def for_now(model: Any, **params: Any) -> Iterator[None]:
    """Other parameters for one lesson; the next starts from the spec's again."""
    before = model.get_params()
    model.set_params(**params)
    yield
    model.set_params(**{name: before[name] for name in params})


def descend(model: Any, lesson: Lesson, weights: np.ndarray | None, **params: Any) -> None:
    passes = lesson.passes or min(MOST_PASSES, math.ceil(ROWS_WORTH_A_PASS / len(lesson.y)))
    # A generator in place of a seed, so that each pass is shuffled afresh.
    with for_now(model, early_stopping=False, random_state=np.random.RandomState(lesson.seed), **params):
        for _ in range(passes):
            model.partial_fit(lesson.matrix, lesson.y, sample_weight=weights)


def sgd(model: Any, lesson: Lesson) -> None:
    params: dict[str, Any] = {"learning_rate": "constant", "eta0": lesson.rate} if lesson.rate else {}
    weights = None if lesson.weights is None else lesson.weights / (lesson.weights.mean() or 1)
    if getattr(model, "class_weight", None) == "balanced":
        params["class_weight"] = None
        weights = compute_sample_weight("balanced", lesson.y) * (1 if weights is None else weights)
    descend(model, lesson, weights, **params)
    vars(model).pop("loss_curve_", None)


def mlp(model: Any, lesson: Lesson) -> None:
    # The optimiser holds the rate that the last fit ended on, and a fit that stopped early leaves no best loss.
    vars(model).pop("_optimizer", None)
    model.best_loss_ = np.inf
    descend(model, lesson, lesson.weights, learning_rate_init=lesson.rate or model.learning_rate_init)


def naive_bayes(model: Any, lesson: Lesson) -> None:
    model.partial_fit(lesson.matrix, lesson.y, sample_weight=lesson.weights)


def lightgbm(model: Any, lesson: Lesson) -> None:
    """More trees, in proportion to the new rows' share of all rows."""
    matrix, y, booster = lesson.matrix, lesson.y, model.booster_
    weights = np.ones(len(y)) if lesson.weights is None else lesson.weights
    root = booster.dump_model(1)["tree_info"][0]["tree_structure"]
    share = len(y) / (len(y) + root.get("internal_count", root.get("leaf_count", 0)))
    trees = max(round(share * model.n_estimators), min(FEWEST_TREES, model.n_estimators))
    if hasattr(model, "classes_") and len(absent := np.setdiff1d(model.classes_, y)):
        # LightGBM numbers the classes that it is given, so an absent one gets a row that weighs nothing.
        matrix = matrix[np.append(np.arange(len(y)), np.zeros(len(absent), int))]
        y, weights = np.append(y, absent), np.append(weights, np.zeros(len(absent)))
    categorical = booster.params.get("categorical_column") or "auto"
    threads = lesson.threads if len(y) >= FEWEST_ROWS_FOR_THREADS else 1
    with for_now(model, n_jobs=threads, n_estimators=trees, learning_rate=lesson.rate or model.learning_rate):
        model.fit(matrix, y, sample_weight=weights, init_model=booster, categorical_feature=categorical)


def incremental_pca(model: Any, lesson: Lesson) -> None:
    for rows in gen_batches(lesson.matrix.shape[0], max(1000, 5 * lesson.matrix.shape[1])):
        part = lesson.matrix[rows]
        model.partial_fit(part if isinstance(part, np.ndarray) else part.toarray())


LEARNERS: dict[str, Callable[[Any, Lesson], None]] = {
    learner.__name__: learner for learner in (sgd, mlp, naive_bayes, lightgbm, incremental_pca)
}
WITH_A_RATE = "sgd", "mlp", "lightgbm"


def learn(kind: str, model: Any, lesson: Lesson) -> None:
    """With several targets, `y` has a column for each."""
    if isinstance(model, MultiOutputClassifier | MultiOutputRegressor):
        for member, y in zip(model.estimators_, lesson.y.T, strict=True):
            learn(kind, member, replace(lesson, y=y))
    elif isinstance(model, TransformedTargetRegressor):
        y = model.transformer_.transform(lesson.y.astype(float).reshape(len(lesson.y), -1)).reshape(lesson.y.shape)
        learn(kind, model.regressor_, replace(lesson, y=y))
    elif lesson.y is not None:
        dtype = model.classes_.dtype if hasattr(model, "classes_") else float
        LEARNERS[kind](model, replace(lesson, y=lesson.y.astype(str if np.dtype(dtype).kind == "U" else dtype)))
    else:
        LEARNERS[kind](model, lesson)
