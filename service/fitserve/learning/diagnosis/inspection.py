"""Looking inside a model."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVC

from fitserve.learning.preparation import Preparation
from fitserve.schemas.datasets import Feature
from fitserve.schemas.spec import TrainSpec


def is_supervised(spec: TrainSpec) -> bool:
    return spec.task in ("classification", "regression")


def predicts_one_column(spec: TrainSpec) -> bool:
    return is_supervised(spec) and len(spec.targets) == 1


def unwrapped(model: Any) -> Any:
    """The estimator itself, where it learned a scaled target."""
    return model.regressor_ if isinstance(model, TransformedTargetRegressor) else model


def linear_form(model: Any) -> np.ndarray | None:
    """A line for each of a linear model's outputs: the intercept, then the weight of each prepared column."""
    if isinstance(model, MultiOutputRegressor):
        forms = [form for member in model.estimators_ if (form := linear_form(member)) is not None]
        return np.vstack(forms) if forms else None
    inner = unwrapped(model)
    # With more classes, a kernel machine's weights belong to pairs of them.
    if not hasattr(inner, "coef_") or (isinstance(inner, SVC) and len(inner.classes_) > 2):
        return None
    weights = np.atleast_2d(inner.coef_.toarray() if sparse.issparse(inner.coef_) else inner.coef_)
    form = np.column_stack([np.broadcast_to(inner.intercept_, len(weights)), weights]).astype(float)
    if inner is not model:
        form *= model.transformer_.scale_[:, None]
        form[:, 0] += model.transformer_.mean_
    return form


def owners(preparation: Preparation, features: list[Feature]) -> list[int] | None:
    """For each column that the estimator sees, the place of the feature behind it; None where steps mix them."""
    places = {feature.name: place for place, feature in enumerate(features)}
    return None if preparation.steps else [places[name] for name, _ in preparation.terms()]
