import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import planted
from fitserve import catalogue
from fitserve.learning.checks import leakage
from support import FLAT_FEATURES, flats, part


def by_code(trained):
    return {check.code: check for check in trained.evaluation.checks}


@pytest.mark.parametrize(("code", "name"), [(code, name) for code, cases in planted.FAULTS.items() for name in cases])
def test_a_planted_fault_is_named(fit, code, name):
    table, spec = planted.FAULTS[code][name](np.random.default_rng(0))
    assert code in by_code(fit(table, "y", **spec))


@pytest.mark.parametrize("name", planted.HEALTHY)
def test_a_healthy_model_gets_no_warning(fit, name):
    table, spec = planted.HEALTHY[name](np.random.default_rng(0))
    assert [check for check in fit(table, "y", **spec).evaluation.checks if check.severity == "warning"] == []


def test_advice_names_the_specs_own_settings(fit):
    random = np.random.default_rng(0)
    timid = by_code(fit(planted.straight(random), "y", estimator=part("ridge", alpha=1e5)))
    assert "Lower `alpha` (now 100000" in timid["underfit"].advice
    recognised = by_code(fit(planted.patients(random), "y", estimator="logistic"))["leakage"]
    assert recognised.columns == ["patient"] and "`group`" in recognised.advice


def test_a_table_sorted_by_its_target_is_no_leak(fit):
    table = planted.classes(np.random.default_rng(0)).sort_values("y")
    assert "leakage" not in by_code(fit(table, "y", estimator="logistic", holdout=None))


def test_rows_that_repeat_by_chance_are_no_duplicates(fit):
    table = flats(1000).dropna()[["rooms", "district", "lift", "dear"]]
    assert "duplicate_rows" not in by_code(fit(table, "dear", estimator="logistic"))


def test_unseen_scores_leave_out_the_copies(fit):
    random = np.random.default_rng(0)
    table = planted.copied(random, planted.straight(random), 0.5).reset_index(drop=True)
    holdout = fit(table, "y", estimator=part("knn", n_neighbors=1), cv=None).evaluation.holdout
    train, test = train_test_split(table, test_size=0.2, random_state=0)
    assert holdout.unseen.rows == (~test.y.isin(train.y)).sum()
    assert holdout.unseen.metrics["mse"] == approx(holdout.metrics["mse"] * holdout.rows / holdout.unseen.rows)


def test_each_of_several_targets_is_checked(fit):
    table = flats().assign(deposit=lambda frame: 3 * frame.rent, noise=np.random.default_rng(0).normal(size=400))
    checks = by_code(fit(table, ["rent", "noise"], features=["area", "deposit"], estimator="ridge"))
    assert checks["leakage"].columns == ["deposit"] and checks["underfit"].message.startswith("Target 'noise'")


def test_a_failing_check_does_not_cost_the_model(fit, monkeypatch, caplog):
    monkeypatch.setattr(leakage, "telltales", lambda *_: 1 / 0)
    assert fit(flats(), "rent", features=FLAT_FEATURES, estimator="ridge").evaluation.holdout
    assert "leakage" in caplog.text
    caplog.clear()


QUICK = {"n_estimators": 3, "max_iter": 5}
KINDS = [
    (entry.kind, task)
    for entry in catalogue.entries("estimator")
    for task in ("classification", "regression")
    if entry.supports(task) and entry.class_for(task) and "estimators" not in entry.params_for(task)
]
SPLITS = [{"cv": {"folds": 2}}, {"cv": None, "refit": True}, {"cv": None, "holdout": None}]


@pytest.mark.parametrize(("kind", "task"), KINDS)
def test_every_estimator_gets_its_remarks(fit, kind, task):
    declared = catalogue.find("estimator", kind, task).params_for(task)
    estimator = part(kind, **{name: value for name, value in QUICK.items() if name in declared})
    splits = SPLITS[KINDS.index((kind, task)) % len(SPLITS)]
    target = "band" if task == "classification" else "rent"
    trained = fit(flats(90), target, features=FLAT_FEATURES, estimator=estimator, **splits)
    assert "reference.arrow" in trained.files
    assert not trained.evaluation.holdout or set(trained.evaluation.holdout.ci95) == set(
        trained.evaluation.holdout.metrics
    )


AWKWARD = {
    "six rows": (lambda: flats(6), "rent", {"cv": {"kind": "leave_one_out"}}),
    "text alone": (
        lambda: flats().assign(note=lambda f: "a flat of " + f.rent.astype(str)),
        "dear",
        {"features": ["note"]},
    ),
    "zero weights": (lambda: flats().assign(w=lambda f: f.index % 2), "dear", {"weight": "w"}),
    "empty column": (lambda: flats().assign(area=np.nan), "rent", {}),
    "huge numbers": (lambda: flats().assign(area=lambda f: f.area * 1e150), "rent", {}),
    "in time": (flats, "dear", {"order_by": "listed"}),
    "two groups": (flats, "rent", {"group": "lift", "features": ["area"], "holdout": None, "cv": {"folds": 2}}),
    "repeats": (flats, "rent", {"holdout": None, "cv": {"repeats": 2}}),
    "several labels": (flats, ["dear", "band"], {}),
    "several amounts": (flats, ["rent", "rooms"], {"features": ["area"], "task": "regression"}),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_get_their_remarks(fit, name):
    table, target, spec = AWKWARD[name]
    linear = part("logistic", penalty=None) if "dear" in target else "linear"
    trained = fit(table(), target, **{"features": FLAT_FEATURES, "estimator": linear} | spec)
    assert (trained.evaluation.holdout or trained.evaluation.cv.pooled).ci95


def test_a_forest_reports_what_scikit_learn_does(fit):
    table = planted.classes(np.random.default_rng(0), 300).drop(columns="shop")
    forest = part("random_forest", n_estimators=30, oob_score=True)
    evaluation = fit(table, "y", estimator=forest, cv=None, holdout=None).evaluation
    rows = table.drop(columns="y")
    expected = RandomForestClassifier(30, oob_score=True, random_state=0).fit(rows, table.y)
    assert evaluation.oob.metrics["accuracy"] == approx(expected.oob_score_)
    shares = {one.name: one.value for one in evaluation.feature_importances}
    assert shares == approx(pd.Series(expected.feature_importances_, rows.columns).to_dict())


@pytest.mark.parametrize(
    "estimator",
    [
        part("mlp", max_iter=15),
        part("gradient_boosting", n_estimators=15),
        part("hist_gradient_boosting", max_iter=15, early_stopping=True),
    ],
)
def test_the_loss_curve_falls(fit, estimator):
    losses = fit(flats(), "rent", features=FLAT_FEATURES, estimator=estimator, cv=None).evaluation.loss_curve
    assert len(losses) >= 15 and losses[0] > losses[-1] > 0
