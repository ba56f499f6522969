"""Searches and plain jobs, from submit to stored model, against scikit-learn with two processes.

python benchmarks/search.py [--quick] [--publish] [--rows 1000 50000]
"""

import argparse
import io
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import pandas as pd
from common import markdown, publish, service
from sklearn import ensemble, linear_model, model_selection, neighbors
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NUMBERS, CATEGORIES = [f"x{place}" for place in range(10)], ["colour", "shop"]
PREPROCESSING = {"impute": "median", "scale": "standard", "encode": "one_hot"}
LARGE = 1_000_000


@dataclass(frozen=True)
class Case:
    kind: str
    library: Callable[..., Any]
    target: str
    space: dict[str, list[Any]] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    numbers: int = len(NUMBERS)
    """With fewer than all the numbers, the categories are left out too."""

    @property
    def features(self) -> list[str]:
        return NUMBERS + CATEGORIES if self.numbers == len(NUMBERS) else NUMBERS[: self.numbers]

    def __str__(self) -> str:
        grid = " × ".join(f"{len(values)} `{name}`" for name, values in self.space.items())
        fixed = [f"`{name}` {value}" for name, value in self.params.items()]
        return ", ".join([*filter(None, [grid]), *fixed, *[f"{self.numbers} columns"] * (self.numbers < len(NUMBERS))])


def searches(rows: int) -> list[Case]:
    """The grids shrink as the table grows, so that scikit-learn ends within minutes."""
    large, small = rows >= LARGE, rows <= 1000

    def powers(low: int, high: int, count: int) -> list[float]:
        return np.logspace(low, high, count // 2 if large else count).tolist()

    nearest = {"n_neighbors": [3, 9, 15] if large else [1, 3, 5, 9, 15, 25], "weights": ["uniform", "distance"]}
    trees = {"n_estimators": [5, 10, 15, 20] if large else [10, 20, 30, 40], "max_depth": [8] if large else [6, 12]}
    rounds = {
        "max_iter": [10, 20, 30, 40] if large else [25, 50, 75, 100],
        "learning_rate": [0.2] if large else [0.05, 0.2],
    }
    forest = partial(ensemble.RandomForestClassifier, random_state=0)
    boosting = partial(ensemble.HistGradientBoostingRegressor, random_state=0)
    return [
        Case("ridge", linear_model.Ridge, "amount", {"alpha": powers(-2, 4, 20)}),
        Case("lasso", linear_model.Lasso, "amount", {"alpha": powers(-4, 0, 20)}),
        Case("logistic", linear_model.LogisticRegression, "label", {"C": powers(-4, 2, 12)}),
        Case(
            "knn",
            neighbors.KNeighborsRegressor,
            "amount",
            nearest,
            numbers=len(NUMBERS) if small else 3 if large else 5,
        ),
        Case("random_forest", forest, "label", trees, {} if small else {"max_samples": 0.05 if large else 0.25}),
        Case("hist_gradient_boosting", boosting, "amount", rounds),
    ]


def plain_job(rows: int) -> Case:
    """An estimator whose fit takes about a second or more."""
    if rows >= LARGE:
        return Case("logistic", linear_model.LogisticRegression, "label")
    forest = partial(ensemble.RandomForestClassifier, random_state=0)
    return Case("random_forest", forest, "label", params={"n_estimators": 500 if rows <= 1000 else 20})


def table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, len(NUMBERS))) + 0.7 * random.normal(size=(rows, 1))
    colour, shop = random.integers(0, 4, rows), random.integers(0, 8, rows)
    amount = x @ np.linspace(1, 0, len(NUMBERS)) + x[:, 0] * x[:, 1] + colour - shop % 3 + random.normal(0, 2, rows)
    frame = pd.DataFrame(x * np.logspace(0, 3, len(NUMBERS)), columns=NUMBERS)
    frame.loc[::50, "x9"] = np.nan
    words = {"colour": np.array(list("rgbk"))[colour], "shop": np.array(list("abcdefgh"))[shop]}
    return frame.assign(**words, amount=amount, label=(amount > 2).astype(int))


def pipeline(case: Case) -> Pipeline:
    blocks = [(make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS[: case.numbers])]
    if CATEGORIES[0] in case.features:
        blocks.append((OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES))
    return Pipeline([("columns", make_column_transformer(*blocks)), ("model", case.library(**case.params))])


def theirs(case: Case, frame: pd.DataFrame, folds: int) -> tuple[float, np.ndarray]:
    """Seconds, and each candidate's loss on each fold. The rows are in memory and split before the clock starts."""
    classes = case.target == "label"
    stratify = frame[case.target] if classes else None
    train, _ = model_selection.train_test_split(frame, test_size=0.2, random_state=0, stratify=stratify)
    x, y = train[case.features], train[case.target]
    cv = (model_selection.StratifiedKFold if classes else model_selection.KFold)(folds, shuffle=True, random_state=0)
    options = {"cv": cv, "n_jobs": 2, "scoring": "neg_log_loss" if classes else "neg_root_mean_squared_error"}
    started = time.perf_counter()
    if case.space:
        grid = {f"model__{name}": values for name, values in case.space.items()}
        results = model_selection.GridSearchCV(pipeline(case), grid, **options).fit(x, y).cv_results_
        scores = np.column_stack([results[f"split{fold}_test_score"] for fold in range(folds)])
    else:
        scores = model_selection.cross_validate(pipeline(case), x, y, **options)["test_score"]
        pipeline(case).fit(x, y)
    return time.perf_counter() - started, -scores


def ours(case: Case, server: Any, dataset: str, folds: int) -> tuple[float, np.ndarray]:
    spec = {"estimator": {"kind": case.kind, "params": case.params}, "preprocessing": PREPROCESSING}
    spec |= {"features": case.features, "cv": {"folds": folds}, "search": {"space": case.space} if case.space else None}
    started = time.perf_counter()
    model = server.train(dataset, case.target, **spec)
    seconds, evaluation = time.perf_counter() - started, server.evaluation(model)
    if case.space:
        return seconds, np.array([candidate["folds"] for candidate in evaluation["search"]["candidates"]])
    return seconds, np.array(evaluation["cv"]["metrics"][evaluation["metric"]]["folds"])


def compare(case: Case, server: Any, dataset: str, frame: pd.DataFrame) -> tuple[float, list[str]]:
    """The ratio, and a line of the table. Runs on the smallest table are repeated, and the medians taken."""
    rows = len(frame)
    folds, repeats = 3 if rows >= LARGE and case.space else 5, 3 if rows <= 1000 else 1
    runs = [(*theirs(case, frame, folds), *ours(case, server, dataset, folds)) for _ in range(repeats)]
    slow, quick = median(run[0] for run in runs), median(run[2] for run in runs)
    gap = np.abs(runs[0][3] / runs[0][1] - 1).max()
    line = [
        f"{rows:,}",
        f"`{case.kind}`",
        str(case),
        folds,
        f"{slow:.2f}",
        f"{quick:.2f}",
        f"{slow / quick:.1f}x",
        f"{gap:.0e}",
    ]
    print(*line, sep="  ", flush=True)
    return slow / quick, line


def upload(server: Any, frame: pd.DataFrame) -> str:
    file = io.BytesIO()
    frame.to_parquet(file)
    return server.upload(file.getvalue())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 50_000, LARGE])
    parser.add_argument("--quick", action="store_true", help="two searches on a small table")
    parser.add_argument("--publish", action="store_true", help="write the tables into docs/training.md")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    searched, plain = [], []
    with service() as server:
        tiny, ridge = table(200), Case("ridge", linear_model.Ridge, "amount")
        dataset = upload(server, tiny)
        theirs(ridge, tiny, 5)  # Starts joblib's processes, which later calls reuse.
        least = median([ours(ridge, server, dataset, 5)[0] for _ in range(10)][1:])
        print(f"tiny job: {least:.3f} s", flush=True)
        for rows in [1000] if arguments.quick else arguments.rows:
            frame = table(rows)
            dataset = upload(server, frame)
            results = [
                compare(case, server, dataset, frame) for case in searches(rows)[: 2 if arguments.quick else None]
            ]
            mean = geometric_mean(ratio for ratio, _ in results)
            searched += [line for _, line in results]
            searched.append([f"{rows:,}", "**geometric mean**", "", "", "", "", f"**{mean:.1f}x**", ""])
            if not arguments.quick:
                plain.append(compare(plain_job(rows), server, dataset, frame)[1])

    def header(peer: str) -> list[str]:
        return ["Rows", "Estimator", "Settings", "Folds", f"{peer}, s", "fitserve, s", "Ratio", "Largest score gap"]

    publish("training.md", "search", markdown(header("`GridSearchCV`"), searched))
    note = f"\n\nThe smallest job, `ridge` with five folds on 200 rows, takes {least:.2f} s (median of nine)."
    publish("training.md", "plain", markdown(header("`cross_validate` and a fit"), plain) + note)


if __name__ == "__main__":
    main()
