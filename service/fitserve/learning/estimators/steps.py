"""Scalers and steps that are more than a library class with the spec's parameters."""

import math
from functools import partial
from typing import Any

import numpy as np
from sklearn import feature_selection
from sklearn.feature_selection import SelectFromModel
from sklearn.preprocessing import FunctionTransformer

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter, fit_part

NO_VARIANCE = 1e-12
"""As a share of the first component's."""


class Center(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        return {"with_std": False}


class Components(Adapter):
    """Whitening would blow up the rounding noise of a direction without variance, which one-hot columns have."""

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        params = {"whiten": True} | params
        model = super().fit(entry, params, matrix, fit)
        rank = max(1, int(np.sum(model.explained_variance_ > NO_VARIANCE * model.explained_variance_[0])))
        if params["whiten"] and rank < model.n_components_:
            return super().fit(entry, params | {"n_components": rank}, matrix, fit)
        return model


class Clip(Adapter):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        low, high = np.percentile(matrix, params["quantile_range"], axis=0)
        flags = ((matrix == matrix.min(axis=0)) | (matrix == matrix.max(axis=0))).all(axis=0)
        free = flags | (low == high)
        bounds = {"a_min": np.where(free, -np.inf, low), "a_max": np.where(free, np.inf, high)}
        return FunctionTransformer(np.clip, kw_args=bounds, feature_names_out="one-to-one").fit(matrix)


class BestColumns(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        score = getattr(feature_selection, params["score_func"])
        if params["score_func"].startswith("mutual_info"):
            score = partial(score, random_state=fit.problem.seed)
        return params | {"score_func": score}

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        """For several targets, a column counts by its best score."""
        selectors = [Adapter.fit(self, entry, params, matrix, target) for target in fit.targets or [fit]]
        selectors[0].scores_ = np.fmax.reduce([selector.scores_ for selector in selectors])
        return selectors[0]


class FromModel(Adapter):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model, most = fit_part("estimator", params["estimator"], matrix, fit), params["max_features"]
        model = getattr(model, "regressor_", model)
        select = partial(SelectFromModel, model, prefit=True)
        selector = select(threshold=params["threshold"], max_features=most and min(most, matrix.shape[1])).fit(matrix)
        return selector if selector.get_support().any() else select(threshold=-math.inf, max_features=1).fit(matrix)


ADAPTERS = {
    ("scaler", "center"): Center(),
    ("step", "pca"): Components(),
    ("step", "whiten"): Components(),
    ("step", "clip_outliers"): Clip(),
    ("step", "select_k_best"): BestColumns(),
    ("step", "select_from_model"): FromModel(),
}
