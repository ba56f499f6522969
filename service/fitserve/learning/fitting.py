"""Fitting one recipe on some rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fitserve.discovery import discover
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Columns, Rows
from fitserve.learning.estimators import fit_part
from fitserve.learning.output import Output, output_of
from fitserve.learning.preparation import Preparation, prepare


class Fitted(Protocol):
    def output(self, columns: Columns, rows: Rows) -> Output: ...

    def export(self, sample: pd.DataFrame) -> Any:
        """Library objects alone, which give the same answers for a pandas frame."""


@dataclass
class Single:
    """Preprocessing and one estimator."""

    preparation: Preparation
    model: Any
    classes: np.ndarray | None

    def output(self, columns: Columns, rows: Rows) -> Output:
        return output_of(self.model, self.preparation.transform(columns, rows), self.classes)

    def export(self, sample: pd.DataFrame) -> Pipeline:
        return Pipeline([*self.preparation.export(sample), ("model", self.model)])


def fit_single(recipe: Recipe, fit: Fit) -> Single:
    preparation, matrix = prepare(recipe, fit)
    fit = replace(fit, categorical=preparation.categorical())
    return Single(preparation, fit_part("estimator", recipe["estimator"], matrix, fit), fit.classes)


def fit_recipe(recipe: Recipe, fit: Fit) -> Fitted:
    """A kind that does its own preprocessing has `FITTERS = {kind: function}` in a module of `estimators`."""
    fitters: dict[str, Callable[[Recipe, Fit], Fitted]] = {}
    for group in discover("fitserve.learning.estimators", "FITTERS"):
        fitters |= group
    return fitters.get(recipe["estimator"]["kind"], fit_single)(recipe, fit)
