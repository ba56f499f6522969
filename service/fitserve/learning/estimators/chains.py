"""Arithmetic as a list of library functions, which a fit runs directly and an artifact holds as they are."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

Chain = list[Callable[[Any], Any]]


def line(slope: Any, intercept: Any) -> Chain:
    return [partial(np.multiply, slope), partial(np.add, intercept)]


def through(chain: Chain, values: Any) -> Any:
    for function in chain:
        values = function(values)
    return values


def as_steps(chain: Chain) -> list[tuple[str, Any]]:
    return [(f"function_{place}", FunctionTransformer(function)) for place, function in enumerate(chain)]


def ending_in(model: Any, chain: Chain, **learned: Any) -> Pipeline:
    """The chain, then a library model that is given the attributes that fitting would have left on it."""
    vars(model).update(learned)
    return Pipeline([*as_steps(chain), ("model", model)])
