"""Every supervised estimator is fitted, stored, loaded and asked."""

import numpy as np
import pytest
from pytest import approx

import direct
from fitserve import catalogue
from fitserve.learning.data import Columns
from fitserve.serving.predictor import Predictor
from support import FLAT_FEATURES, flats

TARGETS = {"classification": ["dear", "band"], "regression": ["rent"]}
CASES = [
    (entry.kind, target)
    for entry in catalogue.entries("estimator")
    for task in entry.classes
    for target in TARGETS.get(task, [])
    if entry.kind != "auto"
]


@pytest.mark.parametrize(("kind", "target"), CASES)
def test_the_stored_model_is_the_scored_one(kind, target, tmp_path):
    table = direct.stored(flats(), tmp_path)
    trained = direct.train(table, target=target, features=FLAT_FEATURES, estimator=kind, cv=None)
    assert trained.evaluation.holdout.metrics["r2" if target == "rent" else "accuracy"] > 0.4
    frame = table.read(FLAT_FEATURES)
    fitted = trained.fitted.output(Columns.of(frame, trained.info.features), np.arange(frame.height))
    assert Predictor(direct.package(trained, tmp_path)).output(frame).values == approx(fitted.values)


@pytest.mark.parametrize("kind", [entry.kind for entry in catalogue.entries("step")])
def test_steps(kind, tmp_path):
    table = direct.stored(flats(), tmp_path)
    trained = direct.train(
        table,
        target="rent",
        features=FLAT_FEATURES,
        estimator={"kind": "sgd", "params": {"batch_size": 16}},
        cv=None,
        preprocessing={"steps": [kind]},
    )
    frame = table.read(FLAT_FEATURES)
    fitted = trained.fitted.output(Columns.of(frame, trained.info.features), np.arange(frame.height))
    assert Predictor(direct.package(trained, tmp_path)).output(frame).values == approx(fitted.values)
