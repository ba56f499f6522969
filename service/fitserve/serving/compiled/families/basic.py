"""Operations that many families use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from fitserve.serving.compiled.graph import Graph, Unsupported, Value
from fitserve.serving.compiled.program import Declined, require_finite


def take(x: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return x.take(columns, 1)


def join(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, 1)


def fill(x: np.ndarray, values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(x)
    return np.where(gaps, values, x) if np.count_nonzero(gaps) else x


def standardise(x: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return (x - centre) / scale


def stretch(x: np.ndarray, factor: Any, offset: Any) -> np.ndarray:
    return x * factor + offset


def divide(x: np.ndarray, by: Any) -> np.ndarray:
    return x / by


def clip(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(x, low), high)


def ufunc(x: np.ndarray, name: str) -> np.ndarray:
    """One of NumPy's functions of one number, such as `log1p`."""
    return getattr(np, name)(x, dtype=float)


def product(x: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return x.dot(weights) + bias


def total(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return sum(others, first)


def average(*parts: np.ndarray, weights: list[float]) -> np.ndarray:
    return total(*(part * weight for part, weight in zip(parts, weights, strict=True))) / sum(weights)


def look_up(places: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Each place's value or, where the table is a matrix, its values side by side."""
    return table.take(places.astype(np.intp, copy=False), 0).reshape(len(places), -1)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return expit(x)


def two_classes(second: np.ndarray) -> np.ndarray:
    """Both probabilities from that of the second class."""
    return np.concatenate((1.0 - second, second), 1)


def both_signs(x: np.ndarray) -> np.ndarray:
    return np.concatenate((-x, x), 1)


def softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - np.maximum.reduce(x, 1, keepdims=True))
    return powers / np.add.reduce(powers, 1, keepdims=True)


def shares(x: np.ndarray) -> np.ndarray:
    """Each line divided by its sum; equal shares where that is zero."""
    sums = np.add.reduce(x, 1, keepdims=True)
    return x / sums if sums.all() else np.where(sums == 0, 1 / x.shape[1], x / sums)


def best(x: np.ndarray) -> np.ndarray:
    """The place of the largest value."""
    return require_finite(x).argmax(1, keepdims=True).astype(float)


def complete(x: np.ndarray) -> np.ndarray:
    """For an estimator that refuses missing values although its sums would hide them."""
    if np.count_nonzero(np.isnan(x)):
        raise Declined
    return x


class Spread:
    """Puts columns in their places in a wider matrix. `rest` is a number as text, since JSON has no infinity."""

    def __init__(self, columns: np.ndarray, width: int, rest: str) -> None:
        self.columns, self.width, self.rest = columns, width, float(rest)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        wide = np.full((len(x), self.width), self.rest)
        wide[:, self.columns] = x
        return wide


def select(graph: Graph, x: Value, columns: Any) -> Value:
    """Some columns, by positions, a slice or a mask."""
    if not isinstance(x, Value):
        raise Unsupported("a table's columns are chosen by name")
    places = np.atleast_1d(np.arange(x.width)[columns])
    if x.made_by(take):
        x, places = x.inputs[0], x.params["columns"][places]
    return x if np.array_equal(places, np.arange(x.width)) else graph.add(take, x, columns=places)


def side_by_side(graph: Graph, parts: Sequence[Value]) -> Value:
    """The parts as one matrix. Neighbours that were taken from one matrix are taken together."""
    if not all(isinstance(part, Value) for part in parts):
        raise Unsupported("a table's columns are passed on as they are")
    flat: list[Value] = []
    for part in (inner for whole in parts for inner in (whole.inputs if whole.made_by(join) else [whole])):
        if flat and part.made_by(take) and flat[-1].made_by(take) and part.inputs[0].slot == flat[-1].inputs[0].slot:
            flat[-1] = select(graph, part.inputs[0], np.r_[flat[-1].params["columns"], part.params["columns"]])
        elif part.width:
            flat.append(part)
    return flat[0] if len(flat) == 1 else graph.add(join, *flat)


def probabilities(graph: Graph, scores: Value) -> Value:
    """From the log-odds of the second class, or from a score for each."""
    return graph.add(two_classes, graph.add(sigmoid, scores)) if scores.width == 1 else graph.add(softmax, scores)


def likeliest(graph: Graph, fitted: Any, x: Value) -> Value:
    """The rule for a `predict` that follows `predict_proba`."""
    return graph.add(best, graph.call(fitted, "predict_proba", x))


def highest(graph: Graph, fitted: Any, x: Value) -> Value:
    """The rule for a `predict` that follows `decision_function`."""
    scores = graph.call(fitted, "decision_function", x)
    return graph.add(best, graph.add(both_signs, scores) if scores.width == 1 else scores)


OPS = [
    *(take, join, fill, standardise, stretch, divide, clip, ufunc, product, total, average, look_up),
    *(sigmoid, two_classes, both_signs, softmax, shares, best, complete, Spread),
]
