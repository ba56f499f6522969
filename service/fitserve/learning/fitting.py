"""Fitting one recipe on some rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import pandas as pd
from sklearn.base import clone
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import Pipeline

from fitserve.catalogue import Part
from fitserve.discovery import discover
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Columns, Rows
from fitserve.learning.estimators import fit_estimator
from fitserve.learning.output import Labels, Output, output_of
from fitserve.learning.preparation import Preparation, prepare

JOINT_REGRESSORS = "decision_tree", "random_forest", "extra_trees", "knn", "mlp"
"""These learn several numbers in one model. The others are fitted once for each target."""


class Fitted(Protocol):
    def output(self, columns: Columns, rows: Rows) -> Output: ...

    def export(self, sample: pd.DataFrame) -> Any:
        """Library objects alone, which give the same answers for a pandas frame."""


@dataclass
class Single:
    """Preprocessing and one estimator."""

    preparation: Preparation
    model: Any
    classes: Labels

    def output(self, columns: Columns, rows: Rows) -> Output:
        return output_of(self.model, self.preparation.transform(columns, rows), self.classes)

    def export(self, sample: pd.DataFrame) -> Pipeline:
        return Pipeline([*self.preparation.export(sample), ("model", self.model)])


def fit_model(part: Part, matrix: Any, fit: Fit) -> Any:
    """An estimator for one target or several."""
    regression = fit.labels is None
    if not fit.targets or (regression and part["kind"] in JOINT_REGRESSORS):
        return fit_estimator(part, matrix, fit)
    members = [fit_estimator(part, matrix, target) for target in fit.targets]
    model = (MultiOutputRegressor if regression else MultiOutputClassifier)(clone(members[0]))
    model.estimators_, model.n_features_in_ = members, matrix.shape[1]
    if not regression:
        model.classes_ = [member.classes_ for member in members]
    return model


def fit_single(recipe: Recipe, fit: Fit) -> Single:
    preparation, matrix = prepare(recipe, fit)
    fit = replace(fit, categorical=preparation.categorical())
    return Single(preparation, fit_model(recipe["estimator"], matrix, fit), fit.labels)


def fitters() -> dict[str, Callable[[Recipe, Fit], Fitted]]:
    """A kind that does its own preprocessing has `FITTERS = {kind: function}` in a module of `estimators`."""
    return {kind: fit for group in discover("fitserve.learning.estimators", "FITTERS") for kind, fit in group.items()}


def fit_recipe(recipe: Recipe, fit: Fit) -> Fitted:
    return fitters().get(recipe["estimator"]["kind"], fit_single)(recipe, fit)
