"""Scoring new rows: drift, rows seen in training, and comparing two models."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fitserve.learning.diagnosis.drift import drift
from fitserve.learning.diagnosis.fingerprints import fingerprints
from fitserve.schemas.datasets import Feature
from support import FLAT_FEATURES, body, flats, part, problem

FEATURES = [Feature(name=name, type="number") for name in "abc"] + [
    Feature(name=name, type="category") for name in "de"
]


def sample(random, rows):
    numbers = {"a": random.normal(size=rows), "b": random.poisson(1, rows), "c": random.pareto(1, rows)}
    return pl.DataFrame(numbers | {"d": random.choice(list("xxxyz"), rows), "e": random.zipf(1.2, rows).astype(str)})


def drifted(old, new):
    return [line.column for line in drift(FEATURES, old, new) if line.drifted]


@pytest.mark.parametrize("rows", [1, 8, 60, 400])
def test_unchanged_rows_are_seldom_flagged(rows):
    random = np.random.default_rng(0)
    assert sum(bool(drifted(sample(random, 500), sample(random, rows))) for _ in range(60)) <= 1


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("a", pl.col("a") + 0.5),
        ("a", pl.col("a") * 2),
        ("b", pl.when(pl.col("a") > -0.7).then("b")),
        ("d", pl.when(pl.col("a") > -0.7).then("d").otherwise(pl.lit("new"))),
        ("e", pl.col("e") + "!"),
    ],
)
def test_a_changed_column_is_flagged_alone(column, change):
    random = np.random.default_rng(0)
    assert drifted(sample(random, 2000), sample(random, 600).with_columns(change.alias(column))) == [column]


def test_a_certain_but_tiny_shift_is_ignored():
    random = np.random.default_rng(0)
    first = drift(FEATURES[:1], sample(random, 3000), sample(random, 50_000).with_columns(pl.col("a") + 0.15))[0]
    assert first.p_value < 1e-5 and not first.drifted


@given(
    st.lists(
        st.tuples(st.none() | st.integers(-3, 3), st.integers(-3, 3), st.sampled_from(["a", "é", None])), min_size=1
    )
)
def test_rows_share_a_digest_only_where_they_are_equal(rows):
    frame = pl.DataFrame(rows, {"a": pl.Int64, "b": pl.Int64, "c": pl.String}, orient="row")
    digests = fingerprints(frame, "abc")
    assert len(set(digests)) == len(set(rows)) == len(set(zip(digests, rows, strict=True)))
    assert list(fingerprints(frame.reverse().cast({"a": pl.Float64}), "abc")) == list(digests[::-1])


def test_digests_stay_the_same_across_library_releases():
    assert fingerprints(pl.DataFrame({"a": [1.5, None], "b": ["x", None]}), "ab").tolist() == [
        17542756431323187786,
        12909802077948849405,
    ]


def score(server, model, rows, **options):
    return server.http.post("/evaluate", params={"model": model} | options, content=rows.to_csv(index=False))


def test_a_comparison_leaves_out_the_rows_that_either_model_learned(server):
    rows, whole = flats(600), {"features": FLAT_FEATURES, "cv": None, "holdout": None}
    line = server.train(rows[:200], "rent", estimator="ridge", **whole)
    memory = server.train(rows[100:500], "rent", estimator="decision_tree", **whole)

    alone = body(score(server, memory, rows))
    assert alone["rows_seen_in_training"] == 400 and "400" in alone["warnings"][-1]
    assert alone["ci95"]["rmse"][0] < alone["metrics"]["rmse"] < alone["ci95"]["rmse"][1]

    both = body(score(server, memory, rows, against=line))
    assert (both["rows_seen_in_training"], both["comparison"]["rows"], both["comparison"]["better"]) == (500, 100, line)
    ours, theirs = (body(score(server, model, rows[500:]))["metrics"]["rmse"] for model in (memory, line))
    assert both["comparison"]["difference"] == approx(ours - theirs)
    stored = body(
        server.http.post("/evaluate", params={"model": memory, "against": line, "dataset": server.upload(rows)})
    )
    assert stored["comparison"] == both["comparison"]

    none = body(score(server, memory, rows[:505], against=line))["comparison"]
    assert (none["better"], none["difference"], none["rows"]) == (None, None, 5)


def test_models_of_other_kinds_are_compared_on_what_they_share(server, flats_dataset):
    spec = {"cv": None, "features": FLAT_FEATURES}
    soft = server.train(flats_dataset, "dear", estimator="logistic", **spec)
    hard = server.train(flats_dataset, "dear", estimator=part("ridge"), cv=None, features=["lift"], positive_label="no")
    comparison = body(score(server, soft, flats(seed=1).dropna(), against=hard))["comparison"]
    assert (comparison["metric"], comparison["better"]) == ("accuracy", soft)
    other = server.train(flats_dataset, "band", estimator="logistic", **spec)
    assert "cannot be compared" in problem(score(server, soft, flats(), against=other), 422)
