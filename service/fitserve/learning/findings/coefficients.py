"""A linear model's coefficients in the columns' own units, with standard errors where the fit has no penalty."""

from typing import Any

import numpy as np
from scipy import sparse

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.fisher import standard_errors
from fitserve.learning.diagnosis.inspection import linear_form
from fitserve.learning.diagnosis.units import own_units
from fitserve.learning.fitting import Single
from fitserve.learning.folds import evenly
from fitserve.learning.metrics import finite
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.models import Coefficient

MOST_COEFFICIENTS, MOST_WITH_ERRORS = 25_000, 1000
METHOD = "inverse Fisher information, taking rows as independent"


def is_maximum_likelihood(estimator: dict[str, Any]) -> bool:
    kind, params = estimator["kind"], estimator["params"]
    if kind == "logistic":
        return params["penalty"] is None and params["class_weight"] is None
    return kind == "linear" and not params["positive"]


def errors_of(run: Run, fitted: Single, form: np.ndarray, contrasts: sparse.csr_array) -> np.ndarray:
    study = run.study
    rows = study.training if run.served is run.scored else np.append(study.training, study.holdout)
    truth, matrix = study.problem.take(rows), fitted.preparation.transform(study.problem.columns, rows)
    y = truth.y.reshape(len(rows), -1) if truth.classes is None else np.unique(truth.y, return_inverse=True)[1]
    weights = np.ones(len(rows)) if truth.weights is None else truth.weights
    intercept = run.choice.recipe["estimator"]["params"]["fit_intercept"]
    return standard_errors(form, matrix, y, weights, contrasts.toarray(), intercept)


@advisory
def add(run: Run, trained: Trained) -> None:
    fitted, study, spec = run.served.fitted, run.study, run.study.spec
    if not isinstance(fitted, Single) or (form := linear_form(fitted.model)) is None or form.size > MOST_COEFFICIENTS:
        return
    if not (units := own_units(fitted.preparation, study.problem.columns, evenly(study.training, 1000))):
        return
    names, contrasts = units
    values = (contrasts @ form.T).T
    errors = np.full(values.shape, np.nan)
    if is_maximum_likelihood(run.choice.recipe["estimator"]) and form.size <= MOST_WITH_ERRORS:
        errors, trained.info.std_error_method = errors_of(run, fitted, form, contrasts), METHOD
    labels: list[Any] = [None]
    if len(form) > 1:
        labels = spec.targets if len(spec.targets) > 1 else fitted.model.classes_.tolist()
    elif fitted.classes is not None and fitted.model.classes_.tolist()[0] == spec.positive_label:
        values = -values
    if np.isfinite(values).all():
        trained.info.coefficients = [
            Coefficient(name=name, value=value, std_error=finite(error), label=label)
            for label, line, spreads in zip(labels, values, errors, strict=True)
            for name, value, error in zip(names, line, spreads, strict=True)
        ]
