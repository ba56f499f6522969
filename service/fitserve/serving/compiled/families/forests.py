"""Decision trees, and the forests and boosters that are made of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from fitserve.serving.compiled.families import basic
from fitserve.serving.compiled.families.trees import Tree, add_trees
from fitserve.serving.compiled.graph import Graph, Unsupported, Value, for_all

TREES = DecisionTreeClassifier, ExtraTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor


def widened(thresholds: np.ndarray) -> np.ndarray:
    """scikit-learn rounds values to 32 bits before it compares. These are the largest that then pass."""
    rounded = thresholds.astype(np.float32)
    below = np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)


def read_tree(fitted: Any) -> Tree:
    if type(fitted) not in TREES or fitted.n_outputs_ != 1:
        raise Unsupported("a member is no tree with one output")
    nodes = fitted.tree_
    tree = Tree.of_nodes(
        nodes.children_left < 0,
        nodes.value[:, 0],
        feature=nodes.feature,
        threshold=nodes.threshold,
        left=nodes.children_left,
        right=nodes.children_right,
        missing_left=nodes.missing_go_to_left,
    )
    tree.threshold = widened(tree.threshold)
    return tree


def mean_of(graph: Graph, fitted: Any, x: Value, trees: Iterator[Tree], count: int) -> Value:
    width = len(fitted.classes_) if is_classifier(fitted) else 1
    return graph.add(basic.divide, add_trees(graph, x, trees, np.zeros(width)), by=float(count))


def forest(graph: Graph, fitted: Any, x: Value) -> Value:
    members = getattr(fitted, "estimators_", [fitted])
    return mean_of(graph, fitted, x, map(read_tree, members), len(members))


def gradient_boosting(graph: Graph, fitted: Any, x: Value) -> Value:
    if not isinstance(fitted.init_, str | DummyClassifier | DummyRegressor):
        raise Unsupported("the boosting starts from a model")
    trees = (
        replace(tree, leaves=fitted.learning_rate * tree.leaves, column=column)
        for stage in fitted.estimators_
        for column, tree in enumerate(map(read_tree, stage))
    )
    return add_trees(graph, graph.add(basic.complete, x), trees, fitted._raw_predict_init(np.zeros((1, x.width))))


def boosted_probabilities(graph: Graph, fitted: Any, x: Value) -> Value:
    scores = graph.call(fitted, "decision_function", x)
    if fitted.loss == "exponential":
        scores = graph.add(basic.divide, scores, by=0.5)
    return basic.probabilities(graph, scores)


def adaboost_votes(graph: Graph, fitted: ensemble.AdaBoostClassifier, x: Value) -> Value:
    """Each tree adds its weight to the class that it picks, and takes as much from the others together."""
    classes = fitted.classes_
    if len(classes) < 2:
        raise Unsupported("there is one class")

    def voting(member: Any, weight: float) -> Tree:
        tree = read_tree(member)
        picked = member.classes_[tree.leaves.argmax(axis=1), None] == classes
        return replace(tree, leaves=np.where(picked, weight, -1 / (len(classes) - 1) * weight))

    trees = map(voting, fitted.estimators_, fitted.estimator_weights_)
    votes = add_trees(graph, graph.add(basic.complete, x), trees, np.zeros(len(classes)))
    return graph.add(basic.divide, votes, by=float(fitted.estimator_weights_.sum()))


def adaboost_scores(graph: Graph, fitted: ensemble.AdaBoostClassifier, x: Value) -> Value:
    votes = adaboost_votes(graph, fitted, x)
    return graph.add(basic.divide, basic.select(graph, votes, [1]), by=0.5) if votes.width == 2 else votes


def adaboost_probabilities(graph: Graph, fitted: ensemble.AdaBoostClassifier, x: Value) -> Value:
    votes = adaboost_votes(graph, fitted, x)
    return graph.add(basic.softmax, graph.add(basic.divide, votes, by=votes.width - 1.0))


def weighted_median(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order, rows = x.argsort(1), np.arange(len(x))
    running = weights[order].cumsum(1)
    return x[rows, order[rows, (running >= 0.5 * running[:, -1:]).argmax(1)], None]


def adaboost_median(graph: Graph, fitted: ensemble.AdaBoostRegressor, x: Value) -> Value:
    trees = [replace(read_tree(member), column=column) for column, member in enumerate(fitted.estimators_)]
    each = add_trees(graph, graph.add(basic.complete, x), trees, np.zeros(len(trees)))
    return graph.add(weighted_median, each, weights=fitted.estimator_weights_)


OPS = [weighted_median]
RULES = {
    **for_all(
        [*TREES[:2], ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier],
        predict_proba=forest,
        predict=basic.likeliest,
    ),
    **for_all([*TREES[2:], ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor], predict=forest),
    **for_all(
        [ensemble.GradientBoostingClassifier],
        decision_function=gradient_boosting,
        predict_proba=boosted_probabilities,
        predict=basic.highest,
    ),
    **for_all(
        [ensemble.AdaBoostClassifier],
        decision_function=adaboost_scores,
        predict_proba=adaboost_probabilities,
        predict=basic.highest,
    ),
    (ensemble.GradientBoostingRegressor, "predict"): gradient_boosting,
    (ensemble.AdaBoostRegressor, "predict"): adaboost_median,
}
