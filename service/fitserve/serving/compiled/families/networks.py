"""Multi-layer perceptrons."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from fitserve.serving.compiled.families.basic import likeliest, probabilities, sigmoid, ufunc
from fitserve.serving.compiled.families.linear import linear
from fitserve.serving.compiled.graph import Graph, Value


def relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0.0)


def activate(graph: Graph, name: str, x: Value) -> Value:
    if name in ("relu", "logistic"):
        return graph.add(relu if name == "relu" else sigmoid, x)
    return x if name == "identity" else graph.add(ufunc, x, name=name)


def last_layer(graph: Graph, fitted: Any, x: Value) -> Value:
    for layer, (weights, bias) in enumerate(zip(fitted.coefs_, fitted.intercepts_, strict=True)):
        x = linear(graph, activate(graph, fitted.activation, x) if layer else x, weights, bias)
    return x


def regressor(graph: Graph, fitted: MLPRegressor, x: Value) -> Value:
    return activate(graph, fitted.out_activation_, last_layer(graph, fitted, x))


OPS = [relu]
RULES = {
    (MLPRegressor, "predict"): regressor,
    (MLPClassifier, "predict_proba"): lambda graph, fitted, x: probabilities(graph, last_layer(graph, fitted, x)),
    (MLPClassifier, "predict"): likeliest,
}
