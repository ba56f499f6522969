"""`auto` from spec to stored model."""

import io
import itertools
import pickle
import pickletools
import time

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import f1_score, log_loss

import direct
from fitserve.learning.auto import planning, usual_budget
from fitserve.learning.data import as_pandas
from fitserve.schemas.spec import TrainSpec
from fitserve.serving.predictor import Predictor
from support import FLAT_FEATURES, flats


def auto(frame, folder, target, budget_s=1.5, tick=0.003, **spec):
    """Trains by a clock that moves each time that it is read, so that no result depends on the machine."""
    table, readings = direct.stored(frame, folder), itertools.count()
    spec = ({"features": FLAT_FEATURES} if "district" in frame else {}) | spec
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(time, "time", lambda: tick * next(readings))
        trained = direct.train(table, target=target, budget_s=budget_s, **spec)
    assert tick * next(readings) < budget_s + 1.5
    return table, trained


def answers(trained, table):
    model, rows = trained.artifact, as_pandas(table.read([feature.name for feature in trained.info.features]))
    return getattr(model, "predict_proba", model.predict)(rows)


def rebuilt(trained, table):
    return direct.train(table, **trained.info.spec.model_dump(mode="json") | {"cv": None})


@pytest.fixture(scope="module", params=["rent", "dear", "band"])
def tiny(request, tmp_path_factory):
    """The budget is so long that the whole portfolio runs, and the table so small that it ends there."""
    return auto(flats(200), tmp_path_factory.mktemp("auto"), request.param, budget_s=600)


def test_the_blend_beats_the_baseline_and_says_that_its_folds_chose_it(tiny):
    evaluation = tiny[1].evaluation
    assert evaluation.holdout.metrics[evaluation.metric] < 0.6 * evaluation.baseline.metrics[evaluation.metric]
    assert evaluation.cv.selection_biased and evaluation.cv.splits == 5 and evaluation.cv.pooled.rows == 160


def test_the_leaderboard_ranks_every_family_and_matches_the_members(tiny):
    board, members = tiny[1].evaluation.leaderboard, tiny[1].info.spec.estimator.params["members"]
    assert {"baseline", "lightgbm", "mlp_binned", "kernel_adapted", "extra_trees"} < {row.name for row in board}
    assert not [row for row in board if row.error or "#" in row.name]
    assert [row.rank for row in board] == list(range(1, len(board) + 1))
    assert [row.score for row in board] == sorted(row.score for row in board)
    assert sorted(row.weight for row in board if row.weight) == sorted(member["weight"] for member in members)
    assert sum(row.weight for row in board) == approx(1)


def test_the_stored_spec_rebuilds_the_model(tiny):
    table, trained = tiny
    again = rebuilt(trained, table)
    assert trained.info.spec.estimator.kind == "blend" and again.info.spec.estimator == trained.info.spec.estimator
    assert answers(again, table) == approx(answers(trained, table), rel=1e-9)
    assert again.evaluation.holdout.metrics == approx(trained.evaluation.holdout.metrics)


def test_the_artifact_names_nothing_of_ours_and_is_served_compiled(tiny, tmp_path):
    table, trained = tiny
    names = {
        value for _, value, _ in pickletools.genops(io.BytesIO(pickle.dumps(trained.artifact))) if type(value) is str
    }
    assert "sklearn.pipeline" in names and not [name for name in names if "fitserve" in name]
    output = Predictor(direct.package(trained, tmp_path)).output(table.read(FLAT_FEATURES))
    assert (output.values if output.proba is None else output.proba) == approx(answers(trained, table))
    assert trained.info.details["serving"]["form"] == "compiled"


def test_the_holdout_plays_no_part_in_choosing(tmp_path):
    frame = flats(80)
    _, first = auto(frame, tmp_path, "rent", budget_s=600)
    frame.loc[first.predictions.filter(split="holdout")["row"].to_list(), ["rent", "area"]] *= -3
    _, second = auto(frame, tmp_path, "rent", budget_s=600)
    assert second.info.spec.estimator == first.info.spec.estimator


def test_with_no_time_at_all_there_is_still_a_model(tmp_path):
    _, trained = auto(flats(), tmp_path, "dear", budget_s=0.001)
    assert trained.evaluation.holdout.metrics["roc_auc"] > 0.9 and len(trained.evaluation.leaderboard) == 2


@pytest.mark.parametrize("tick", [0.004, 0.02])
def test_the_budget_holds_and_the_spec_rebuilds_however_slow_the_machine(tick, tmp_path):
    table, trained = auto(flats(700), tmp_path, "dear", budget_s=4, tick=tick)
    assert all((row.rank is None) == bool(row.error) for row in trained.evaluation.leaderboard)
    assert answers(rebuilt(trained, table), table) == approx(answers(trained, table), rel=1e-9)


def test_a_large_table_is_chosen_on_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "MOST_PREDICTIONS", 2000)
    _, trained = auto(flats(8000), tmp_path, "rent")
    evaluation = trained.evaluation
    assert evaluation.cv.pooled.rows == evaluation.details["auto"]["rows_chosen_on"] <= 2000
    assert evaluation.holdout.metrics["r2"] > 0.9 and trained.predictions.height == 8000


def test_the_usual_budget_grows_with_the_table_and_with_nesting():
    plain, nested = (TrainSpec(dataset="d", target="y", cv={"nested": flag}) for flag in (False, True))
    assert [usual_budget(plain, cells) for cells in (10, 10**6, 25 * 10**6, 10**12)] == [10, 10, 50, 600]
    assert usual_budget(nested, 10) == 60


def test_nested_folds_do_not_flatter_noise(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(90, 4)), columns=list("abcy"))
    _, trained = auto(frame, tmp_path, "y", cv={"folds": 3, "nested": True}, holdout=None, budget_s=2)
    cv, baseline = trained.evaluation.cv, trained.evaluation.baseline
    assert not cv.selection_biased and cv.splits == 3 and cv.metrics["rmse"].mean > 0.97 * baseline.metrics["rmse"]


def test_features_that_say_nothing_give_the_baseline(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5] * 60, "y": [1.5, 1.5, 2.5, 2.5] * 30})
    table, trained = auto(frame, tmp_path, "y", holdout=None)
    assert trained.evaluation.cv.metrics["rmse"].mean <= trained.evaluation.baseline.metrics["rmse"] + 1e-9
    assert answers(trained, table) == approx(2, abs=0.02)


def test_f1_moves_the_threshold_and_leaves_the_probabilities_calibrated(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=3000)})
    frame["y"] = np.where(random.random(3000) < 1 / (1 + np.exp(3 - frame.x)), "alarm", "calm")
    table, trained = auto(frame, tmp_path, "y", metric="f1")
    threshold, chances = trained.info.spec.estimator.params["threshold"], answers(trained, table)[:, 0]
    labels = trained.artifact.predict(frame[["x"]])
    assert threshold < 0.3 and ((labels == "alarm") == (chances >= threshold)).all()
    assert f1_score(frame.y == "alarm", labels == "alarm") > 2 * f1_score(frame.y == "alarm", chances > 0.5)
    assert chances.mean() == approx((frame.y == "alarm").mean(), abs=0.02)
    served = Predictor(direct.package(trained, tmp_path)).output(table.read(["x"]))
    assert ((served.values == 0) == (labels == "alarm")).all()


def test_balanced_accuracy_favours_the_rare_classes(tmp_path):
    random = np.random.default_rng(0)
    y = random.choice(3, 900, p=[0.9, 0.05, 0.05])
    frame = pd.DataFrame({"y": y, "a": random.normal(1.5 * (y == 1)), "b": random.normal(1.5 * (y == 2))})
    _, trained = auto(frame, tmp_path, "y", metric="balanced_accuracy", holdout=None)
    assert trained.info.spec.estimator.params["balance"] > 0.4
    assert trained.evaluation.cv.metrics["balanced_accuracy"].mean > 0.58


def test_absolute_error_aims_at_the_median(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(800)})
    frame["y"] = 5 * frame.x + random.lognormal(0, 1.3, 800)
    table, trained = auto(frame, tmp_path, "y", metric="mae")
    assert np.mean(answers(trained, table) - 5 * frame.x) == approx(1, abs=0.35)


@pytest.mark.parametrize(
    ("target", "metric"),
    [("dear", name) for name in ("accuracy", "precision", "recall", "mcc", "roc_auc", "average_precision", "brier")]
    + [("band", "f1"), ("band", "roc_auc"), ("band", "brier"), ("rent", "r2"), ("rent", "mape")],
)
def test_every_metric_ranks_the_leaderboard(target, metric, tmp_path):
    evaluation = auto(flats(150), tmp_path, target, metric=metric, budget_s=0.5)[1].evaluation
    score, baseline = evaluation.cv.metrics[metric].mean, evaluation.baseline.cv[metric].mean or 0
    assert score < 0.75 * baseline if metric in ("brier", "mape") else score > baseline + 0.1
    assert evaluation.leaderboard[0].rank == 1 and evaluation.leaderboard[0].name != "baseline"


def test_weights_decide_between_rows_that_disagree(tmp_path):
    x = np.linspace(-1, 1, 100)
    frame = pd.DataFrame({"x": np.r_[x, x], "y": np.r_[x, -x], "w": [1.0] * 100 + [0.0] * 100})
    table, trained = auto(frame, tmp_path, "y", weight="w")
    assert answers(trained, table)[:100] == approx(x, abs=0.1)


@pytest.mark.parametrize("cv", [{}, None])
def test_groups_are_not_memorised(cv, tmp_path):
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(60, 3)), columns=list("aby")).reset_index(names="person")
    _, trained = auto(pd.concat([people] * 5), tmp_path, "y", group="person", cv=cv)
    scores = {row.name: row.score for row in trained.evaluation.leaderboard if row.rank}
    assert min(scores.values()) > 0.8 * scores["baseline"] and (trained.evaluation.cv is None) == (cv is None)


def test_ordered_folds_survive_a_past_with_one_class(tmp_path):
    frame = flats(200).sort_values("listed")
    frame.iloc[:40, frame.columns.get_loc("dear")] = "no"
    evaluation = auto(frame, tmp_path, "dear", order_by="listed")[1].evaluation
    assert evaluation.cv.kind == "time_series" and evaluation.holdout.metrics["roc_auc"] > 0.85


def test_leave_one_out_scores_the_chosen_blend(tmp_path):
    cv = auto(flats(16), tmp_path, "rent", cv={"kind": "leave_one_out"}, holdout=None, budget_s=0.4)[1].evaluation.cv
    assert cv.splits == 16 and cv.selection_biased


@pytest.mark.parametrize("y", [[1.5, 2.5], ["a", "b", "b"], ["a", "a", "b", "b", "c"]])
def test_a_few_rows_are_enough(y, tmp_path):
    frame = pd.DataFrame({"x": np.arange(len(y)) + 0.5, "y": y})
    table, trained = auto(frame, tmp_path, "y", holdout=None, cv=None)
    assert np.isfinite(answers(trained, table)).all()


def test_classes_of_one_or_two_rows_stay_in_the_model(tmp_path):
    frame = flats(150)
    frame.loc[:2, "band"] = ["lone", "pair", "pair"]
    table, trained = auto(frame, tmp_path, "band")
    assert log_loss(frame.band, answers(trained, table), labels=trained.info.classes) < 0.9


def test_text_and_a_category_of_many_levels_are_learned(tmp_path):
    random = np.random.default_rng(0)
    seller, good = random.integers(150, size=1200), random.random(1200) < 0.5
    filler = [" ".join(f"word{word}" for word in random.integers(500, size=6)) for _ in seller]
    review = [f"{'splendid' if flag else 'dreadful'} {words}" for flag, words in zip(good, filler, strict=True)]
    frame = pd.DataFrame({"seller": [f"s{code}" for code in seller], "review": review, "y": np.sin(seller) + good})
    _, trained = auto(frame, tmp_path, "y", budget_s=3)
    assert trained.evaluation.holdout.metrics["r2"] > 0.85


def test_the_specs_preprocessing_holds_for_every_member(tmp_path):
    given = {"scale": "robust", "steps": [{"kind": "pca", "params": {"n_components": 8}}]}
    members = auto(flats(150), tmp_path, "rent", preprocessing=given)[1].info.spec.estimator.params["members"]
    assert {(m["preprocessing"]["scale"]["kind"], m["preprocessing"]["steps"][0]["kind"]) for m in members} == {
        ("robust", "pca")
    }


@pytest.mark.parametrize("targets", [["rent", "area"], ["dear", "band"]])
def test_several_targets_get_the_best_plain_recipe(targets, tmp_path):
    frame = flats(150).dropna()
    _, trained = auto(frame, tmp_path, targets, features=[name for name in FLAT_FEATURES if name not in targets])
    evaluation = trained.evaluation
    assert evaluation.leaderboard[0].name == trained.info.spec.estimator.kind and evaluation.cv.selection_biased


def test_dataset_and_target_are_enough_over_http(server):
    model = server.train(flats(150).drop(columns=["rent", "band"]), "dear", refit=True)
    assert server.evaluation(model)["holdout"]["metrics"]["roc_auc"] > 0.85
    assert server.model(model)["spec"]["budget_s"] == 10
    assert len(server.predict(model, flats(3))["probabilities"]) == 3
