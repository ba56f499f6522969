"""Probabilities for a support vector machine, from a sigmoid fitted to its scores on inner folds."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter
from fitserve.learning.inner import inner_folds, validation_split

FOLDS = 5


class Kernel(Adapter):
    def build(self, entry: Entry, params: Params, fit: Fit) -> Any:
        machine = super().build(entry, {name: value for name, value in params.items() if name != "probability"}, fit)
        return CalibratedClassifierCV(machine, cv=FOLDS, ensemble=False) if params.get("probability") else machine

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        if not params.get("probability"):
            return super().fit(entry, params, matrix, fit)
        assert fit.y is not None
        folds, classes = inner_folds(fit, FOLDS, shuffle=False), len(np.unique(fit.y))
        # The library pools the folds' scores only where they cover every row and each fold knows every class.
        pooled = sum(len(test) for _, test in folds) == len(fit.y)
        pooled &= all(len(np.unique(fit.y[train])) == classes for train, _ in folds)
        model = self.build(entry, params, fit)
        model.set_params(cv=folds if pooled else [validation_split(fit, 1 / FOLDS)], ensemble=not pooled)
        return model.fit(matrix, fit.y, **self.fit_arguments(entry, fit)).set_params(cv=FOLDS)


ADAPTERS = {("estimator", "svm"): Kernel()}
