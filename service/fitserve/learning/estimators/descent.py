"""Gradient descent: step sizes that suit the rows, batches, and early stopping on an honest split."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.extmath import row_norms

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.descent import Sample, descend
from fitserve.learning.estimators import Adapter
from fitserve.learning.inner import library_can_split, validation_split

ROW_RATE, ROW_TOLERANCE = 0.01, 1e-3
"""scikit-learn's `eta0` and `tol`, which suit steps of one row."""


def row_weights(model: Any, y: np.ndarray, fit: Fit) -> np.ndarray:
    """Row and class weights in one."""
    by_class = getattr(model, "class_weight", None)
    weights = np.ones(len(y)) if fit.weights is None else fit.weights
    return weights if by_class is None else weights * compute_sample_weight(by_class, y)


def stop_early(model: Any, matrix: Any, y: np.ndarray, fit: Fit) -> Any:
    """The model after its best pass over the rows, judged on a split that the library cannot make."""
    train, watched = validation_split(fit, model.validation_fraction)
    weights, given = row_weights(model, y, fit), model.get_params()
    # A generator in place of a seed, so that each pass is shuffled afresh.
    changed = {"early_stopping": False, "class_weight": None, "random_state": np.random.RandomState(fit.problem.seed)}
    model.set_params(**{name: value for name, value in changed.items() if name in given})
    classes = {} if fit.classes is None else {"classes": np.unique(y)}
    learned, judged = (matrix[train], y[train]), (matrix[watched], y[watched], weights[watched])
    best, highest, stale = model, -np.inf, 0
    for _ in range(model.max_iter):
        model.partial_fit(*learned, sample_weight=weights[train], **classes)
        if len(watched) < 2:
            continue
        score = model.score(*judged)
        stale = 0 if model.tol is None or score > highest + model.tol else stale + 1
        if score > highest:
            best, highest = deepcopy(model), score
        if stale >= model.n_iter_no_change:
            break
    return best.set_params(random_state=fit.problem.seed)


class Passes(Adapter):
    def learn(self, model: Any, params: Params, matrix: Any, y: np.ndarray, fit: Fit) -> Any:
        if params["early_stopping"] and not library_can_split(fit, params["validation_fraction"]):
            return stop_early(model, matrix, y, fit)
        return model.fit(matrix, y, sample_weight=fit.weights)

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        assert fit.y is not None
        model = self.build(entry, params, fit)
        if not params.get("scale_target"):
            return self.learn(model, params, matrix, fit.y, fit)
        # The wrapper learns the target's scale around a stand-in, whose place the real regressor then takes.
        inner = model.regressor
        model.set_params(regressor=DummyRegressor()).fit(matrix, fit.y)
        scaled = model.transformer_.transform(fit.y.reshape(len(fit.y), -1)).reshape(fit.y.shape)
        model.regressor_ = self.learn(clone(inner), params, matrix, scaled, fit)
        return model.set_params(regressor=inner)


class Linear(Passes):
    def arguments(self, params: Params, fit: Fit) -> Params:
        """Those for steps of one row, which are also how a model that learned in batches is updated."""
        arguments = super().arguments(params, fit)
        usual = "optimal" if fit.classes is not None and params["alpha"] else "invscaling"
        by_row = arguments.pop("batch_size") == 1
        defaults = {"learning_rate": usual, "eta0": ROW_RATE, "tol": ROW_TOLERANCE}
        return arguments | {name: value for name, value in defaults.items() if params[name] == "auto" or not by_row}

    def learn(self, model: Any, params: Params, matrix: Any, y: np.ndarray, fit: Fit) -> Any:
        truth = fit.problem.truth
        if truth is not None and truth.weights is not None and fit.weights is not None:
            # Weights multiply the step, so only their proportions may count.
            weighted = replace(truth, weights=truth.weights / fit.weights.mean())
            fit = replace(fit, problem=replace(fit.problem, truth=weighted))
        if params["eta0"] == "auto" or params["batch_size"] != 1:
            # A row far from the others would make the squared loss overshoot further with each pass.
            decay = len(y) ** model.power_t if model.learning_rate == "invscaling" else 1
            model.eta0 = min(ROW_RATE, decay / (1 + (row_norms(matrix, True) * row_weights(model, y, fit)).max()))
        if params["batch_size"] == 1:
            return super().learn(model, params, matrix, y, fit)
        return self.learn_in_batches(model, params, matrix, y, fit)

    def learn_in_batches(self, model: Any, params: Params, matrix: Any, y: np.ndarray, fit: Fit) -> Any:
        targets, weights = y[:, None], row_weights(model, y, fit)
        if fit.classes is not None:
            model.classes_ = np.unique(y)
            targets = np.where(targets == model.classes_[len(model.classes_) == 2 :], 1.0, -1.0)
        train, watched = Sample(matrix, targets, weights[:, None] / weights.mean()), None
        if params["early_stopping"]:
            learned, judged = validation_split(fit, params["validation_fraction"])
            train, watched = train.take(learned), train.take(judged) if len(judged) else None
        descent = descend(params, train, watched, fit.problem.seed)
        model.coef_ = np.ascontiguousarray(descent.coef[:, 0] if fit.classes is None else descent.coef.T)
        model.intercept_, model.loss_curve_, model.n_iter_ = descent.intercept, descent.losses, len(descent.losses)
        model.n_features_in_, model.t_ = matrix.shape[1], 1.0 + model.n_iter_ * len(y)
        return model


ADAPTERS = {("estimator", "sgd"): Linear(), ("estimator", "mlp"): Passes()}
