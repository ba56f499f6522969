"""Boosted trees: splits on categories, and early stopping on an honest split."""

from typing import Any

import numpy as np
from sklearn.metrics import log_loss, mean_pinball_loss, mean_squared_error

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter
from fitserve.learning.inner import library_can_split, validation_split

STOPS_EARLY_ABOVE = 10_000
"""Rows, where histogram boosting's `early_stopping` is "auto"."""


class Watcher:
    """Gradient boosting's rule for stopping, as a monitor of rows that we chose."""

    def __init__(self, params: Params, matrix: Any, fit: Fit) -> None:
        self.params, self.matrix, self.fit = params, matrix, fit
        self.stages: Any = None
        self.losses: list[float] = []

    def __call__(self, stage: int, model: Any, _: Any) -> bool:
        self.stages = self.stages or getattr(model, "staged_predict_proba", model.staged_predict)(self.matrix)
        said, y, weights, params = next(self.stages), self.fit.y, self.fit.weights, self.params
        if self.fit.classes is not None:
            loss = log_loss(y, said, sample_weight=weights, labels=model.classes_)
        elif params["loss"] == "squared_error":
            loss = mean_squared_error(y, said, sample_weight=weights)
        else:
            level = params["alpha"] if params["loss"] == "quantile" else 0.5
            loss = mean_pinball_loss(y, said, sample_weight=weights, alpha=level)
        recent = self.losses[-params["n_iter_no_change"] :]
        self.losses.append(loss)
        return len(recent) == params["n_iter_no_change"] and loss + params["tol"] >= np.max(recent)


class ExactBoosting(Adapter):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        if not entry.splits_rows(params) or library_can_split(fit, params["validation_fraction"]):
            return super().fit(entry, params, matrix, fit)
        train, watched = validation_split(fit, params["validation_fraction"])
        monitor, learned = Watcher(params, matrix[watched], fit.part(watched)), fit.part(train)
        model = self.build(entry, params | {"n_iter_no_change": None}, fit)
        return model.fit(matrix[train], learned.y, learned.weights, monitor if len(watched) else None)


class HistogramBoosting(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        arguments = super().arguments(params, fit) | {"categorical_features": list(fit.categorical) or None}
        stops = params["early_stopping"] and library_can_split(fit, params["validation_fraction"])
        return arguments if stops else arguments | {"early_stopping": False}

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        stops = len(fit.rows) > STOPS_EARLY_ABOVE if params["early_stopping"] == "auto" else params["early_stopping"]
        if not stops or library_can_split(fit, params["validation_fraction"]):
            return super().fit(entry, params, matrix, fit)
        train, watched = validation_split(fit, params["validation_fraction"])
        learned, judged = fit.part(train), fit.part(watched)
        validation = {"X_val": matrix[watched], "y_val": judged.y, "sample_weight_val": judged.weights}
        model = self.build(entry, params, fit).set_params(early_stopping=len(watched) > 0)
        return model.fit(matrix[train], learned.y, learned.weights, **validation if len(watched) else {})


class LightGBM(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        # The same trees whatever the number of threads.
        fixed = {"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True}
        return super().arguments(params, fit) | fixed

    def fit_arguments(self, entry: Entry, fit: Fit) -> Params:
        return super().fit_arguments(entry, fit) | {"categorical_feature": list(fit.categorical) or "auto"}


ADAPTERS = {
    ("estimator", "gradient_boosting"): ExactBoosting(),
    ("estimator", "hist_gradient_boosting"): HistogramBoosting(),
    ("estimator", "lightgbm"): LightGBM(),
}
