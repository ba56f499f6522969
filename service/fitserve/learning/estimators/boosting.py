"""Boosted trees that split on categories."""

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter


class HistogramBoosting(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        return super().arguments(params, fit) | {"categorical_features": list(fit.categorical) or None}


class LightGBM(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        # The same trees whatever the number of threads.
        fixed = {"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True}
        return super().arguments(params, fit) | fixed

    def fit_arguments(self, entry: Entry, fit: Fit) -> Params:
        return super().fit_arguments(entry, fit) | {"categorical_feature": list(fit.categorical) or "auto"}


ADAPTERS = {("estimator", "hist_gradient_boosting"): HistogramBoosting(), ("estimator", "lightgbm"): LightGBM()}
