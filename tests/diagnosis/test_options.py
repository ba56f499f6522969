"""`interval` and `explain`."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit, softmax

import planted
from fitserve.errors import InvalidInput
from fitserve.learning.diagnosis.conformal import half_width
from fitserve.schemas.predictions import PredictOptions
from support import FLAT_FEATURES, flats, part

TREES = part("lightgbm", n_estimators=20)


def ask(model, rows, **options):
    answer = model.answer(rows, PredictOptions(model=model.ref, **options))
    return answer.rows | answer.shared


def totals(reply):
    return np.array([sum(row.values()) for row in reply["contributions"]]) + reply["base_values"]


@pytest.mark.parametrize("count", [9, 19, 50])
def test_the_conformal_quantile_covers_even_with_few_errors(count):
    errors = np.random.default_rng(0).exponential(size=(8000, count + 1))
    covered = np.mean([line[0] <= half_width(np.sort(line[1:]), 0.9) for line in errors])
    assert 0.89 < covered < 0.91 + 1 / (count + 1)


@pytest.mark.parametrize(("estimator", "cv"), [("ridge", {}), ("decision_tree", {}), ("ridge", None)])
def test_intervals_cover_new_rows(serve, estimator, cv):
    table = planted.curved(np.random.default_rng(0), 8000)
    model, _ = serve(table.head(3000), "y", estimator=estimator, cv=cv)
    fresh = table.tail(5000)
    low, high = ask(model, pl.from_pandas(fresh), interval=0.8)["intervals"].T
    assert fresh.y.between(low, high).mean() == approx(0.8, abs=0.03)
    reported = {line.level: line for line in model.package.evaluation().intervals.levels}[0.8]
    assert reported.width == approx(high[0] - low[0])
    assert reported.holdout_coverage == (None if cv is None else approx(0.8, abs=0.05))


@pytest.mark.parametrize(
    ("target", "spec", "level", "words"),
    [
        ("rent", {}, 0.999, "at most 0.98"),
        ("rent", {"cv": None, "holdout": None}, 0.9, "`cv`"),
        ("dear", {}, 0.9, "regression"),
    ],
)
def test_an_interval_that_cannot_be_kept_is_refused(serve, target, spec, level, words):
    model, rows = serve(flats(100), target, features=FLAT_FEATURES, estimator="ridge", **spec)
    with pytest.raises(InvalidInput, match=words):
        ask(model, rows, interval=level)


@pytest.mark.parametrize(
    ("target", "estimator", "spec", "exact", "scale"),
    [
        ("rent", "ridge", {}, True, "prediction"),
        ("rent", "sgd", {}, True, "prediction"),
        ("rent", TREES, {}, True, "prediction"),
        ("rent", part("lightgbm", n_estimators=9, objective="poisson"), {}, True, "log_prediction"),
        ("rent", "ridge", {"preprocessing": {"steps": ["pca"]}}, False, "prediction"),
        ("rent", "knn", {}, False, "prediction"),
        ("dear", "logistic", {"positive_label": "no"}, True, "log_odds"),
        ("dear", TREES, {}, True, "log_odds"),
        ("band", "decision_tree", {}, False, "probability"),
    ],
)
def test_contributions_add_up_to_the_prediction(serve, target, estimator, spec, exact, scale):
    model, rows = serve(flats(), target, features=FLAT_FEATURES, estimator=estimator, cv=None, **spec)
    reply = ask(model, rows.head(8), explain=True)
    assert (reply["explanation"]["exact"], reply["explanation"]["scale"]) == (exact, scale)
    expected = reply["predictions"]
    if target != "rent":
        places = [reply["classes"].index(label) for label in reply["explained_classes"]]
        expected = reply["probabilities"][np.arange(8), places]
    assert {"log_odds": expit, "log_prediction": np.exp}.get(scale, np.array)(totals(reply)) == approx(expected)
    assert ask(model, rows[5:6], explain=True)["contributions"] == [approx(reply["contributions"][5])]
    assert ask(model, rows.head(0), explain=True)["contributions"] == []


@pytest.mark.parametrize("estimator", ["logistic", TREES])
def test_with_more_classes_the_predicted_ones_score_is_explained(serve, estimator):
    model, rows = serve(flats(), "band", features=FLAT_FEATURES, estimator=estimator, cv=None)
    reply, pipeline, frame = ask(model, rows.head(20), explain=True), model.artifact, rows.head(20).to_pandas()
    scores = pipeline.decision_function(frame) if estimator == "logistic" else pipeline.predict(frame, raw_score=True)
    assert softmax(scores, axis=1) == approx(reply["probabilities"])
    assert totals(reply) == approx(scores.max(axis=1))
    assert list(reply["explained_classes"]) == list(reply["predictions"])


def test_sampling_finds_what_the_exact_method_does(serve):
    spec = {"features": ["area", "rooms", "district", "lift"], "estimator": "linear", "cv": None}
    rotated, rows = serve(flats(), "rent", preprocessing={"steps": ["pca"]}, **spec)
    sampled, exact = (
        pl.DataFrame(ask(model, rows.head(30), explain=True)["contributions"]).to_numpy()
        for model in (rotated, serve(flats(), "rent", **spec)[0])
    )
    assert np.abs(sampled - exact).max() < 0.3 * exact.std(axis=0).max()
    assert sampled - sampled[0] == approx(exact - exact[0], abs=1e-6)


def test_too_many_rows_to_sample_are_refused(serve):
    model, rows = serve(flats(), "rent", features=FLAT_FEATURES, estimator="decision_tree", cv=None)
    with pytest.raises(InvalidInput, match="at most"):
        ask(model, pl.concat([rows] * 20), explain=True)
