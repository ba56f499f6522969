"""The NumPy arithmetic that blends, kernel ridge and the `tempered` scaler are made of."""

from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from scipy import special
from sklearn.metrics.pairwise import euclidean_distances

from fitserve.serving.compiled.families.basic import clip, fill, product, select, softmax, stretch
from fitserve.serving.compiled.graph import Graph, Unsupported, Value


def times(x: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return x * factor


def plus(x: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return x + offset


def at_least(x: np.ndarray, low: np.ndarray) -> np.ndarray:
    return np.maximum(x, low)


def in_groups(x: np.ndarray, groups: int) -> np.ndarray:
    """Every value is a matrix, so groups of columns stay side by side until `group_sums` adds them."""
    return x


def group_sums(x: np.ndarray, groups: int) -> np.ndarray:
    return np.add.reduce(x.reshape(len(x), groups, -1), 1)


class SquaredDistances:
    """To each centre, by one matrix product whose last two lines add both squared lengths."""

    def __init__(self, centres: np.ndarray) -> None:
        self.weights = np.vstack([-2 * centres.T, np.ones(len(centres)), (centres * centres).sum(1)]).copy("C")

    def __call__(self, x: np.ndarray) -> np.ndarray:
        longer = np.ones((len(x), len(self.weights)))
        longer[:, :-2], longer[:, -2] = x, np.add.reduce(x * x, 1)
        squares = longer.dot(self.weights)
        return np.maximum(squares, 0.0, out=squares)


def row(values: Any) -> np.ndarray:
    return np.array(values, float).reshape(1, -1)


def with_arguments(graph: Graph, func: partial, x: Value) -> Value:
    called, given = func.func, func.keywords
    if called is np.add and x.made_by(times):
        return graph.add(stretch, *x.inputs, factor=x.params["factor"], offset=row(func.args[0]))
    if called is np.add:
        return graph.add(plus, x, offset=row(func.args[0]))
    if called is np.multiply:
        return graph.add(times, x, factor=row(func.args[0]))
    if called is np.maximum:
        return graph.add(at_least, x, low=row(func.args[0]))
    if called is np.nan_to_num:
        return graph.add(fill, x, values=row(given["nan"]))
    if called is special.softmax and given == {"axis": 1}:
        return graph.add(softmax, x)
    if called is euclidean_distances and given.get("squared"):
        return graph.add(SquaredDistances, x, centres=given["Y"])
    raise Unsupported(f"there is no rule for the function {called!r:.80}")


class Listener:
    """A `methodcaller` that is applied to this gives up its method's name and arguments."""

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments, **given: (name, arguments, given)


def method(graph: Graph, func: methodcaller, x: Value) -> Value:
    match func(Listener()):
        case "take", (columns,), {"axis": 1}:
            return select(graph, x, columns)
        case "clip", (low, high), _:
            return graph.add(clip, x, low=row(low), high=row(high))
        case "dot", (weights,), _:
            return graph.add(product, x, weights=weights, bias=row(0))
        case "reshape", (-1, width), _ if width == x.width:
            return x
        case "reshape", (-1, groups, _), _:
            return graph.add(in_groups, x, groups=groups)
        case "sum", (), {"axis": 1} if x.made_by(in_groups):
            return graph.add(group_sums, *x.inputs, **x.params)
    raise Unsupported(f"there is no rule for the function {func!r:.80}")


OPS = [times, plus, at_least, in_groups, group_sums, SquaredDistances]
FUNCTIONS = {partial: with_arguments, methodcaller: method}
