"""Every supervised estimator, scaler, encoder and step is fitted, stored, loaded and set beside scikit-learn."""

import pickle
from pkgutil import resolve_name

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import ensemble, linear_model, multiclass, preprocessing, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline

import direct
from fitserve import catalogue
from fitserve.learning.data import Columns
from fitserve.serving.package import ARTIFACT
from fitserve.serving.predictor import Predictor
from support import flats, part

pytestmark = pytest.mark.filterwarnings("ignore")
FEATURES = ["area", "rooms", "district"]
TARGETS = {"classification": ["dear", "band"], "regression": ["rent"]}
SMALL = {"n_estimators": 8, "max_iter": 60}
SOFT = [part("decision_tree", max_depth=3), "logistic"]
ESTIMATORS = [
    pytest.param(entry, task, target, id=f"{entry.kind}-{target}")
    for entry in catalogue.entries("estimator")
    for task, path in entry.classes.items()
    for target in TARGETS.get(task, [])
    if path and not entry.unlabelled
]
FRAME = flats(150).fillna({"district": "west"})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return direct.stored(FRAME, tmp_path_factory.mktemp("table"))


def artifact(table, folder, target, **spec):
    """The stored file, once it is seen to hold nothing of ours and to agree with the fitted and the served model."""
    trained = direct.train(table, target=target, features=FEATURES, cv=None, holdout=None, **spec)
    package, frame = direct.package(trained, folder), table.read(FEATURES)
    loaded = joblib.load(package.path(ARTIFACT))
    assert b"fitserve" not in pickle.dumps(loaded)
    fitted = trained.fitted.output(Columns.of(frame, trained.info.features), np.arange(frame.height)).values
    assert Predictor(package).output(frame).values == approx(fitted)
    same(loaded.predict(FRAME[FEATURES]), fitted if target == "rent" else np.array(trained.info.classes)[fitted])
    return loaded


def same(ours, theirs):
    assert ours.tolist() == (approx(theirs.tolist(), rel=1e-6) if theirs.dtype == float else theirs.tolist())


def plain(*steps, scaler=None, encoder=None):
    numbers = make_pipeline(SimpleImputer(strategy="median"), scaler or preprocessing.StandardScaler())
    encoder = encoder or preprocessing.OneHotEncoder(sparse_output=False)
    return make_pipeline(make_column_transformer((numbers, ["area", "rooms"]), (encoder, ["district"])), *steps)


def agrees(loaded, reference, target):
    rows = FRAME[FEATURES]
    same(loaded.predict(rows), reference.fit(rows, FRAME[target]).predict(rows))
    assert hasattr(loaded, "predict_proba") == hasattr(reference, "predict_proba")
    if hasattr(reference, "predict_proba"):
        assert loaded.predict_proba(rows) == approx(reference.predict_proba(rows), abs=1e-5)


def library(entry, task, params):
    """The entry's class with the library's own defaults, apart from `params`."""
    model = resolve_name(entry.class_for(task))()
    model.set_params(**params | ({"random_state": 0} if "random_state" in model.get_params() else {}))
    if "scale_target" in entry.params_for(task):
        return TransformedTargetRegressor(model, transformer=preprocessing.StandardScaler())
    return model


@pytest.mark.parametrize(("entry", "task", "target"), ESTIMATORS)
def test_an_estimator_with_its_defaults_is_the_librarys(entry, task, target, table, tmp_path):
    params = {name: value for name, value in SMALL.items() if name in entry.params_for(task) and entry.kind != "svm"}
    shared = {"impute": "median", "scale": "standard", "encode": "one_hot"}
    loaded = artifact(table, tmp_path, target, estimator=part(entry.kind, **params), preprocessing=shared)
    declared = set(entry.params_for(task))
    if not declared & {"estimators", "estimator"} and entry.kind not in ("kernel_ridge", "averaged_mlp"):
        agrees(loaded, plain(library(entry, task, params)), target)


def stump(kind=tree.DecisionTreeClassifier):
    return kind(max_depth=3, random_state=0)


def soft():
    return [("tree", stump()), ("logistic", linear_model.LogisticRegression())]


def numeric():
    return [("tree", stump(tree.DecisionTreeRegressor)), ("ridge", linear_model.Ridge())]


PATCHES = {"n_estimators": 6, "max_samples": 0.5, "max_features": 0.8, "bootstrap": False}
COMPOSITES = [
    ("band", part("bagging", **PATCHES), ensemble.BaggingClassifier(**PATCHES, random_state=0)),
    ("rent", part("bagging", estimator="ridge"), ensemble.BaggingRegressor(linear_model.Ridge(), random_state=0)),
    ("band", part("adaboost", n_estimators=6), ensemble.AdaBoostClassifier(n_estimators=6, random_state=0)),
    ("rent", part("adaboost", n_estimators=6), ensemble.AdaBoostRegressor(n_estimators=6, random_state=0)),
    ("band", part("voting", estimators=SOFT), ensemble.VotingClassifier(soft())),
    (
        "band",
        part("voting", estimators=SOFT, voting="soft", weights=[1, 2]),
        ensemble.VotingClassifier(soft(), voting="soft", weights=[1, 2]),
    ),
    ("rent", part("voting", estimators=[SOFT[0], "ridge"]), ensemble.VotingRegressor(numeric())),
    ("band", part("stacking", estimators=SOFT), ensemble.StackingClassifier(soft())),
    (
        "dear",
        part("stacking", estimators=[*SOFT, "svm"], passthrough=True),
        ensemble.StackingClassifier([*soft(), ("svm", svm.SVC())], passthrough=True),
    ),
    (
        "rent",
        part("stacking", estimators=[SOFT[0], "ridge"]),
        ensemble.StackingRegressor(numeric(), linear_model.Ridge()),
    ),
    ("band", "one_vs_rest", multiclass.OneVsRestClassifier(linear_model.LogisticRegression())),
    ("dear", part("one_vs_rest", estimator="svm"), multiclass.OneVsRestClassifier(svm.SVC())),
    ("band", part("one_vs_rest", estimator=SOFT[0]), multiclass.OneVsRestClassifier(stump())),
    ("band", part("one_vs_one", estimator="svm"), multiclass.OneVsOneClassifier(svm.SVC())),
    ("band", part("svm", probability=True), CalibratedClassifierCV(svm.SVC(), ensemble=False)),
    (
        "band",
        part("sgd", loss="modified_huber", alpha=0.1),
        linear_model.SGDClassifier("modified_huber", alpha=0.1, random_state=0),
    ),
    (
        "dear",
        part("logistic", class_weight={"yes": 5}),
        linear_model.LogisticRegression(class_weight={"yes": 5, "no": 1}),
    ),
]


@pytest.mark.parametrize(("target", "estimator", "reference"), COMPOSITES, ids=lambda value: str(value)[:30])
def test_a_composite_is_the_librarys(target, estimator, reference, table, tmp_path):
    shared = {"impute": "median", "scale": "standard", "encode": "one_hot"}
    agrees(artifact(table, tmp_path, target, estimator=estimator, preprocessing=shared), plain(reference), target)


@pytest.mark.parametrize("entry", catalogue.entries("step"), ids=lambda entry: entry.kind)
def test_a_step_is_the_librarys(entry, table, tmp_path):
    params = {"whiten": {"n_components": 3}, "select_k_best": {"k": 2}, "lle": {"n_neighbors": 60}}.get(entry.kind, {})
    loaded = artifact(
        table, tmp_path, "dear", estimator="logistic", preprocessing={"steps": [part(entry.kind, **params)]}
    )
    if entry.kind == "clip_outliers":
        assert loaded[:-1].transform(FRAME[FEATURES].assign(area=1e9)).max() < 4
        return
    if entry.kind == "select_from_model":
        step = resolve_name(entry.class_for("classification"))(ensemble.ExtraTreesClassifier(random_state=0))
    else:
        step = library(entry, "classification", params | ({"whiten": True} if entry.kind == "whiten" else {}))
    agrees(loaded, plain(step, linear_model.LogisticRegression()), "dear")


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [
        ("center", preprocessing.StandardScaler(with_std=False)),
        (part("min_max", feature_range=[-1, 1]), preprocessing.MinMaxScaler((-1, 1))),
        (part("robust", quantile_range=[10, 90]), preprocessing.RobustScaler(quantile_range=(10, 90))),
    ],
)
def test_a_scaler_is_the_librarys(scale, scaler, table, tmp_path):
    loaded = artifact(table, tmp_path, "rent", estimator=part("ridge", alpha=30), preprocessing={"scale": scale})
    agrees(loaded, plain(linear_model.Ridge(30), scaler=scaler), "rent")


@pytest.mark.parametrize(("target", "smooth"), [("rent", "auto"), ("dear", 7), ("band", "auto")])
def test_target_encoding_is_the_librarys(target, smooth, table, tmp_path):
    settings = {"encode": part("target", smooth=smooth), "scale": "none"}
    loaded = artifact(table, tmp_path, target, estimator="ridge", preprocessing=settings)
    numbers = target == "rent"
    folds = (KFold if numbers else StratifiedKFold)(5, shuffle=True, random_state=0)
    model = linear_model.Ridge() if numbers else linear_model.RidgeClassifier()
    encoder = preprocessing.TargetEncoder(smooth=smooth, cv=folds)
    reference = plain(model, scaler=preprocessing.FunctionTransformer(), encoder=encoder)
    agrees(loaded, reference, target)
    unseen = pd.DataFrame({"area": [50.0], "rooms": [2], "district": ["moon"]})
    assert loaded[:-1].transform(unseen) == approx(reference[:-1].transform(unseen))


def test_whitening_drops_directions_without_variance(table, tmp_path):
    loaded = artifact(table, tmp_path, "rent", estimator="knn", preprocessing={"steps": ["whiten"]})
    assert np.cov(loaded[:-1].transform(FRAME[FEATURES]).T) == approx(np.eye(5), abs=1e-9)
    assert np.abs(loaded[:-1].transform(FRAME[FEATURES].assign(district="moon"))).max() < 10
