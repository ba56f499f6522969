"""Classifiers that also learn from rows without a target."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import RBF, RationalQuadratic
from sklearn.metrics import pairwise_distances_argmin

from fitserve import catalogue
from fitserve.catalogue.entry import ANY_TASK
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Rows
from fitserve.learning.estimators import build_part, fit_estimator
from fitserve.learning.fitting import Single
from fitserve.learning.preparation import Preparation, prepare

NO_LABEL = -1


def usable_unlabelled(fit: Fit) -> Rows:
    """Those that share no group with a labelled row outside this fit, and are no later than its last row."""
    problem, rows = fit.problem, fit.problem.unlabelled
    assert problem.truth is not None
    outside = np.setdiff1d(np.arange(len(problem.truth.y)), fit.rows)
    if problem.groups is not None:
        rows = rows[~np.isin(problem.groups[rows], problem.groups[outside])]
    if problem.order is not None and len(outside):
        rows = rows[problem.order[rows] <= problem.order[fit.rows].max()]
    return rows


def prepare_all(recipe: Recipe, fit: Fit) -> tuple[Preparation, Any, Rows, np.ndarray]:
    """The preprocessing, the matrix of labelled and then unlabelled rows, those rows, and their class numbers."""
    problem, settings = fit.problem, recipe["preprocessing"]
    rows = np.concatenate([fit.rows, usable_unlabelled(fit)])
    y = np.concatenate([problem.take(fit.rows).y, np.full(len(rows) - len(fit.rows), NO_LABEL)])
    parts = [catalogue.find("step", step["kind"], problem.task) for step in settings["steps"]]
    if settings["encode"]["kind"] == "target" or any(ANY_TASK not in entry.classes for entry in parts):
        preparation = prepare(recipe, fit)[0]
        return preparation, preparation.transform(problem.columns, rows), rows, y
    return *prepare(recipe, replace(fit, problem=replace(problem, truth=None), rows=rows)), rows, y


def far_reaching(gamma: float) -> Any:
    """The Gaussian kernel, which is zero to a computer a few widths out, over a faint one that never is.

    Without it a row far from all training rows would have probabilities of 0/0. With it the nearest of them decide.
    """
    width = (2 * gamma) ** -0.5
    return RBF(width) + 1e-200 * RationalQuadratic(width, 8) + 1e-300


def fit_graph(recipe: Recipe, fit: Fit) -> Single:
    preparation, matrix, rows, y = prepare_all(recipe, fit)
    model = build_part(recipe["estimator"], fit)
    model.set_params(n_neighbors=min(model.n_neighbors, len(rows))).fit(matrix, y)
    shares = model.label_distributions_
    # A row that no label reached takes after the nearest that one did.
    lost = ~(shares.sum(axis=1) > 0)
    if lost.any():
        shares[lost] = shares[~lost][pairwise_distances_argmin(matrix[lost], matrix[~lost])]
    assert fit.classes is not None
    model.classes_ = fit.classes[model.classes_]
    model.transduction_ = model.classes_[shares.argmax(axis=1)]
    if model.kernel == "rbf":
        model.kernel = far_reaching(model.gamma)
    return Single(preparation, model, fit.classes)


def fit_self_training(recipe: Recipe, fit: Fit) -> Single:
    """The model is the taught estimator itself."""
    preparation, matrix, rows, y = prepare_all(recipe, fit)
    fit, part = replace(fit, categorical=preparation.categorical()), recipe["estimator"]
    taught = part["params"]["estimator"]
    if fit.one_class:
        return Single(preparation, fit_estimator(taught, matrix[: len(fit.rows)], fit), fit.classes)
    teacher = build_part(part, fit).set_params(estimator=build_part(taught, replace(fit, final=False))).fit(matrix, y)
    if not fit.final:
        return Single(preparation, teacher.estimator_, fit.classes)
    # The library marks a row without a label by -1, so it cannot be given the real labels.
    known, truth = teacher.transduction_ != NO_LABEL, fit.problem.take(fit.rows)
    guessed = np.zeros(rows.max() + 1, int)
    guessed[rows[known]] = teacher.transduction_[known]
    fit = replace(fit, problem=replace(fit.problem, truth=replace(truth, y=guessed)), rows=rows[known])
    return Single(preparation, fit_estimator(taught, matrix[known], fit), fit.classes)


FITTERS = {"label_propagation": fit_graph, "label_spreading": fit_graph, "self_training": fit_self_training}
