"""The compiled form gives the pipeline's answers."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pytest import approx

import direct
from fitserve import catalogue
from fitserve.learning.data import as_pandas
from fitserve.learning.output import output_of
from fitserve.serving.compiled.families import forests
from fitserve.serving.compiled.program import ARRAYS
from fitserve.serving.predictor import Predictor
from support import FLAT_FEATURES, flats, part

FEW = {"n_estimators": 8}
QUICK = {
    **dict.fromkeys(["random_forest", "extra_trees", "gradient_boosting", "adaboost", "lightgbm"], FEW),
    "hist_gradient_boosting": {"max_iter": 8},
    "mlp": {"max_iter": 15, "hidden_layer_sizes": [8, 4]},
}
WHOLLY_COMPILED = {
    *QUICK,
    *("linear", "ridge", "lasso", "elastic_net", "logistic", "sgd", "linear_svm", "naive_bayes", "decision_tree"),
    "bagging",
}
TARGETS = {"classification": ["dear", "band"], "regression": ["rent"]}
ESTIMATORS = [
    (entry.kind, target)
    for entry in catalogue.entries("estimator")
    for task in entry.classes
    for target in TARGETS.get(task, [])
    if entry.kind not in ("auto", "blend")
]
LIBRARY_STEPS = {"kernel_pca", "lle"}
VARIANTS = [
    ("dear", part("sgd", loss="modified_huber")),
    ("band", part("sgd", loss="modified_huber")),
    ("band", part("sgd", loss="log_loss")),
    ("dear", part("gradient_boosting", loss="exponential", **FEW)),
    ("rent", part("hist_gradient_boosting", loss="poisson", max_iter=8)),
    ("rent", part("lightgbm", min_child_samples=1000, **FEW)),
    ("rent", part("decision_tree", min_samples_split=1000)),
    ("band", part("mlp", activation="tanh", max_iter=5)),
    ("dear", part("mlp", activation="logistic", max_iter=5)),
    ("band", part("bagging", estimator="logistic", max_features=0.6, n_estimators=3)),
    ("band", part("bagging", estimator="linear_svm", n_estimators=3)),
    ("band", part("bagging", max_features=0.5, max_samples=3)),
    ("band", part("voting", estimators=["logistic", "decision_tree", "naive_bayes"], voting="hard")),
    ("dear", part("voting", estimators=["logistic", part("lightgbm", **FEW)], voting="soft", weights=[2, 1])),
    ("rent", part("stacking", estimators=["ridge", "decision_tree"], passthrough=True)),
    ("dear", part("stacking", estimators=["linear_svm", "decision_tree"])),
]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("compiled"), flats(200)
    random = np.random.default_rng(1)
    words = ["sunny", "quiet", "Noisy", "large", "garden", "view", "café"]
    frame["advert"] = [" ".join(random.choice(words, 6)) for _ in range(len(frame))]
    frame["street"] = [f"street {number}" for number in (frame.rent // 60).astype(int) * 7 % 23]
    table = direct.stored(frame, folder)

    def load(target, estimator, features=(*FLAT_FEATURES, "street"), **spec):
        trained = direct.train(table, target=target, features=list(features), estimator=estimator, cv=None, **spec)
        return Predictor(direct.package(trained, folder))

    load.table, load.once = table, cache(lambda target, kind: load(target, part(kind, **QUICK.get(kind, {}))))
    return load


def assert_same_as_pipeline(model, frame):
    classes = model.info.classes and np.array(model.info.classes)
    expected, found = output_of(model.artifact, as_pandas(frame), classes), model.program(model.layout.read(frame))
    for name in "values", "proba", "scores":
        wanted = getattr(expected, name)
        assert getattr(found, name) == (None if wanted is None else approx(wanted, rel=1e-9, abs=1e-9))


def check(load, model, form=None):
    serving = model.info.details["serving"]
    assert serving["form"] in ([form] if form else ["compiled", "partly_compiled"]), serving
    assert_same_as_pipeline(model, load.table.read([feature.name for feature in model.info.features]))


@pytest.mark.parametrize(("kind", "target"), ESTIMATORS)
def test_every_estimator(load, kind, target):
    check(load, load.once(target, kind), "compiled" if kind in WHOLLY_COMPILED else None)


@pytest.mark.parametrize(("target", "estimator"), VARIANTS)
def test_settings_that_change_the_sums(load, target, estimator):
    check(load, load(target, estimator), "compiled")


@pytest.mark.parametrize(
    ("role", "kind"),
    [
        (e.role, e.kind)
        for e in catalogue.entries()
        if e.role in ("scaler", "encoder", "step") and e.supports("classification")
    ],
)
def test_every_kind_of_preprocessing(load, role, kind):
    preprocessing = {"scaler": {"scale": kind}, "encoder": {"encode": kind}, "step": {"steps": [kind]}}[role]
    model = load("band", "logistic", preprocessing=preprocessing)
    check(load, model, "partly_compiled" if kind in LIBRARY_STEPS else "compiled")


@pytest.mark.parametrize("estimator", ["ridge", part("lightgbm", **FEW), "knn"])
@pytest.mark.parametrize("features", [["advert"], ["area", "street", "advert"]])
def test_free_text(load, estimator, features):
    text = part("tfidf", ngram_range=[1, 3], sublinear_tf=True)
    model = load("rent", estimator, features, preprocessing={"text": text})
    check(load, model, "partly_compiled" if estimator == "knn" else "compiled")


def nullable(values):
    return st.none() | values


ODD_ROWS = st.fixed_dictionaries(
    {
        "area": nullable(st.floats(-1e6, 1e6) | st.floats(20, 120)),
        "rooms": nullable(st.integers(-2, 14).map(lambda halves: halves / 2)),
        "district": nullable(st.sampled_from(["north", "centre", "south", "moon"])),
        "lift": nullable(st.booleans()),
        "listed": nullable(st.integers(-(2**53), 2**54) | st.integers(1_700 * 10**12, 1_740 * 10**12)),
        "street": nullable(st.integers(0, 25).map("street {}".format)),
    }
)
TYPES = dict(zip([*FLAT_FEATURES, "street"], [float, float, str, bool, int, str], strict=True))


@pytest.mark.parametrize(("kind", "target"), [case for case in ESTIMATORS if case[1] != "dear"])
@settings(max_examples=2, phases=[Phase.generate])
@given(rows=st.lists(ODD_ROWS, min_size=20, max_size=30))
def test_any_rows(load, kind, target, rows):
    frame = pl.DataFrame(rows, TYPES).cast({"listed": pl.Datetime("us", "UTC")})
    assert_same_as_pipeline(load.once(target, kind), frame)


@pytest.mark.parametrize("kind", ["random_forest", "hist_gradient_boosting", "lightgbm"])
def test_a_row_gets_the_same_bits_alone_and_in_a_large_batch(load, kind):
    model = load.once("band", kind)
    frame = load.table.read([feature.name for feature in model.info.features])
    together = model.output(frame[np.arange(30_000) % frame.height]).proba[-frame.height :]
    assert np.array_equal(np.vstack([model.output(row).proba for row in frame.iter_slices(1)]), together)


def test_a_compiled_model_needs_no_artifact(load):
    model = load("rent", "ridge")
    model.package.fetch("model.joblib").unlink()
    assert len(Predictor(model.package).output(load.table.read([*FLAT_FEATURES, "street"])).values) == 200
    assert all(array.dtype != object for array in np.load(model.package.path(ARRAYS)).values())


def test_a_fault_that_shows_only_on_a_threshold_leaves_the_pipeline_serving(load, monkeypatch):
    right = forests.widened
    monkeypatch.setattr(forests, "widened", lambda thresholds: np.nextafter(right(thresholds), np.inf))
    model = load("rent", "decision_tree", ["area", "rooms"])
    reason = "the compiled form disagreed with the pipeline on values on a threshold"
    assert (model.info.details["serving"], model.program) == ({"form": "pipeline", "reason": reason}, None)
    frame = load.table.read(["area", "rooms"])
    assert model.output(frame).values == approx(model.artifact.predict(as_pandas(frame)))
