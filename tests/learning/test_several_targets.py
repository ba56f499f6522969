"""Multilabel and multi-output models."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

import direct
from fitserve.learning.task import find_task
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.predictor import Predictor
from support import flats, part

pytestmark = pytest.mark.filterwarnings("ignore")
FEATURES = ["area", "rooms", "district"]
FRAME = flats(200).assign(
    large=lambda f: (f.area > 70).astype(int),
    many=lambda f: (f.rooms > 2).astype(int),
    fee=lambda f: f.rent / 7 + f.rooms,
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return direct.stored(FRAME, tmp_path_factory.mktemp("table"))


@pytest.mark.parametrize(
    ("targets", "estimator", "preprocessing"),
    [
        (["rent", "fee"], "svm", {"encode": "target"}),
        (["rent", "fee"], "knn", {"steps": [part("select_k_best", k=3)]}),
        (["rent", "fee"], part("mlp", learning_rate_init=0.03, max_iter=30), {}),
        (["rent", "fee"], part("lightgbm", n_estimators=20), {}),
        (["large", "many"], "logistic", {}),
        (["large", "many"], "linear_svm", {}),
        (["band", "many"], part("voting", estimators=["knn", "logistic"]), {"encode": "target"}),
        (["band", "dear"], "decision_tree", {}),
    ],
    ids=str,
)
def test_the_service_the_artifact_and_the_scores_agree(table, tmp_path, targets, estimator, preprocessing):
    spec = {"features": FEATURES, "estimator": estimator, "preprocessing": preprocessing, "cv": {"folds": 2}}
    trained = direct.train(table, target=targets, **spec)
    predictor, numbers = Predictor(direct.package(trained, tmp_path)), "rent" in targets
    held = trained.predictions.filter(split="holdout")["row"].to_numpy()
    frame, actual = table.read([*FEATURES, *targets])[held], FRAME[targets].iloc[held]
    said = np.array(
        predictor.answer(frame, PredictOptions(model="model")).rows["predictions"], float if numbers else object
    )
    expected = trained.artifact.predict(FRAME[FEATURES].iloc[held])
    assert said == approx(expected) if numbers else said.tolist() == expected.tolist()
    scores = trained.evaluation.holdout.metrics
    assert find_task(trained.info.spec.task).score(predictor, frame).metrics == approx(scores)
    if numbers:
        assert scores["r2"] == approx(metrics.r2_score(actual, said)) and scores["r2"] > 0.5
        assert scores["rmse"] == approx(metrics.root_mean_squared_error(actual, said))
    else:
        assert scores["accuracy"] == approx((said == actual.to_numpy()).all(axis=1).mean()) and scores["accuracy"] > 0.5
    if "large" in targets:
        assert scores["f1"] == approx(metrics.f1_score(actual, said.astype(int), average="macro"))
        assert scores["hamming_loss"] == approx(metrics.hamming_loss(actual, said.astype(int)))


def test_rows_come_back_as_lists_over_http(server):
    model = server.train(FRAME, ["band", "many"], features=FEATURES, estimator="logistic")
    reply = server.predict(model, [{"area": 150, "rooms": 5, "district": "centre"}])
    assert reply["predictions"] == [["high", 1]] and reply["classes"] == [["high", "low", "middle"], [0, 1]]
    assert [len(chances) for chances in reply["probabilities"][0]] == [3, 2]
    assert len(server.evaluation(model)["holdout"]["per_target"]) == 2
