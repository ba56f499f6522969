import numpy as np
import orjson
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import manifold
from sklearn.decomposition import PCA

import direct
from fitserve.errors import InvalidInput
from fitserve.learning.unsupervised.geometry import trustworthiness
from fitserve.schemas.predictions import PredictOptions
from support import FLAT_FEATURES, flats, part
from unlabelled import UNSCALED, Model, blobs, points


def thin(rows=300, columns=8, rank=3):
    random = np.random.default_rng(0)
    strong = random.normal(size=(rows, rank)) * np.arange(1, rank + 1) @ random.normal(size=(rank, columns))
    return points(strong + random.normal(5, 0.01, (rows, columns)))


def back(model, coordinates):
    options = PredictOptions(model="m", inverse=True)
    body = orjson.dumps({"rows": coordinates}, option=orjson.OPT_SERIALIZE_NUMPY)
    frame = model.loaded.task.read_request(model.loaded, body, options)
    return pd.DataFrame(model.loaded.answer(frame, options).rows["predictions"])


@given(st.integers(0, 10_000))
def test_trustworthiness_is_the_librarys(seed):
    x = np.random.default_rng(seed).normal(size=(30, 4))
    assert trustworthiness(x, x[:, :2]) == approx(manifold.trustworthiness(x, x[:, :2]))


@pytest.mark.parametrize(
    "params",
    [{"n_components": 0.9}, {"n_components": 2, "whiten": True}, {"n_components": 2, "svd_solver": "randomized"}],
    ids=str,
)
def test_pca_is_the_librarys(params, tmp_path):
    frame = thin()
    model = Model(tmp_path, frame, "reduction", estimator=part("pca", **params), preprocessing=UNSCALED)
    bare = PCA(**params, random_state=0).fit(frame)
    assert model.predict(frame) == approx(bare.transform(frame))
    assert model.metrics["explained_variance"] == approx(bare.explained_variance_ratio_.sum())
    assert model.score(frame)["explained_variance"] == approx(model.metrics["explained_variance"])


def test_the_inverse_restores_every_type_of_column(tmp_path):
    frame = flats()[FLAT_FEATURES].dropna(subset="area").reset_index(drop=True)
    model = Model(tmp_path, frame, "reduction", estimator="pca")
    restored = back(model, model.predict(frame))
    assert restored[["area", "rooms"]].to_numpy() == approx(frame[["area", "rooms"]].to_numpy())
    assert restored[["district", "lift", "listed"]].equals(frame[["district", "lift", "listed"]])


def test_a_chain_is_undone_step_by_step_or_names_the_step_that_cannot_be(tmp_path):
    frame, first = thin(), {"steps": [part("pca", n_components=4)]}
    model = Model(tmp_path, frame, "reduction", estimator=part("svd", n_components=3), preprocessing=first)
    assert back(model, model.predict(frame)).to_numpy() == approx(frame.to_numpy(), abs=0.1)
    for wrong in [[1, 2]], [[1, 2, None]], [{"x0": 1}], [[1e308] * 3], 3:
        with pytest.raises(InvalidInput):
            back(model, wrong)
    model = Model(tmp_path, frame, "reduction", estimator="lle", preprocessing=first)
    assert model.predict(frame).shape == (300, 2) and model.metrics["explained_variance"] is None
    with pytest.raises(InvalidInput, match="because of 'lle'"):
        back(model, [[0, 0]])


def test_kernel_pca_has_an_inverse_when_asked(tmp_path):
    params = {"n_components": 8, "kernel": "rbf", "gamma": 0.02, "alpha": 1e-4}
    model = Model(tmp_path, thin(), "reduction", estimator=part("kernel_pca", fit_inverse_transform=True, **params))
    assert model.metrics["explained_variance"] > 0.95
    with pytest.raises(InvalidInput, match="fit_inverse_transform"):
        back(Model(tmp_path, thin(), "reduction", estimator=part("kernel_pca", **params)), [[0] * 8])


def test_tsne_places_new_rows_among_their_kind(tmp_path):
    frame, truth = blobs(150, 9 * np.eye(3))
    model = Model(tmp_path, frame[:100], "reduction", estimator=part("tsne", max_iter=300, perplexity=10))
    old, new = model.predict(frame[:100]), model.predict(frame[100:])
    assert old == approx(model.trained.predictions["prediction"].to_numpy())
    assert (truth[np.linalg.norm(new[:, None] - old, axis=2).argmin(axis=1)] == truth[100:]).all()


@pytest.mark.parametrize(
    "estimator", [part("incremental_pca", n_components=3), part("auto", n_components=0.999)], ids=str
)
def test_streaming_learns_from_every_row(estimator, tmp_path, monkeypatch):
    monkeypatch.setattr(direct.InlineRunner, "memory_bytes", 1_000_000)
    frame = thin(4001)
    model = Model(tmp_path, frame, "reduction", estimator=estimator, preprocessing=UNSCALED)
    assert model.details["sample_rows"] < 400 and model.evaluation.train.rows == 4001
    assert model.predict(frame) == approx(PCA(3).fit_transform(frame), abs=1e-3)
