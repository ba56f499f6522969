"""Runs in a peer's own environment: fits one table and saves its predictions for the test rows.

Arguments: the peer, its seconds, the task, the target, and a folder that holds train.csv and test.csv.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd


def autogluon(train, test, target, classes, seconds, folder, **options):
    from autogluon.tabular import TabularPredictor

    started = time.perf_counter()
    kind = "regression" if not classes else "binary" if train[target].nunique() == 2 else "multiclass"
    metric = "log_loss" if classes else "root_mean_squared_error"
    predictor = TabularPredictor(target, problem_type=kind, eval_metric=metric, path=str(folder), verbosity=0)
    predictor.fit(train, time_limit=seconds, **options)
    took = time.perf_counter() - started
    return (predictor.predict_proba(test) if classes else predictor.predict(test).to_frame()), took


def autogluon_bagged(*arguments):
    # Without Ray, which on two cores would spend the budget on starting processes.
    return autogluon(*arguments, num_bag_folds=5, ag_args_ensemble={"fold_fitting_strategy": "sequential_local"})


def flaml(train, test, target, classes, seconds, folder):
    from flaml import AutoML

    started, automl = time.perf_counter(), AutoML()
    rows = pd.concat([train.drop(columns=target), test], ignore_index=True)
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude=["number", "bool", "datetime"]), "category"))
    learned, asked = rows[: len(train)].copy(), rows[len(train) :].copy()
    task, metric = ("classification", "log_loss") if classes else ("regression", "rmse")
    y = train[target].to_numpy(object if classes and train[target].dtype.kind == "O" else None)
    automl.fit(learned, y, task=task, metric=metric, time_budget=seconds, seed=0, verbose=0)
    took = time.perf_counter() - started
    if classes:
        return pd.DataFrame(automl.predict_proba(asked), columns=automl.classes_), took
    return pd.DataFrame(automl.predict(asked)), took


def main(name, seconds, task, target, folder):
    folder = Path(folder)
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    for column in train.select_dtypes(exclude=["number", "bool"]):
        if train[column].astype(str).str.match(r"\d{4}-\d\d-\d\d").all():
            for frame in train, test:
                frame[column] = pd.to_datetime(frame[column], utc=True).dt.tz_localize(None)
    fit = {"autogluon": autogluon, "autogluon_bagged": autogluon_bagged, "flaml": flaml}[name]
    said, took = fit(train, test.drop(columns=target), target, task == "classification", float(seconds), folder / name)
    result = {"seconds": took, "classes": list(map(str, said.columns)), "said": said.to_numpy(float).tolist()}
    (folder / f"{name}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
