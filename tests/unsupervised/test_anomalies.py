import numpy as np
import pytest
from pytest import approx
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from support import part
from unlabelled import UNSCALED, Model, blobs, points

TASK = "anomaly_detection"
KINDS = ["auto", "isolation_forest", "one_class_svm", "local_outlier_factor"]


def normal(rows=500, columns=4):
    return points(np.random.default_rng(0).normal(size=(rows, columns)))


@pytest.mark.parametrize("kind", KINDS)
def test_contamination_sets_the_share_and_explanations_add_up(kind, tmp_path):
    frame = normal()
    frame.loc[7, "x2"] = 9.0
    model = Model(tmp_path, frame, TASK, estimator=part(kind, contamination=0.1))
    assert model.metrics["outlier_share"] == approx(0.1, abs=0.005)
    rows = model.answer(points([[0, 0, 0, 0], [0, 9, 0, 0.5], [8, 0, 0, -8]]), explain=True).rows
    assert rows["predictions"].tolist() == [False, True, True]
    added = np.array([list(row.values()) for row in rows["contributions"]])
    assert rows["base_values"] + added.sum(axis=1) == approx(rows["scores"])
    assert added[1].argmax() == 1 and set(added[2].argsort()[-2:]) == {0, 3}
    (odd,) = (row for row in model.details["oddest"] if row["row"] == 7)
    assert (odd["columns"][0]["name"], odd["columns"][0]["value"]) == ("x2", 9)


def test_a_forest_is_the_librarys(tmp_path):
    frame, estimator = normal(), part("isolation_forest", contamination=0.05, n_estimators=20)
    rows = Model(tmp_path, frame, TASK, estimator=estimator, preprocessing=UNSCALED).answer(frame).rows
    bare = IsolationForest(n_estimators=20, contamination=0.05, random_state=0).fit(frame)
    assert rows["scores"] == approx(-bare.score_samples(frame))
    assert (rows["predictions"] == (bare.predict(frame) == -1)).all()


def test_auto_flags_planted_rows_and_few_others(tmp_path):
    frame = normal(1000)
    frame[:20] = np.random.default_rng(1).uniform(5, 9, (20, 4)) * np.random.default_rng(2).choice([-1, 1], (20, 4))
    flagged = Model(tmp_path, frame, TASK).predict(frame)
    assert flagged[:20].all() and flagged[20:].mean() < 0.05


def test_a_row_between_groups_is_explained_by_one_column(tmp_path):
    frame = blobs(400, [(0, 0, 0), (20, 20, 20)])[0]
    model = Model(tmp_path, frame, TASK, estimator="local_outlier_factor")
    (added,) = model.answer(points([[20, 0, 20]]), explain=True).rows["contributions"]
    assert added["x1"] > 5 * max(added["x0"], added["x2"])


def test_the_target_scores_but_does_not_teach(tmp_path):
    frame = normal().assign(fraud=lambda rows: np.where(rows.x0.abs() > 1.7, "fraud", "fine"))
    spec = {"target": "fraud", "estimator": part("isolation_forest", n_estimators=20), "cv": None}
    model = Model(tmp_path, frame, TASK, **spec)
    held = model.trained.predictions.filter(split="holdout")
    assert model.evaluation.holdout.metrics["roc_auc"] == approx(
        roc_auc_score(held["actual"] == "fraud", held["score"])
    )
    assert model.score(frame[frame.fraud == "fine"])["roc_auc"] is None
    whole, other = spec | {"holdout": None}, frame.assign(fraud=frame.fraud.to_numpy()[::-1])
    first, second = (Model(tmp_path, rows, TASK, **whole).answer(frame).rows["scores"] for rows in (frame, other))
    assert (first == second).all()


def test_flagging_half_the_rows_is_pointed_out(tmp_path):
    assert Model(tmp_path, normal(100), TASK, estimator="one_class_svm").checks == ["many_outliers"]
