"""Anomaly detectors that are more than a library class with the spec's parameters."""

from typing import Any

import numpy as np

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter


class Forest(Adapter):
    """The library scores every row to place its cut-off. Those scores are kept, so that none is worked out twice."""

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model = super().fit(entry, params | {"contamination": "auto"}, matrix, fit)
        model.training_scores_ = -model.score_samples(matrix)
        if params["contamination"] != "auto":
            model.contamination = params["contamination"]
            model.offset_ = np.percentile(-model.training_scores_, 100 * model.contamination)
        return model


class Boundary(Adapter):
    """The library has no `contamination` here, so `threshold_` holds the score above which a row is an outlier."""

    def arguments(self, params: Params, fit: Fit) -> Params:
        return {name: value for name, value in params.items() if name != "contamination"}

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model = super().fit(entry, params, matrix, fit)
        model.training_scores_ = -model.score_samples(matrix)
        if params["contamination"] is not None:
            model.threshold_ = np.quantile(model.training_scores_, 1 - params["contamination"])
        return model


class LocalDensity(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        return params | {"novelty": True}

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model = super().fit(entry, params, matrix, fit)
        model.training_scores_ = -model.negative_outlier_factor_
        return model


ADAPTERS = {
    ("estimator", "isolation_forest"): Forest(),
    ("estimator", "one_class_svm"): Boundary(),
    ("estimator", "local_outlier_factor"): LocalDensity(),
}
