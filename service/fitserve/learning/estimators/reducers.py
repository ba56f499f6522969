"""Reducers that are more than a library class with the spec's parameters."""

from typing import Any

from sklearn.neighbors import KNeighborsRegressor

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter
from fitserve.learning.estimators.steps import Components

NEIGHBOURS = 3


class AmongNeighbours(Adapter):
    """The library places only its training rows, so a new row goes among the nearest, and nearer to the nearer."""

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        embedding = super().fit(entry, params, matrix, fit).embedding_.astype(float)
        model = KNeighborsRegressor(min(NEIGHBOURS, len(matrix)), weights="distance", metric=params["metric"])
        model.fit(matrix, embedding)
        model.embedding_, model.stands_in_ = embedding, True
        return model


ADAPTERS = {
    ("estimator", "pca"): Components(),
    ("estimator", "incremental_pca"): Components(),
    ("estimator", "tsne"): AmongNeighbours(),
}
