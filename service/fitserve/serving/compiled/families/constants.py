"""Estimators that say the same of every row."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from fitserve.serving.compiled.graph import Graph, Unsupported, Value
from fitserve.serving.compiled.program import call_library


def constant(x: np.ndarray, line: np.ndarray) -> np.ndarray:
    return line.repeat(len(x), 0)


def dummy(method: str, graph: Graph, fitted: Any, x: Any) -> Value:
    if fitted.strategy in ("stratified", "uniform"):
        raise Unsupported("the answers are drawn at random")
    return graph.add(constant, graph.numbers, line=call_library(fitted, method, False, np.zeros((1, 1))))


OPS = [constant]
RULES = {
    (DummyClassifier, "predict_proba"): partial(dummy, "predict_proba"),
    (DummyClassifier, "predict"): partial(dummy, "predict"),
    (DummyRegressor, "predict"): partial(dummy, "predict"),
}
