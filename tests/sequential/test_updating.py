import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB

import direct
from fitserve.learning.data import as_pandas
from fitserve.learning.task import Order, find_task
from fitserve.schemas.spec import Holdout
from fitserve.serving.predictor import Predictor
from support import FLAT_FEATURES, body, flats, part, problem, unique


@pytest.fixture
def fit(tmp_path):
    def fit(frame, **spec):
        return Predictor(direct.package(direct.train(direct.stored(frame, tmp_path), **{"cv": None} | spec), tmp_path))

    return fit


@pytest.fixture
def update(tmp_path):
    def update(parent, frame, **fields):
        spec = parent.info.spec.model_copy(update={"parent": parent.ref, "holdout": Holdout()} | fields)
        trained = parent.task.update(parent, Order(spec, {}, direct.stored(frame, tmp_path)), direct.InlineRunner())
        return Predictor(direct.package(trained, tmp_path))

    return update


def shifted(rows, seed):
    """Flats after rents have risen in the north."""
    frame = flats(rows, seed)
    frame["rent"] += 400 * (frame.district == "north")
    return frame.assign(band=np.select([frame.rent < 900, frame.rent < 1100], ["low", "middle"], "high"))


@pytest.mark.parametrize(
    ("target", "estimator"),
    [
        *((target, kind) for target in ("rent", "band") for kind in ("sgd", "lightgbm")),
        ("band", part("sgd", loss="log_loss", batch_size=32, class_weight="balanced", early_stopping=True)),
        ("rent", part("mlp", hidden_layer_sizes=[16], early_stopping=True, learning_rate_init=0.01)),
        ("band", part("mlp", hidden_layer_sizes=[16], max_iter=60, learning_rate_init=0.01)),
        ("band", "naive_bayes"),
    ],
    ids=str,
)
def test_learns_a_change_and_is_served_compiled(fit, update, tmp_path, target, estimator):
    parent, test = (
        fit(flats(), target=target, features=FLAT_FEATURES, estimator=estimator),
        direct.stored(shifted(300, 2), tmp_path).read(),
    )
    answers = parent.output(test).values
    new = update(parent, shifted(1200, 1))
    scores = new.package.evaluation().details["update"]
    if target == "rent":
        assert scores["after"]["rmse"] < 0.6 * scores["before"]["rmse"] and new.file("absolute_errors.bin")
    else:
        assert scores["after"]["accuracy"] > scores["before"]["accuracy"] + 0.05
    assert (scores["rows"], scores["holdout_rows"]) == (960, 240)
    assert new.info.details["serving"]["form"] == "compiled"
    served, stored = new.output(test).values, new.artifact.predict(as_pandas(test[FLAT_FEATURES]))
    assert (np.array(new.info.classes)[served].tolist() if new.info.classes else served) == approx(stored.tolist())
    assert parent.output(test).values == approx(answers)


def test_naive_bayes_equals_one_fit_on_all_the_rows(fit, update):
    frame = flats(600)[["rooms", "rent", "dear"]]
    spec = {"target": "dear", "estimator": "naive_bayes", "preprocessing": {"scale": "none"}, "holdout": None}
    model = update(fit(frame[:200], **spec), frame[200:], holdout=None).artifact[-1]
    whole = GaussianNB().fit(frame[["rooms", "rent"]].to_numpy(), frame.dear)
    assert model.theta_ == approx(whole.theta_) and model.var_ == approx(whole.var_, rel=1e-4)


@pytest.mark.parametrize("kind", ["sgd", "lightgbm", "mlp"])
def test_a_batch_of_one_class_and_a_tiny_rate(fit, update, tmp_path, kind):
    parent, test = (
        fit(flats(), target="band", features=FLAT_FEATURES, estimator=kind),
        direct.stored(flats(100, 3), tmp_path).read(),
    )
    new = update(parent, flats(400, 1).query("band == 'middle'"), learning_rate=1e-9)
    assert new.output(test).values.tolist() == parent.output(test).values.tolist()
    assert new.artifact[-1].get_params() == parent.artifact[-1].get_params()


def test_a_wild_rate_is_flagged(fit, update):
    new = update(
        fit(flats(), target="rent", features=FLAT_FEATURES, estimator="lightgbm"), flats(500, 1), learning_rate=3
    )
    assert [check.code for check in new.package.evaluation().checks] == ["worse_than_parent"]


def test_several_targets(fit, update):
    parent = fit(flats(), target=["band", "dear"], features=FLAT_FEATURES, estimator="sgd")
    scores = update(parent, shifted(800, 1)).package.evaluation().details["update"]
    assert scores["after"]["accuracy"] > scores["before"]["accuracy"]


def test_incremental_pca_learns_a_new_direction(fit, update):
    def cloud(*sizes):
        return pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)) * sizes).add_prefix("x")

    spec = {
        "task": "reduction",
        "estimator": part("incremental_pca", n_components=2),
        "preprocessing": {"scale": "none"},
    }
    scores = update(fit(cloud(5, 1, 0.5, 0.1), **spec), cloud(5, 1, 0.5, 9)).package.evaluation().details["update"]
    assert scores["before"]["explained_variance"] < 0.4 and scores["after"]["explained_variance"] > 0.95


class SmallRunner(direct.InlineRunner):
    memory_bytes = 2**24


@pytest.mark.parametrize("spec", [{}, {"order_by": "day", "refit": True}, {"group": "day"}], ids=str)
def test_sgd_streams_a_sorted_table(tmp_path, spec):
    random = np.random.default_rng(0)
    x = random.normal(size=(20_000, 6))
    frame = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(day=random.integers(0, 50, 20_000), y=np.where(x.sum(axis=1) > 0, "up", "down"))
    )
    frame.loc[:1, "y"] = "rare"
    table = direct.stored(frame.sort_values("y"), tmp_path)
    order = direct.order(table, target="y", estimator="sgd", cv=None, **spec)
    trained = find_task("classification").train(order, SmallRunner())
    streamed, holdout = trained.evaluation.details["streamed"], trained.evaluation.holdout
    assert streamed["sample_rows"] < 4000 and trained.info.classes == ["down", "rare", "up"]
    if "group" in spec:
        assert 14_000 < streamed["rows"] < 17_000
    else:
        assert streamed["rows"] == 20_000 - holdout.rows * ("refit" not in spec)
    assert np.mean(trained.artifact.predict(frame) == frame.y) > 0.985
    held = trained.predictions.filter(pl.col("split") == "holdout")
    assert table.read()["y"].gather(held["row"]).to_list() == held["actual"].to_list()


@pytest.fixture(scope="module")
def digits():
    return load_digits(as_frame=True).frame.sample(frac=1, random_state=0)


def send(server, model, frame, **fields):
    return server.http.post(f"/models/{model}/update", json={"dataset": server.upload(frame)} | fields)


@pytest.mark.parametrize("holdout", [{"fraction": 0.4}, None], ids=["held out", "none held out"])
def test_if_better_takes_a_good_batch_and_no_bad_one(server, digits, holdout):
    name, batch = unique(), digits[100:1700]
    server.train(digits[:100], "target", name=name, estimator=part("sgd", loss="log_loss"), cv=None, holdout=holdout)
    for labels in np.random.default_rng(0).permutation(batch.target), (batch.target + 1) % 10:
        job = server.succeeded(send(server, name, batch.assign(target=labels), promote="if_better"))
        assert not job["result"]["promotion"]["promoted"] and server.model(name)["version"] == 1
        assert "strange_batch" in [check["code"] for check in server.evaluation(job["model"])["checks"]]
    job = server.succeeded(send(server, name, batch, promote="if_better"))
    assert job["result"]["promotion"]["promoted"] and server.model(name)["version"] == 4


def test_an_updated_spec_repeats_the_update(server, digits):
    first, rows = server.train(digits[:100], "target", estimator="sgd", cv=None), digits[1500:]
    second = server.succeeded(send(server, first, digits[100:600], learning_rate=0.01))["model"]
    assert server.model(first.split(":")[0])["model"] == first
    spec = server.model(second)["spec"]
    again = server.succeeded(server.http.post("/train", json=spec | {"name": unique()}))["model"]
    assert (
        spec["parent"] == first
        and server.predict(again, rows)["predictions"] == server.predict(second, rows)["predictions"]
    )
    assert "'estimator'" in problem(server.http.post("/train", json=spec | {"estimator": "mlp"}), 422)


def test_bad_updates_are_refused_at_once(server, digits):
    model, jobs = server.train(digits[:100], "target", estimator="naive_bayes", cv=None), body(server.http.get("/jobs"))
    assert "pixel_3_3" in problem(send(server, model, digits[:50].drop(columns="pixel_3_3")), 422)
    assert "lacks: 11" in problem(send(server, model, digits[:50].assign(target=11)), 422)
    assert "no learning rate" in problem(send(server, model, digits[:50], learning_rate=0.1), 422)
    assert "too few" in problem(send(server, model, digits[:1]), 422)
    assert body(server.http.get("/jobs"))["items"][0]["id"] == jobs["items"][0]["id"]
    assert "'sgd'" in problem(
        send(server, server.train(digits[:100], "target", estimator="knn", cv=None), digits[:50]), 422
    )
