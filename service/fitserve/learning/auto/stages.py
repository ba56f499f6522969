"""One fit that passes through many settings: a path of penalties, or a model that grows round by round.

A stager yields the value of one parameter and what the model then says of the test rows. It does no more work
than its caller asks for.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import lightgbm
import numpy as np

from fitserve import catalogue
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import adapter_for, fit_part
from fitserve.learning.estimators.averaged_mlp import Committee
from fitserve.learning.estimators.blend import as_shares, reading, response_of
from fitserve.learning.estimators.chains import through
from fitserve.learning.estimators.kernel_ridge import Machine

Stages = Iterator[tuple[float, np.ndarray]]
Stager = Callable[[Params, Sequence[float], Any, Any, Fit], Stages]

STAGED = {"lightgbm": "n_estimators", "extra_trees": "n_estimators", "averaged_mlp": "steps"}
"""The kinds that grow, with the parameter that counts their rounds."""
PENALTIES = {"logistic": "C", "ridge": "alpha", "kernel_ridge": "alpha"}


def unfitted(estimator: Params, fit: Fit) -> tuple[Any, Params]:
    """The library's estimator, and the arguments of its `fit`."""
    entry = catalogue.find("estimator", estimator["kind"], fit.problem.task)
    adapter = adapter_for("estimator", entry.kind)
    return adapter.build(entry, estimator["params"], fit), adapter.fit_arguments(entry, fit)


def asked(model: Any, test: Any, fit: Fit) -> np.ndarray:
    return through(reading(model, fit), getattr(model, response_of(model))(test))


def ridge(estimator: Params, values: Sequence[float], matrix: Any, test: Any, fit: Fit) -> Stages:
    assert fit.y is not None
    if not isinstance(matrix, np.ndarray):
        for alpha in values:
            model = fit_part(
                "estimator", {"kind": "ridge", "params": estimator["params"] | {"alpha": alpha}}, matrix, fit
            )
            yield alpha, asked(model, test, fit)
        return
    centre, mean = np.average(matrix, 0, fit.weights), np.average(fit.y, 0, fit.weights)
    rows, y, test = matrix - centre, fit.y - mean, test - centre
    if fit.weights is not None:
        rows, y = rows * np.sqrt(fit.weights)[:, None], y * np.sqrt(fit.weights)
    gram, y, test = (
        (rows.T @ rows, rows.T @ y, test) if len(rows) > rows.shape[1] else (rows @ rows.T, y, test @ rows.T)
    )
    for alpha in values:
        yield alpha, (test @ np.linalg.solve(gram + alpha * np.eye(len(gram)), y) + mean)[:, None]


def logistic(estimator: Params, values: Sequence[float], matrix: Any, test: Any, fit: Fit) -> Stages:
    model, arguments = unfitted(estimator, fit)
    for strength in values:
        yield strength, asked(model.set_params(C=strength, warm_start=True).fit(matrix, fit.y, **arguments), test, fit)


def kernel_ridge(estimator: Params, values: Sequence[float], matrix: Any, test: Any, fit: Fit) -> Stages:
    machine = Machine.of(estimator["params"], matrix, fit)
    kernel = machine.kernel(through(machine.placing, test), np.float32)
    shares = []
    if machine.binarizer is not None and fit.classes is not None:
        shares = as_shares(machine.binarizer.classes_, len(fit.classes), probabilities=False)
    for alpha, (dual, mean) in zip(values, machine.solutions(values), strict=True):
        size = np.abs(dual).max() or 1.0
        yield alpha, through(shares, size * (kernel @ (dual / size).astype(np.float32)).astype(float) + mean)


def averaged_mlp(estimator: Params, values: Sequence[float], matrix: Any, test: Any, fit: Fit) -> Stages:
    committee = Committee(estimator["params"] | {"steps": values[-1]}, matrix, fit)
    for step in committee.train():
        if step in values:
            yield step, asked(committee.model(), test, fit)


def extra_trees(estimator: Params, values: Sequence[float], matrix: Any, test: Any, fit: Fit) -> Stages:
    model, arguments = unfitted(estimator, fit)
    for trees in values:
        model.set_params(n_estimators=trees, warm_start=True).fit(matrix, fit.y, **arguments)
        yield trees, asked(model, test, fit)


def boosting(estimator: Params, values: Sequence[float], matrix: Any, test: Any, fit: Fit) -> Stages:
    """LightGBM's own interface keeps the test rows' scores up to date, and never writes the trees out as text."""
    assert fit.y is not None
    model, arguments = unfitted(estimator, fit)
    ignored = "class_weight", "importance_type", "n_estimators"
    params = {name: value for name, value in model.get_params().items() if name not in ignored and value is not None}
    y, shares = fit.y, []
    if fit.classes is not None:
        known, y = np.unique(fit.y, return_inverse=True)
        params |= {"objective": "binary"} if len(known) == 2 else {"objective": "multiclass", "num_class": len(known)}
        shares = as_shares(known, len(fit.classes), probabilities=True)
    params["metric"] = "None"
    categories = arguments["categorical_feature"]
    training = lightgbm.Dataset(matrix, y, weight=fit.weights, categorical_feature=categories, params=params)
    booster = lightgbm.Booster(params, training)
    booster.add_valid(training.create_valid(test), "test")
    seen: list[np.ndarray] = []

    def note(predictions: np.ndarray, rows: Any) -> list[Any]:
        seen.append(np.array(predictions).reshape(test.shape[0], -1))
        return []

    for rounds in range(1, int(values[-1]) + 1):
        booster.update()
        if rounds in values:
            booster.eval_valid(note)
            said = seen.pop()
            yield rounds, through(shares, np.hstack([1 - said, said]) if params.get("objective") == "binary" else said)


STAGERS: dict[str, Stager] = {
    "ridge": ridge,
    "logistic": logistic,
    "kernel_ridge": kernel_ridge,
    "averaged_mlp": averaged_mlp,
    "extra_trees": extra_trees,
    "lightgbm": boosting,
}
