"""LightGBM, read from the text form of its model."""

from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor

from fitserve.serving.compiled.families import basic
from fitserve.serving.compiled.families.trees import Tree, add_trees
from fitserve.serving.compiled.graph import Graph, Unsupported, Value, for_all
from fitserve.serving.compiled.kernel import LEFT, RIGHT

CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8
"""The bits of a split's `decision_type`."""
TINY = float(np.float32(1e-35))
"""LightGBM reads anything this close to zero as zero."""
PLAIN_OBJECTIVES = "regression", "regression_l1", "huber", "fair", "quantile", "mape"
LOG_OBJECTIVES = "poisson", "gamma", "tweedie"


def fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def read_tree(text: dict[str, str], column: int) -> Tree:
    def numbers(name: str, dtype: type = int) -> np.ndarray:
        return np.array(text.get(name, "").split(), dtype)

    kinds, threshold = numbers("decision_type"), numbers("threshold", float)
    if text["is_linear"] != "0" or (kinds & ZERO_IS_MISSING).any():
        raise Unsupported("the trees have linear leaves, or take zero as missing")
    on_categories = (kinds & CATEGORICAL).astype(bool)
    bits = np.unpackbits(numbers("cat_threshold", np.uint32).view(np.uint8), bitorder="little")
    bounds, sides = numbers("cat_boundaries") * 32, {}
    for place in np.flatnonzero(on_categories).tolist():
        chosen = bits[bounds[int(threshold[place])] : bounds[int(threshold[place]) + 1]]
        sides[place] = np.append(np.where(chosen, LEFT, RIGHT), RIGHT)
    # A split that met no NaN in training reads it as zero.
    missing_left = np.where(kinds & NAN_IS_MISSING, (kinds & DEFAULT_LEFT) > 0, threshold >= 0) & ~on_categories
    near_zero = np.where(threshold < 0, np.nextafter(-TINY, -np.inf), TINY)
    threshold = np.where(np.abs(threshold) <= TINY, near_zero, threshold)
    left, right, leaves = numbers("left_child"), numbers("right_child"), numbers("leaf_value", float)[:, None]
    return Tree(numbers("split_feature"), threshold, left, right, missing_left, leaves, column, sides)


def raw_scores(graph: Graph, fitted: Any, x: Value) -> tuple[Value, list[str]]:
    """The trees' sum, and the words of the objective."""
    head, *blocks = fitted.booster_.model_to_string().partition("\nend of trees")[0].split("\nTree=")
    header = fields(head)
    width = int(header["num_tree_per_iteration"])
    trees = (read_tree(fields(block), place % width) for place, block in enumerate(blocks))
    raw = add_trees(graph, x, trees, np.zeros(width))
    if "average_output" in header:
        raw = graph.add(basic.divide, raw, by=len(blocks) / width)
    return raw, header.get("objective", "custom").split()


def regressor(graph: Graph, fitted: LGBMRegressor, x: Value) -> Value:
    raw, (objective, *settings) = raw_scores(graph, fitted, x)
    if settings or objective not in PLAIN_OBJECTIVES + LOG_OBJECTIVES:
        raise Unsupported(f"the objective is {objective}")
    return graph.add(basic.ufunc, raw, name="exp") if objective in LOG_OBJECTIVES else raw


def classifier(graph: Graph, fitted: LGBMClassifier, x: Value) -> Value:
    raw, objective = raw_scores(graph, fitted, x)
    if objective != ["binary", "sigmoid:1"] and objective[0] != "multiclass":
        raise Unsupported(f"the objective is {objective[0]}")
    return basic.probabilities(graph, raw)


RULES = {
    **for_all(
        [LGBMClassifier],
        decision_function=lambda graph, fitted, x: raw_scores(graph, fitted, x)[0],
        predict_proba=classifier,
        predict=basic.likeliest,
    ),
    (LGBMRegressor, "predict"): regressor,
}
