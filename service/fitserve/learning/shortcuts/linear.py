"""Penalised linear models: the rows' products are summed once, or each fit starts where the last one ended."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.linear_model import enet_path

from fitserve.learning.estimators import build_part
from fitserve.learning.estimators.descent import row_weights
from fitserve.learning.output import Output, output_of, widen
from fitserve.learning.shortcuts import Family, Outputs, Shortcut


@dataclass(frozen=True)
class Centred:
    """A least-squares problem with its intercept and weights worked in."""

    matrix: np.ndarray
    y: np.ndarray
    asked: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, family: Family, y: np.ndarray, weights: np.ndarray) -> "Centred":
        shares = weights / weights.sum() * family.variants[0]["fit_intercept"]
        centre, offset = shares @ family.matrix, shares @ y
        matrix, y = family.matrix - centre, y - offset
        if np.any(weights != 1):
            roots = np.sqrt(weights)
            matrix *= roots[:, None]
            y = (y.T * roots).T
        return cls(matrix, y, family.asked - centre, offset)


def ridge(family: Family) -> Outputs:
    fit = family.fit
    assert fit.y is not None
    if sparse.issparse(family.matrix):
        return
    known = np.empty(0) if fit.classes is None else np.unique(fit.y)
    y = fit.y if fit.classes is None else np.where(fit.y[:, None] == known, 1.0, -1.0)
    problem = Centred.of(family, y, row_weights(build_part(family.part(0), fit), fit.y, fit))
    matrix, tall = problem.matrix, len(y) >= problem.matrix.shape[1]
    products = matrix.T @ matrix if tall else matrix @ matrix.T
    right, asked = (matrix.T @ problem.y, problem.asked) if tall else (problem.y, problem.asked @ matrix.T)
    for place, params in enumerate(family.variants):
        factor = linalg.cho_factor(products + params["alpha"] * np.eye(len(products)), check_finite=False)
        scores = asked @ linalg.cho_solve(factor, right) + problem.offset
        if fit.classes is None:
            yield place, Output(scores)
        else:
            yield place, Output(known[scores.argmax(axis=1)], scores=widen(scores, known, len(fit.classes), -np.inf))


def warm_starts(name: str, falling: bool, family: Family) -> Outputs:
    """From the strongest penalty to the weakest. Where a fit does not converge its start matters, so that ends it."""
    fit, places = family.fit, family.rising(name)[:: -1 if falling else 1]
    model = build_part(family.part(0), fit).set_params(warm_start=True)
    for place in places:
        setattr(model, name, family.variants[place][name])
        model.fit(family.matrix, fit.y, sample_weight=fit.weights)
        if np.max(model.n_iter_) >= model.max_iter:
            return
        yield place, output_of(model, family.asked, fit.classes)


def coordinate_descent(family: Family) -> Outputs:
    fit, (rows, width) = family.fit, family.matrix.shape
    assert fit.y is not None
    if sparse.issparse(family.matrix) or rows <= width:
        yield from warm_starts("alpha", True, family)
        return
    problem = Centred.of(family, fit.y, np.ones(rows) if fit.weights is None else fit.weights / fit.weights.mean())
    sums = {"precompute": problem.matrix.T @ problem.matrix, "Xy": problem.matrix.T @ problem.y}
    places, params = family.rising("alpha")[::-1], family.variants[0]
    with warnings.catch_warnings(action="ignore"):
        _, path, _, passes = enet_path(
            problem.matrix,
            problem.y,
            alphas=np.array([family.variants[place]["alpha"] for place in places]),
            l1_ratio=params.get("l1_ratio", 1.0),
            check_input=False,
            return_n_iter=True,
            random_state=fit.problem.seed,
            **sums | {name: params[name] for name in ("positive", "max_iter", "tol", "selection")},
        )
    for place, coef, count in zip(places, path.T, passes, strict=True):
        if count >= params["max_iter"]:
            return
        yield place, Output(problem.asked @ coef + problem.offset)


PATH = Shortcut(("alpha",), coordinate_descent, lambda params: params["alpha"] > 0)
SHORTCUTS = {
    "ridge": Shortcut(
        ("alpha",),
        ridge,
        lambda params: (
            params["alpha"] > 0 and params["solver"] in ("auto", "cholesky", "svd") and not params["positive"]
        ),
    ),
    "lasso": PATH,
    "elastic_net": PATH,
}
