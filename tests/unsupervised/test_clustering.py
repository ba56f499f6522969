import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.cluster import HDBSCAN, KMeans, MiniBatchKMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture

from fitserve.learning.estimators import clusterers
from fitserve.learning.unsupervised.geometry import distances, silhouette
from support import part
from unlabelled import UNSCALED, Model, blobs, points


@given(st.integers(0, 10_000), st.integers(2, 6))
def test_the_silhouette_is_the_librarys(seed, clusters):
    random = np.random.default_rng(seed)
    x, labels = random.integers(0, 4, (20, 2)).astype(float), random.integers(0, clusters, 20)
    labels[:2] = 0, 1
    assert silhouette(distances(x), labels) == approx(silhouette_score(x, labels), abs=1e-6)


@pytest.mark.parametrize("count", [2, 5, 12])
def test_auto_finds_the_number_of_clusters_and_its_spec_repeats_it(count, tmp_path):
    frame, truth = blobs(40 * count, 12 * np.eye(count))
    model = Model(tmp_path, frame, "clustering")
    assert model.metrics["clusters"] == model.evaluation.search.best_params["n_clusters"] == count
    assert adjusted_rand_score(truth, model.predict(frame)) == 1
    spec = model.loaded.info.spec.model_dump(exclude={"task"})
    assert (Model(tmp_path, frame, "clustering", **spec).predict(frame) == model.predict(frame)).all()


def test_kmeans_is_the_librarys_and_lists_each_rows_cluster(tmp_path):
    frame = blobs()[0]
    model = Model(tmp_path, frame, "clustering", estimator=part("kmeans", n_clusters=5), preprocessing=UNSCALED)
    bare = KMeans(5, random_state=0).fit(frame)
    assert model.trained.predictions["prediction"].to_list() == bare.labels_.tolist()
    assert model.loaded.artifact.predict(frame).tolist() == bare.labels_.tolist()
    assert model.metrics["silhouette"] == approx(silhouette_score(frame, bare.labels_))


def test_a_large_table_is_learned_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(clusterers, "MOST_ROWS_IN_ONE_BATCH", 100)
    frame, truth = blobs()
    model = Model(tmp_path, frame, "clustering", estimator=part("kmeans", n_clusters=3))
    assert isinstance(model.loaded.artifact[-1], MiniBatchKMeans)
    assert adjusted_rand_score(truth, model.predict(frame)) == 1


def test_a_mixture_gives_memberships_and_can_be_searched_by_bic(tmp_path):
    frame, search = blobs()[0], {"space": {"n_components": [1, 2, 3, 6, 1000]}}
    spec = {"estimator": "gaussian_mixture", "preprocessing": UNSCALED, "metric": "bic", "search": search}
    model, bare = Model(tmp_path, frame, "clustering", **spec), GaussianMixture(3, random_state=0).fit(frame)
    assert model.evaluation.search.best_params == {"n_components": 3}
    assert "300 training rows" in model.evaluation.search.candidates[-1].error
    assert model.answer(frame).rows["probabilities"] == approx(bare.predict_proba(frame))
    assert model.metrics["bic"] == approx(bare.bic(frame))


def test_hdbscan_keeps_its_labels_and_calls_a_far_row_noise(tmp_path):
    frame = blobs()[0]
    model = Model(tmp_path, frame, "clustering", estimator="hdbscan", preprocessing=UNSCALED)
    assert (model.predict(frame) == HDBSCAN(copy=True).fit(frame).labels_).all()
    assert model.metrics["clusters"] == 3
    far = model.answer(points([[90.0, 0.0]]))
    assert far.rows["predictions"].tolist() == [-1] and "nearest neighbours" in far.warnings[0]


def test_a_target_only_scores_and_may_have_gaps(tmp_path):
    frame, truth = blobs()
    frame["kind"] = np.where(np.arange(300) % 3, np.array(["a", "b", "c"])[truth], None)
    model = Model(tmp_path, frame, "clustering", target="kind", estimator=part("kmeans", n_clusters=3), refit=True)
    assert model.evaluation.train.rows == 240 and model.loaded.info.spec.features == ["x0", "x1"]
    assert model.evaluation.holdout.metrics["adjusted_rand"] == model.evaluation.cv.metrics["adjusted_rand"].mean == 1
    assert sum(cluster["rows"] for cluster in model.details["clusters"]) == 300
    assert model.score(frame.assign(kind=np.arange(300) % 2))["adjusted_rand"] < 0.1


def test_traits_name_what_sets_a_cluster_apart(tmp_path):
    random, rich = np.random.default_rng(0), np.arange(400) < 100
    frame = pd.DataFrame(
        {
            "noise": random.normal(size=400),
            "spend": np.where(rich, 900, 100) + random.normal(0, 10, 400),
            "plan": np.where(rich, "gold", "free"),
        }
    )
    model = Model(tmp_path, frame, "clustering", estimator=part("kmeans", n_clusters=2, n_init=10))
    small = min(model.details["clusters"], key=lambda cluster: cluster["rows"])
    traits = {trait["column"]: trait for trait in small["traits"]}
    assert set(traits) == {"spend", "plan"}
    assert (traits["spend"]["mean"], traits["spend"]["overall"]) == approx(
        (frame.spend[:100].mean(), frame.spend.mean())
    )
    assert (traits["plan"]["part"], traits["plan"]["mean"], traits["plan"]["overall"]) == ("gold", 1, 0.25)


def test_rows_without_groups_get_a_warning(tmp_path):
    assert Model(tmp_path, points(np.random.default_rng(0).normal(size=(200, 8))), "clustering").checks == [
        "weak_clusters"
    ]
