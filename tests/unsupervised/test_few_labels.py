import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier

import direct
from fitserve.learning.context import Fit
from fitserve.learning.estimators.few_labels import usable_unlabelled
from fitserve.learning.findings import kernel_rows
from fitserve.learning.study import open_study
from support import part
from unlabelled import UNSCALED, Model, points

TASK = "classification"


def moons(labelled, labels=(-1, 1)):
    x, y = make_moons(400, noise=0.06, random_state=0)
    side = np.where(np.arange(400) < labelled, np.array(labels, object)[y], None)
    return points(x).assign(side=side), np.where(np.arange(400) < labelled, y, -1)


@pytest.mark.parametrize(
    ("estimator", "bare"),
    [
        ("label_propagation", LabelPropagation()),
        (part("label_spreading", kernel="knn", alpha=0.9), LabelSpreading("knn", alpha=0.9)),
        ("self_training", SelfTrainingClassifier(LogisticRegression())),
    ],
    ids=["propagation", "spreading", "self_training"],
)
def test_it_is_the_librarys_even_where_minus_one_is_a_label(estimator, bare, tmp_path):
    frame, y = moons(40)
    spec = {"target": "side", "holdout": None, "cv": None, "preprocessing": UNSCALED}
    model, x = Model(tmp_path, frame, TASK, estimator=estimator, **spec), frame[["x0", "x1"]]
    assert model.answer(frame).rows["probabilities"] == approx(bare.fit(x, y).predict_proba(x), abs=2e-3)
    assert set(model.loaded.artifact.predict(x)) == {-1, 1}


def test_it_is_scored_on_labelled_rows_beside_the_model_without_the_others(tmp_path):
    frame = moons(15, ("up", "down"))[0]
    spec = {"target": "side", "cv": {"folds": 3}, "estimator": part("label_propagation", kernel="knn")}
    model, alone = Model(tmp_path, frame, TASK, **spec), Model(tmp_path, frame[:15], TASK, **spec)
    assert (model.evaluation.holdout.rows, model.details["unlabelled_rows"]) == (3, 385)
    without = model.details["labelled_only"]["cv"]["metrics"]["accuracy"]["mean"]
    assert model.evaluation.cv.metrics["accuracy"].mean > without == alone.evaluation.cv.metrics["accuracy"].mean
    assert "missing_target" not in model.checks and model.trained.predictions["split"][-1] == "unlabelled"


@pytest.mark.parametrize("kernel", ["rbf", "knn"])
def test_rows_that_no_label_reaches_still_get_probabilities(kernel, tmp_path):
    frame = moons(40)[0]
    frame.loc[380:, "x0"] += 500
    spec = {"target": "side", "estimator": part("label_spreading", kernel=kernel), "preprocessing": UNSCALED}
    probabilities = (
        Model(tmp_path, frame, TASK, **spec).answer(points([[500, 0], [-1e6, 0], [60, 0]])).rows["probabilities"]
    )
    assert probabilities.sum(axis=1) == approx(1) and probabilities[0, 1] > 0.9


def test_a_kernel_model_answers_a_large_request_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_rows, "PAIRS_AT_A_TIME", 20_000)
    frame = moons(40)[0]
    model = Model(tmp_path, frame, TASK, target="side", estimator="label_spreading", holdout=None, cv=None)
    assert model.loaded.most_rows == 51
    assert model.answer(frame).rows["probabilities"] == approx(model.loaded.artifact.predict_proba(frame))


@pytest.mark.parametrize("side", ["group", "order_by"])
def test_unlabelled_rows_obey_groups_and_time(side, tmp_path):
    frame = moons(100)[0].assign(key=np.arange(400) % 20)
    order = direct.order(direct.stored(frame, tmp_path), target="side", estimator="self_training", **{side: "key"})
    study = open_study(order)
    used = frame.key[usable_unlabelled(Fit(study.problem, study.training))]
    assert set(used) == set(frame.key[study.training]) and not set(used) & set(frame.key[study.holdout])
