"""Inner splits, gradient descent, wide and tiny tables, and what is refused at submit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse

import direct
from fitserve.errors import InvalidSpec
from fitserve.learning.context import Fit
from fitserve.learning.data import Columns, Problem, Truth
from fitserve.learning.descent import LOSSES
from fitserve.learning.folds import batches
from fitserve.learning.inner import inner_folds, validation_split
from fitserve.learning.preparation import prepare
from fitserve.learning.study import open_study, recipe_of
from support import flats, part

pytestmark = pytest.mark.filterwarnings("ignore")
FEATURES = ["area", "rooms", "district"]
FRAME = flats(200).assign(price=lambda f: f.rent * 400, street=np.arange(200) // 5, share=np.arange(200) % 3 * 1000 + 1)
STOPPING = [
    part("sgd", early_stopping=True),
    part("sgd", early_stopping=True, batch_size=16),
    part("mlp", early_stopping=True, learning_rate_init=0.05, hidden_layer_sizes=[10]),
    part("gradient_boosting", n_iter_no_change=2, learning_rate=0.5),
    part("hist_gradient_boosting", early_stopping=True, n_iter_no_change=2, learning_rate=0.5),
    part("stacking", estimators=["knn", "linear_svm"], cv=3),
]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rare = FRAME.band.where(FRAME.index != 7, "palace")
    return direct.stored(FRAME.assign(rare=rare, debt=FRAME.rent - 900), tmp_path_factory.mktemp("table"))


def train(table, target, estimator, **spec):
    return direct.train(table, target=target, estimator=estimator, **{"features": FEATURES, "cv": None} | spec)


@given(st.integers(0, 10**6), st.booleans())
def test_inner_splits_obey_groups_and_time(seed, by_time):
    random = np.random.default_rng(seed)
    ranks, rows = random.integers(0, 25, 120), random.permutation(120)[:90]
    columns = Columns([], np.empty((120, 0)), np.empty((120, 0), int), [], [])
    problem = Problem(
        "regression", columns, Truth(random.random(120)), seed, **{"order" if by_time else "groups": ranks}
    )
    fit = Fit(problem, rows)
    for learned, scored in [validation_split(fit, 0.2), *inner_folds(fit, 4, shuffle=True)]:
        before, after = ranks[rows[learned]], ranks[rows[scored]]
        assert before.max() < after.min() if by_time else not set(before) & set(after)


@pytest.mark.parametrize("estimator", STOPPING, ids=lambda estimator: estimator["kind"])
@pytest.mark.parametrize(("target", "spec"), [("price", {"order_by": "listed"}), ("rare", {"group": "street"})])
def test_estimators_that_split_their_rows_learn_under_a_constraint(table, estimator, target, spec):
    scores = train(table, target, estimator, weight=None if estimator["kind"] == "stacking" else "share", **spec)
    assert scores.evaluation.holdout.metrics["r2" if target == "price" else "accuracy"] > 0.55


@pytest.mark.parametrize(
    "estimator", [*STOPPING, part("svm", probability=True)], ids=lambda estimator: estimator["kind"]
)
def test_a_class_of_one_row_stops_no_inner_split(table, estimator):
    assert "palace" in train(table, "rare", estimator).artifact.classes_


def test_boosting_does_not_watch_copies_of_its_training_rows(tmp_path):
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(60, 4)), columns=[*"abc", "y"]).rename_axis("person").reset_index()
    table = direct.stored(people.loc[people.index.repeat(10)], tmp_path)
    estimator = part("gradient_boosting", n_iter_no_change=3, n_estimators=60, validation_fraction=0.3)
    grouped, leaky = (train(table, "y", estimator, features=[*"abc"], group=group) for group in ("person", None))
    assert grouped.artifact[-1].n_estimators_ < 20 and leaky.artifact[-1].n_estimators_ == 60


def test_target_encoding_tells_a_row_nothing_of_its_own_group(tmp_path):
    noise = np.random.default_rng(0).normal(size=100).repeat(4)
    frame = pd.DataFrame({"person": np.arange(400) // 4, "y": noise}).assign(name=lambda f: "p" + f.person.astype(str))
    spec = {"estimator": "ridge", "preprocessing": {"encode": "target"}, "features": ["name"], "group": "person"}
    study = open_study(direct.order(direct.stored(frame, tmp_path), target="y", **spec))
    _, matrix = prepare(recipe_of(study.spec), Fit(study.problem, study.training))
    assert len(np.unique(matrix)) <= 5


@pytest.mark.parametrize("loss", LOSSES)
def test_each_slope_is_its_losss(loss):
    value, slope, _ = LOSSES[loss]
    scores, y = np.linspace(-3, 3, 50) + 0.0123, np.tile([1.0, -1.0], 25)
    assert slope(scores, y, 0.3) == approx(
        (value(scores + 1e-6, y, 0.3) - value(scores - 1e-6, y, 0.3)) / 2e-6, abs=1e-5
    )


@pytest.mark.parametrize(("size", "tolerance"), [("all", 2e-3), (16, 2e-2), (1, 5e-2)])
def test_gradient_descent_reaches_the_least_squares_fit(table, size, tolerance):
    exact, descended = (train(table, "price", e, weight="share") for e in ("linear", part("sgd", batch_size=size)))
    assert descended.artifact.predict(FRAME[FEATURES]).mean() == approx(
        exact.artifact.predict(FRAME[FEATURES]).mean(), 0.02
    )
    assert descended.evaluation.train.metrics["r2"] == approx(exact.evaluation.train.metrics["r2"], abs=tolerance)


@pytest.mark.parametrize(
    ("estimator", "steps", "is_sparse", "most"),
    [
        ("ridge", ["normalize"], True, 1001),
        ("naive_bayes", [], False, 251),
        ("knn", ["pca"], False, 251),
        ("naive_bayes", ["svd"], False, 2),
    ],
)
def test_many_levels_stay_sparse_or_bounded(tmp_path, estimator, steps, is_sparse, most):
    frame = pd.DataFrame(
        {"shop": [f"s{row // 2}" for row in range(2000)], "x": np.arange(2000) % 7, "y": [0, 1] * 1000}
    )
    spec = {"estimator": estimator, "preprocessing": {"steps": steps}, "holdout": None}
    study = open_study(direct.order(direct.stored(frame, tmp_path), target="y", **spec))
    _, matrix = prepare(recipe_of(study.spec), Fit(study.problem, study.training))
    assert (sparse.issparse(matrix), matrix.shape[1]) == (is_sparse, most)


@pytest.mark.parametrize("estimator", ["logistic", "svm"])
def test_a_fold_of_one_class_predicts_that_class(tmp_path, estimator):
    table = direct.stored(pd.DataFrame({"x": np.arange(40) * 0.5, "y": [0] * 12 + [0, 1] * 14}), tmp_path)
    cv = train(
        table, "y", estimator, features=["x"], holdout=None, cv={"kind": "time_series", "folds": 3}
    ).evaluation.cv
    assert cv.metrics["accuracy"].folds[0] == 0.6 and cv.pooled.metrics["roc_auc"] is not None


@pytest.mark.parametrize("estimator", STOPPING[:5], ids=lambda estimator: estimator["kind"])
def test_early_stopping_is_left_out_where_no_row_can_be_spared(tmp_path, estimator):
    table = direct.stored(pd.DataFrame({"x": [1.5, 2, 3, 4], "y": [*"aabb"]}), tmp_path)
    assert train(table, "y", estimator, features=["x"], holdout=None, cv={"folds": 2}).evaluation.cv.pooled.rows == 4


@given(st.integers(1, 10**5), st.integers(1, 64))
def test_many_folds_make_few_tasks(count, cores):
    spans = batches(count, cores)
    assert sum(map(len, spans)) == count == spans[-1].stop and len(spans) <= 32 * cores


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"horizon": 3}, "not used in regression"),
        ({"target": ["rent", "rent"]}, "different"),
        ({"estimator": part("knn", n_neighbors=150)}, "128 rows"),
        ({"estimator": part("random_forest", oob_score=True, bootstrap=False)}, "needs `bootstrap`"),
        ({"estimator": part("bagging", estimator="auto")}, "cannot be part"),
        ({"estimator": part("bagging", estimator=part("ridge", alpah=1))}, "'alpha'"),
        ({"estimator": part("bagging", estimator=STOPPING[2]), "group": "street"}, "cannot obey"),
        ({"estimator": part("voting", estimators=["ridge", "knn"]), "weight": "share"}, "'knn' cannot use weights"),
        ({"estimator": part("lightgbm", objective="poisson"), "target": "debt"}, "negative"),
        ({"preprocessing": {"steps": [part("pca", n_components=9)]}}, "6 columns"),
        ({"preprocessing": {"steps": [part("polynomial", degree=90)]}}, "memory"),
        ({"target": "band", "preprocessing": {"steps": [part("select_k_best", score_func="chi2")]}}, "min_max"),
        ({"group": "lift"}, "cannot be split"),
        ({"target": "band", "estimator": part("voting", estimators=["svm", "knn"], voting="soft")}, "probabilities"),
        ({"target": "band", "estimator": "voting", "metric": "roc_auc"}, "probabilities"),
        ({"target": "band", "estimator": part("logistic", solver="liblinear")}, "one_vs_rest"),
        ({"target": "band", "estimator": part("logistic", class_weight={"hihg": 2})}, "'high'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_work_is_refused_at_submit(table, spec, cause):
    with pytest.raises(InvalidSpec, match=cause):
        direct.order(table, **{"target": "rent", "features": FEATURES, "estimator": "ridge"} | spec)
