"""Turns catalogue entries into fitted library objects.

Most kinds need no code. One that does has a module here with `ADAPTERS = {(role, kind): adapter}`.
"""

from functools import cache
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
import orjson
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import StandardScaler

from fitserve import catalogue
from fitserve.catalogue import Entry, Role
from fitserve.catalogue.entry import Params
from fitserve.discovery import discover
from fitserve.learning.context import Fit


@cache
def library_class(path: str) -> tuple[type, frozenset[str]]:
    found = resolve_name(path)
    return found, frozenset(signature(found).parameters)


def spelled(label: Any) -> str:
    """A label as the key of a JSON object."""
    return label if isinstance(label, str) else orjson.dumps(label).decode()


def class_weights(given: dict[str, float], fit: Fit) -> dict[Any, float]:
    assert fit.problem.truth is not None and fit.problem.truth.classes is not None
    assert fit.classes is not None and fit.y is not None
    known = dict(zip(map(spelled, fit.problem.truth.classes.tolist()), fit.classes.tolist(), strict=True))
    present = set(np.unique(fit.y).tolist())
    return {value: given.get(label, 1.0) for label, value in known.items() if value in present}


class Adapter:
    def arguments(self, params: Params, fit: Fit) -> Params:
        """The library's arguments for the spec's parameters."""
        arguments = {name: tuple(value) if isinstance(value, list) else value for name, value in params.items()}
        if isinstance(params.get("class_weight"), dict):
            arguments["class_weight"] = class_weights(params["class_weight"], fit)
        return arguments

    def build(self, entry: Entry, params: Params, fit: Fit) -> Any:
        made, accepted = library_class(str(entry.class_for(fit.problem.task)))
        seed = {"random_state": fit.problem.seed} if "random_state" in accepted else {}
        arguments = seed | self.arguments(params, fit)
        if arguments.pop("scale_target", False):
            return TransformedTargetRegressor(made(**arguments), transformer=StandardScaler(), check_inverse=False)
        return made(**arguments)

    def fit_arguments(self, entry: Entry, fit: Fit) -> Params:
        return {"sample_weight": fit.weights} if entry.weights and fit.weights is not None else {}

    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model = self.build(entry, params, fit)
        if fit.threads == 1 or not hasattr(model, "n_jobs"):
            return model.fit(matrix, fit.y, **self.fit_arguments(entry, fit))
        serving_jobs = model.n_jobs
        model.set_params(n_jobs=fit.threads).fit(matrix, fit.y, **self.fit_arguments(entry, fit))
        return model.set_params(n_jobs=serving_jobs)


def adapter_for(role: Role, kind: str) -> Adapter:
    return next((group[role, kind] for group in discover(__name__, "ADAPTERS") if (role, kind) in group), Adapter())


def fit_estimator(part: dict[str, Any], matrix: Any, fit: Fit) -> Any:
    """Rows of one class, which many estimators refuse, give a model that always says that class."""
    return DummyClassifier().fit(matrix, fit.y) if fit.one_class else fit_part("estimator", part, matrix, fit)


def build_part(part: dict[str, Any], fit: Fit) -> Any:
    """A resolved estimator as an unfitted library object, for another one to copy and fit."""
    entry = catalogue.find("estimator", part["kind"], fit.problem.task)
    return adapter_for("estimator", entry.kind).build(entry, part["params"], fit)


def fit_part(role: Role, part: dict[str, Any], matrix: Any, fit: Fit) -> Any:
    """Fit a resolved estimator, scaler or step."""
    entry = catalogue.find(role, part["kind"], fit.problem.task)
    return adapter_for(role, entry.kind).fit(entry, part["params"], matrix, fit)
