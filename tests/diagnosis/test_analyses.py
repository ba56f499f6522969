import numpy as np
import pytest
from pytest import approx
from sklearn import model_selection as sk
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge

import direct
import planted
from fitserve.errors import InvalidSpec
from fitserve.learning.analyses import Case, find_kind
from fitserve.schemas.analyses import Analysis
from fitserve.serving.predictor import Predictor
from support import FLAT_FEATURES, body, flats, part, problem

NUMBERS = planted.straight(np.random.default_rng(0), 300, 3, 0.5).drop(columns="shop")


@pytest.fixture
def analyst(tmp_path):
    """Trains a model, and gives a function that analyses it."""

    def trained_on(frame, target, **spec):
        table = direct.stored(frame, tmp_path)
        trained = direct.train(table, target=target, **spec)
        model = Predictor(direct.package(trained, tmp_path))
        case = Case(model, direct.InlineRunner(), direct.order(table, target=target, **spec), trained.predictions)

        def analyse(kind, **fields):
            request = Analysis.model_validate({"kind": kind} | fields).root
            find_kind(kind).check(model.info, request)
            return find_kind(kind).run(case, request)

        return analyse, trained

    return trained_on


def test_curves_are_scikit_learns(analyst):
    analyse, trained = analyst(
        NUMBERS, "y", estimator="ridge", metric="r2", holdout=None, preprocessing={"scale": "none"}
    )
    folds, values = sk.KFold(5, shuffle=True, random_state=0), [1, 1e3, 1e6]
    train, validation = sk.validation_curve(
        Ridge(), NUMBERS.drop(columns="y"), NUMBERS.y, param_name="alpha", param_range=values, cv=folds
    )
    curve = analyse("validation_curve", param="alpha", values=values)
    assert curve["train"] == approx(train.mean(axis=1)) and curve["validation"] == approx(validation.mean(axis=1))
    curve = analyse("learning_curve", fractions=[1, 0.025])
    assert curve["sizes"] == [6, 240] and curve["validation"][0] < curve["validation"][1]
    assert curve["validation"][1] == approx(trained.evaluation.cv.metrics["r2"].mean)


def test_a_point_that_cannot_be_fitted_is_null(analyst):
    analyse, _ = analyst(flats(), "band", features=FLAT_FEATURES, estimator=part("knn", n_neighbors=40), cv=None)
    curve = analyse("learning_curve", fractions=[0.05, 1])
    assert curve["validation"][0] is None and "n_neighbors" in curve["errors"][0] and curve["validation"][1] > 0


@pytest.mark.parametrize(("target", "rigid", "spec"), [("rent", "ridge", {}), ("dear", "logistic", {"holdout": None})])
def test_a_tree_has_more_variance_than_a_line(analyst, target, rigid, spec):
    line, tree = (
        analyst(flats(), target, features=["area", "rooms"], estimator=kind, cv=None, **spec)[0]("bias_variance")
        for kind in (rigid, "decision_tree")
    )
    assert 10 * line["variance"] < tree["variance"]
    assert tree["bias2"] + tree["variance"] == approx(tree["error"])


@pytest.mark.parametrize(
    ("target", "spec", "scored_on"),
    [
        ("rent", {}, "holdout"),
        ("dear", {"refit": True, "metric": "roc_auc"}, "cv"),
        (["dear", "band"], {"holdout": None}, "cv"),
    ],
)
def test_shuffling_finds_the_columns_that_matter(analyst, target, spec, scored_on):
    analyse, _ = analyst(flats(), target, features=["area", "rooms", "district", "lift"], estimator="ridge", **spec)
    result = analyse("permutation_importance", repeats=1)
    first, *_, last = result["columns"]
    assert (last["name"], result["scored_on"]) == ("lift", scored_on)
    assert abs(last["mean"]) < first["mean"] / 10


def test_partial_dependence_is_scikit_learns(analyst):
    analyse, trained = analyst(NUMBERS, "y", estimator="knn", holdout=None, cv=None)
    result = analyse("partial_dependence", column="x1", points=4)
    expected = partial_dependence(
        trained.artifact, NUMBERS.drop(columns="y"), ["x1"], custom_values={"x1": result["values"]}
    )
    assert result["curves"][0]["means"] == approx(expected["average"][0])


@pytest.mark.parametrize("column", ["district", "lift", "listed", "rooms"])
def test_partial_dependence_takes_any_type_of_column(analyst, column):
    analyse, _ = analyst(flats(), "band", features=FLAT_FEATURES, estimator="logistic", cv=None)
    result = analyse("partial_dependence", column=column, points=2)
    assert len(result["values"]) == 2 and np.sum([curve["means"] for curve in result["curves"]], axis=0) == approx(1)


def test_a_blend_has_no_validation_curve(fit):
    info = fit(flats(40), "rent", features=["area"], budget_s=1).info
    request = Analysis.model_validate({"kind": "validation_curve", "param": "alpha", "values": [1]}).root
    with pytest.raises(InvalidSpec, match="blend"):
        find_kind(request.kind).check(info, request)


def test_a_bad_analysis_is_refused_before_it_is_queued(server):
    dataset = server.upload(flats(60))
    model = server.train(dataset, "rent", features=FLAT_FEATURES, estimator="ridge", cv=None)

    def send(**analysis):
        return server.http.post(f"/models/{model}/analyses", params={"wait": 120}, json=analysis)

    assert "'alpha'" in problem(send(kind="validation_curve", param="alhpa", values=[1]), 422)
    assert "alpha" in problem(send(kind="validation_curve", param="alpha", values=[-1]), 422)
    assert "'area'" in problem(send(kind="partial_dependence", column="are"), 422)
    assert "learning_curve" in problem(send(kind="curve"), 422)
    server.http.delete(f"/datasets/{dataset}", params={"force": True}).raise_for_status()
    assert "deleted" in problem(send(kind="learning_curve"), 409)
    assert body(send(kind="partial_dependence", column="area"))["state"] == "succeeded"
