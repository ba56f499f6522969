"""Logistic regression along `C`: from one optimum, a step or two of Newton's method reach the next."""

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils.class_weight import compute_class_weight

from fitserve.learning.estimators import fit_part
from fitserve.learning.output import Output, output_of
from fitserve.learning.shortcuts import Family, Outputs, Shortcut
from fitserve.learning.shortcuts.linear import warm_starts

MOST_COLUMNS, MOST_STEPS = 150, 30
MOST_CURVATURE_ROWS = 50_000


def newton(family: Family) -> Outputs:
    fit, params, places = family.fit, family.variants[0], family.rising("C")
    assert fit.y is not None
    # The weakest penalty is the hardest for the spec's solver. If it converges there, it finds these optima too.
    model = fit_part("estimator", family.part(places[-1]), family.matrix, fit)
    yield places[-1], output_of(model, family.asked, fit.classes)
    if np.max(model.n_iter_) >= model.max_iter:
        return
    matrix, weights = family.matrix, np.ones(len(fit.y)) if fit.weights is None else fit.weights
    weights = (
        weights * compute_class_weight(model.class_weight, classes=fit.classes, y=fit.y, sample_weight=weights)[fit.y]
    )
    total, intercept = weights.sum(), float(params["fit_intercept"])
    # A sample's curvature is close enough to steer by; the gradient, which decides where the steps end, is exact.
    sampled = slice(None, None, -(-len(weights) // MOST_CURVATURE_ROWS))
    sample = np.column_stack([matrix[sampled], np.full(len(weights[sampled]), intercept)])
    coef = np.zeros(sample.shape[1])

    def slope() -> tuple[np.ndarray, np.ndarray]:
        chances = expit(matrix @ coef[:-1] + coef[-1])
        errors = weights * (chances - fit.y)
        return chances[sampled], np.append(errors @ matrix, errors.sum() * intercept) / total

    chances, unpenalised = slope()
    for place in places[:-1]:
        penalty = np.append(np.full(len(coef) - 1, 1 / (family.variants[place]["C"] * total)), 1 - intercept)
        for step in range(MOST_STEPS):
            gradient = unpenalised + penalty * coef
            if step and np.abs(gradient).max() <= max(params["tol"], 1e-10):
                break
            # Between neighbouring optima the curvature barely moves, so the first step borrows the last one's.
            if step or place == places[0]:
                spread = weights[sampled] * chances * (1 - chances) / weights[sampled].sum()
                scaled = sample * np.sqrt(spread)[:, None]
                curvature = scaled.T @ scaled
            coef -= np.linalg.solve(curvature + np.diag(penalty), gradient)
            chances, unpenalised = slope()
        else:
            return
        positive = expit(family.asked @ coef[:-1] + coef[-1])
        yield place, Output((positive > 0.5).astype(int), np.column_stack([1 - positive, positive]))


def along_c(family: Family) -> Outputs:
    params, classes, matrix = family.variants[0], family.fit.classes, family.matrix
    smooth = params["penalty"] != "l1" and not params["l1_ratio"]
    narrow = not sparse.issparse(matrix) and matrix.shape[1] <= MOST_COLUMNS
    binary = classes is not None and len(classes) == 2
    return newton(family) if smooth and narrow and binary else warm_starts("C", False, family)


SHORTCUTS = {
    "logistic": Shortcut(("C",), along_c, lambda params: bool(params["penalty"]) and params["solver"] != "liblinear")
}
