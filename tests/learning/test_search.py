"""Searches: shared work changes no score, and the winner is chosen honestly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

import direct
from fitserve.errors import InvalidSpec
from fitserve.learning import sweeps
from fitserve.learning.candidates import propose, with_params
from fitserve.learning.context import Fit
from fitserve.learning.folds import Trial, run_trial
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.search import Scored, run_search
from fitserve.learning.study import open_study, recipe_of
from fitserve.schemas.spec import Search
from support import FLAT_FEATURES, flats, part

pytestmark = pytest.mark.filterwarnings("ignore")
SIZES = {"n_estimators": [6, 2, 4]}
RIDGE = resolve_recipe({"estimator": "ridge", "preprocessing": {"steps": ["pca"]}}, "regression")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return direct.stored(flats(200).assign(share=np.arange(200) % 3 + 0.5), tmp_path_factory.mktemp("table"))


def search(table, target, estimator, space, method="grid", **spec):
    spec = {"features": FLAT_FEATURES, "cv": {"folds": 3}} | spec
    return direct.train(table, target=target, estimator=estimator, search={"method": method, "space": space}, **spec)


@pytest.mark.parametrize(
    ("target", "estimator", "space", "spec"),
    [
        ("rent", "ridge", {"alpha": [1, 0.01, 50], "fit_intercept": [True, False]}, {"weight": "share"}),
        (
            "rent",
            "ridge",
            {"alpha": [1, 50], "polynomial.degree": [1, 3]},
            {"preprocessing": {"steps": ["polynomial"]}},
        ),
        ("band", part("ridge", class_weight="balanced"), {"alpha": [1, 50]}, {"metric": "roc_auc"}),
        ("dear", "ridge", {"alpha": [1, 500]}, {}),
        ("rent", part("lasso", tol=1e-12, max_iter=10**5), {"alpha": [1, 30, 3]}, {"weight": "share"}),
        ("rent", part("elastic_net", tol=1e-12), {"alpha": [0.1, 3], "l1_ratio": [0.2, 0.9]}, {}),
        ("rent", part("lasso", max_iter=2), {"alpha": [0.1, 3]}, {}),
        ("band", part("logistic", tol=1e-12, solver="newton-cholesky"), {"C": [1, 0.1, 10]}, {"weight": "share"}),
        (
            "dear",
            part("logistic", tol=1e-12, solver="newton-cg", class_weight="balanced"),
            {"C": [1, 0.1, 10], "fit_intercept": [True, False]},
            {"weight": "share"},
        ),
        ("dear", part("logistic", max_iter=3), {"C": [1, 0.1, 10]}, {}),
        ("band", part("logistic", max_iter=3), {"C": [1, 0.1, 10]}, {}),
        ("band", "knn", {"n_neighbors": [1, 4, 9], "weights": ["uniform", "distance"]}, {}),
        (
            "rent",
            "knn",
            {"n_neighbors": [1, 4, 30], "weights": ["uniform", "distance"]},
            {"features": ["rooms", "lift"]},
        ),
        ("band", "random_forest", SIZES | {"max_depth": [2, None]}, {}),
        ("rent", "extra_trees", SIZES, {"weight": "share"}),
        ("band", "adaboost", SIZES, {}),
        ("rent", "adaboost", SIZES, {}),
        ("dear", part("gradient_boosting", n_iter_no_change=1, learning_rate=1), SIZES, {}),
        ("band", "hist_gradient_boosting", {"max_iter": [2, 5]}, {}),
        ("dear", "lightgbm", SIZES, {}),
        (["rent", "area"], "ridge", {"alpha": [1, 50]}, {"features": ["rooms", "district"]}),
        (
            "rent",
            "linear",
            {"pca.n_components": [2, 4], "polynomial.degree": [1, 2], "scale": ["robust", "min_max"]},
            {"preprocessing": {"steps": ["pca", "polynomial"]}},
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_shared_work_gives_the_scores_of_separate_fits(table, target, estimator, space, spec):
    spec = {"features": FLAT_FEATURES, "cv": {"folds": 2}} | spec
    study = open_study(direct.order(table, target=target, estimator=estimator, search={"space": space}, **spec))
    spec = study.spec
    recipes = [proposal.recipe for proposal in propose(spec.search, recipe_of(spec), spec.task, 0)]
    results = sweeps.sweep(study.problem, recipes, study.splits, spec.metric, direct.InlineRunner(), on_train=True)
    for recipe, result in zip(recipes, results, strict=True):
        alone = [run_trial(study.problem, Trial(recipe, split)).metrics[spec.metric] for split in study.splits]
        assert result.folds == approx(alone, rel=1e-6)
        assert None not in result.train


@pytest.mark.parametrize(
    ("target", "kind", "space"),
    [
        ("rent", "ridge", {"alpha": [1, 2, 3]}),
        ("rent", "lasso", {"alpha": [1, 2, 3]}),
        ("dear", "logistic", {"C": [0.01, 1, 3]}),
        ("band", "logistic", {"C": [0.01, 1, 3]}),
        ("band", "knn", {"n_neighbors": [1, 2, 3]}),
        ("band", "random_forest", SIZES),
        ("rent", "adaboost", SIZES),
        ("rent", "hist_gradient_boosting", {"max_iter": [1, 2, 3]}),
        ("rent", "lightgbm", SIZES),
    ],
)
def test_a_shortcut_serves_its_whole_family(table, target, kind, space):
    study = open_study(
        direct.order(table, target=target, features=FLAT_FEATURES, estimator=kind, search={"space": space})
    )
    recipes = [proposal.recipe for proposal in propose(study.spec.search, recipe_of(study.spec), study.spec.task, 0)]
    bench = sweeps.Bench(Fit(study.problem, study.training), study.holdout)
    assert sorted(place for place, _ in bench.together(recipes)) == [0, 1, 2]


@pytest.mark.parametrize("room", [2**28, 1])
def test_the_winner_is_served_with_its_own_folds(table, room, monkeypatch):
    monkeypatch.setattr(sweeps, "KEPT_BYTES", room)
    trained = search(table, "band", "knn", {"n_neighbors": [1, 8, 9, 10, 11, 12, 500]}, metric="accuracy")
    result, cv = trained.evaluation.search, trained.evaluation.cv
    best = next(candidate for candidate in result.candidates if candidate.rank == 1)
    assert best.mean == max(candidate.mean or 0 for candidate in result.candidates)
    assert cv.metrics["accuracy"].folds == best.folds and cv.selection_biased and cv.pooled.rows == 160
    assert (
        trained.info.spec.estimator.params["n_neighbors"]
        == trained.artifact[-1].n_neighbors
        == best.params["n_neighbors"]
    )
    assert "n_neighbors" in result.candidates[-1].error and result.candidates[-1].rank is None
    again = direct.train(table, **trained.info.spec.model_dump(mode="json"))
    assert again.evaluation.holdout.metrics == trained.evaluation.holdout.metrics


def test_nested_scores_are_those_of_a_search_inside_each_fold(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 3)), columns=["a", "b", "y"])
    space, folds = {"n_neighbors": [1, 3, 9, 20]}, KFold(3, shuffle=True, random_state=0)
    spec = {"features": ["a", "b"], "holdout": None, "preprocessing": {"scale": "none"}, "metric": "mse"}
    cv = search(
        direct.stored(frame, tmp_path), "y", "knn", space, cv={"folds": 3, "nested": True}, **spec
    ).evaluation.cv
    inner = GridSearchCV(KNeighborsRegressor(), space, cv=folds, scoring="neg_mean_squared_error")
    assert cv.metrics["mse"].folds == approx(-cross_val_score(inner, frame[["a", "b"]], frame.y, cv=folds))
    assert not cv.selection_biased


def test_halving_gives_all_rows_to_the_last_few(tmp_path):
    table = direct.stored(flats(1500), tmp_path)
    result = search(table, "rent", "ridge", {"alpha": np.logspace(5, -2, 12).tolist()}, "halving").evaluation.search
    ranked = sorted(result.candidates, key=lambda candidate: candidate.rank)
    assert [candidate.rows for candidate in ranked] == [800] * 2 + [267] * 2 + [100] * 8
    assert result.best_params["alpha"] < 10


@given(st.integers(0, 1000), st.integers(1, 12))
def test_random_draws_are_distinct_repeatable_and_of_the_right_type(seed, trials):
    space = {"alpha": {"low": 1, "high": 100, "log": True}, "pca.n_components": {"low": 2, "high": 4}}
    wanted = Search(method="random", space=space, trials=trials)
    drawn = [proposal.params for proposal in propose(wanted, RIDGE, "regression", seed)]
    assert drawn == [proposal.params for proposal in propose(wanted, RIDGE, "regression", seed)]
    assert len({params["alpha"] for params in drawn}) == trials
    assert all(
        type(p["alpha"]) is float and 1 <= p["alpha"] <= 100 and p["pca.n_components"] in (2, 3, 4) for p in drawn
    )


def test_a_missing_fold_loses_unless_every_candidate_misses_it():
    results = [Scored([0.0, None, None]), Scored([2.0, 2.0, None]), Scored([0.0, 0.0, None], "Broken.")]
    _, result = run_search(Search(space={"alpha": [1, 2, 3]}), RIDGE, "regression", 0, "rmse", lambda *_: results)
    assert [(candidate.rank, bool(candidate.error)) for candidate in result.candidates] == [
        (None, True),
        (1, False),
        (None, True),
    ]


def test_names_reach_inside_nested_estimators():
    voting = part("voting", estimators=["knn", "knn", "bagging"])
    recipe = resolve_recipe({"estimator": voting}, "regression")
    params = {"knn_2.n_neighbors": 9, "bagging.estimator": "ridge", "bagging.estimator.alpha": 3}
    first, second, bagging = with_params(recipe, params, "regression")["estimator"]["params"]["estimators"]
    assert (first["params"]["n_neighbors"], second["params"]["n_neighbors"]) == (5, 9)
    assert bagging["params"]["estimator"]["params"]["alpha"] == 3


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"space": {"alpah": [1]}}, "Did you mean 'alpha'"),
        ({"space": {"alpha": [1, -1]}}, "must be a number from 0"),
        ({"space": {"alpha": {"low": 1, "high": 2}}}, "'random'"),
        ({"space": {"solver": ["lbfgs"]}}, "No candidate"),
        ({"space": {name: list(range(1, 100)) for name in ("alpha", "tol", "max_iter")}}, "fits"),
        ({"method": "random", "trials": 10**6, "space": {"alpha": {"low": 1, "high": 2}}}, "fits"),
    ],
)
def test_a_bad_search_is_refused_at_submit(table, wanted, cause):
    with pytest.raises(InvalidSpec, match=cause):
        direct.order(table, target="rent", estimator="ridge", search=wanted)
