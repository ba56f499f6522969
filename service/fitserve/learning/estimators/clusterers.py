"""Clusterers that are more than a library class with the spec's parameters."""

from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.neighbors import KNeighborsClassifier

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter

NOISE = -1
MOST_ROWS_IN_ONE_BATCH, BATCH_ROWS = 100_000, 4096
MOST_BATCH_RESTARTS = 3
MOST_CORES_MEASURED = 200


class Means(Adapter):
    def build(self, entry: Entry, params: Params, fit: Fit) -> Any:
        params = dict(params)
        size = params.pop("batch_size")
        if size == "all" or (size == "auto" and len(fit.rows) <= MOST_ROWS_IN_ONE_BATCH):
            return super().build(entry, params, fit)
        return MiniBatchKMeans(
            **{name: params[name] for name in ("n_clusters", "init", "max_iter")},
            n_init=MOST_BATCH_RESTARTS if params["n_init"] == "auto" else params["n_init"],
            batch_size=BATCH_ROWS if size == "auto" else size,
            # Moving the centres that hold few rows would lose small clusters.
            reassignment_ratio=0,
            random_state=fit.problem.seed,
        )


class ByNearestRow(Adapter):
    """The library labels only its training rows, so a new row takes the cluster of the nearest."""

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        labels = super().fit(entry, params, matrix, fit).labels_
        model = KNeighborsClassifier(1, metric=params.get("metric", "euclidean")).fit(matrix, labels)
        model.labels_, model.stands_in_ = labels, True
        return model


class Density(ByNearestRow):
    """`reach_` has, for each of `classes_`, how far from its rows a new one may be and still not be noise.

    That is twice the widest core distance in a sample of them, since a new row may fall a little outside those seen.
    """

    def arguments(self, params: Params, fit: Fit) -> Params:
        return params | {"copy": True}

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model = super().fit(entry, params, matrix, fit)
        count = min(max(2, params["min_samples"] or params["min_cluster_size"]), len(matrix))
        classes = np.searchsorted(model.classes_, model.labels_)
        shares = MOST_CORES_MEASURED / np.bincount(classes)
        some = np.flatnonzero(np.random.default_rng(fit.problem.seed).random(len(classes)) < shares[classes])
        model.reach_ = np.full(len(model.classes_), max(params["cluster_selection_epsilon"], 1e-6))
        np.maximum.at(model.reach_, classes[some], 2 * model.kneighbors(matrix[some], count)[0][:, -1])
        return model


ADAPTERS = {
    ("estimator", "kmeans"): Means(),
    ("estimator", "hdbscan"): Density(),
    ("estimator", "spectral"): ByNearestRow(),
}
