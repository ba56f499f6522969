"""scikit-learn's histogram boosting."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from fitserve.serving.compiled.families.basic import highest, probabilities, ufunc
from fitserve.serving.compiled.families.trees import Tree, add_trees
from fitserve.serving.compiled.graph import Graph, Unsupported, Value, for_all
from fitserve.serving.compiled.kernel import ABSENT, LEFT, RIGHT

MOST_CODES = 2**16


def own_codes(fitted: Any) -> list[np.ndarray]:
    """The estimator numbers each categorical column's codes afresh. These are ours, in the order of its own."""
    if fitted.is_categorical_ is None:
        return []
    found = [codes[~np.isnan(codes)] for codes in fitted._preprocessor.named_transformers_["encoder"].categories_]
    if any(((codes % 1 != 0) | (codes < -1) | (codes > MOST_CODES)).any() for codes in found):
        raise Unsupported("the categories are not small whole numbers")
    return [codes.astype(int) for codes in found]


def sides_of(bitset: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Codes that the estimator never saw count as missing. The last entry serves -1, the code of other levels."""
    sides = np.full(codes.max(initial=-1) + 2, ABSENT)
    sides[codes] = np.where(np.unpackbits(bitset.view(np.uint8), bitorder="little")[: len(codes)], LEFT, RIGHT)
    return sides


def scores(graph: Graph, fitted: Any, x: Value) -> Value:
    codes = own_codes(fitted)
    # It also moves those columns to the front.
    features = np.argsort(~fitted.is_categorical_, kind="stable") if codes else np.arange(x.width)

    def read(column: int, predictor: Any) -> Tree:
        nodes = predictor.nodes
        is_leaf = nodes["is_leaf"].astype(bool)
        tree = Tree.of_nodes(
            is_leaf,
            nodes["value"][:, None],
            feature=features[nodes["feature_idx"]],
            threshold=nodes["num_threshold"],
            left=nodes["left"],
            right=nodes["right"],
            missing_left=nodes["missing_go_to_left"],
        )
        splits, bitsets, tree.column = nodes[~is_leaf], predictor.raw_left_cat_bitsets, column
        tree.sides = {
            place: sides_of(bitsets[splits["bitset_idx"][place]], codes[splits["feature_idx"][place]])
            for place in np.flatnonzero(splits["is_categorical"]).tolist()
        }
        return tree

    trees = (read(column, predictor) for stage in fitted._predictors for column, predictor in enumerate(stage))
    return add_trees(graph, x, trees, fitted._baseline_prediction)


def regressor(graph: Graph, fitted: HistGradientBoostingRegressor, x: Value) -> Value:
    raw = scores(graph, fitted, x)
    return graph.add(ufunc, raw, name="exp") if fitted.loss in ("poisson", "gamma") else raw


RULES = {
    **for_all(
        [HistGradientBoostingClassifier],
        decision_function=scores,
        predict_proba=lambda graph, fitted, x: probabilities(graph, scores(graph, fitted, x)),
        predict=highest,
    ),
    (HistGradientBoostingRegressor, "predict"): regressor,
}
