"""Ensembles of any members: voting, bagging, stacking, and one class against the rest."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.multiclass import OneVsRestClassifier

from fitserve.learning.output import widen
from fitserve.serving.compiled.families import basic
from fitserve.serving.compiled.families.forests import TREES, mean_of, read_tree
from fitserve.serving.compiled.families.trees import Tree
from fitserve.serving.compiled.graph import Graph, Unsupported, Value, for_all


def voting_average(graph: Graph, fitted: Any, parts: list[Value]) -> Value:
    weights = [1.0] * len(parts) if fitted.weights is None else list(map(float, fitted._weights_not_none))
    return graph.add(basic.average, *parts, weights=weights)


def voting(method: str, graph: Graph, fitted: Any, x: Any) -> Value:
    return voting_average(graph, fitted, [graph.call(member, method, x) for member in fitted.estimators_])


def vote(graph: Graph, member: Any, x: Any, count: int) -> Value:
    """A 1 for the class that a member picks. Members know classes by their places in the ensemble's."""
    if member.classes_.dtype.kind not in "iu" or not 0 <= member.classes_.min() <= member.classes_.max() < count:
        raise Unsupported("a member has classes of its own")
    return graph.add(basic.look_up, graph.call(member, "predict", x), table=np.eye(count)[member.classes_])


def majority(graph: Graph, fitted: ensemble.VotingClassifier, x: Any) -> Value:
    if fitted.voting == "soft":
        return basic.likeliest(graph, fitted, x)
    votes = [vote(graph, member, x, len(fitted.classes_)) for member in fitted.estimators_]
    return graph.add(basic.best, voting_average(graph, fitted, votes))


def bagging(graph: Graph, fitted: Any, x: Value) -> Value:
    members, count = fitted.estimators_, len(fitted.classes_) if is_classifier(fitted) else None

    def tree(member: Any, features: np.ndarray) -> Tree:
        own = read_tree(member)
        leaves = own.leaves if count is None else widen(own.leaves, member.classes_, count, 0.0)
        return replace(own, feature=features[own.feature], leaves=leaves)

    def answer(member: Any, features: np.ndarray) -> Value:
        seen = replace(basic.select(graph, x, features), sparse=x.sparse)
        if count is None:
            return graph.call(member, "predict", seen)
        if not hasattr(member, "predict_proba"):
            return vote(graph, member, seen, count)
        proba = graph.call(member, "predict_proba", seen)
        return graph.add(basic.Spread, proba, columns=member.classes_, width=count, rest="0")

    if type(members[0]) in TREES:
        return mean_of(graph, fitted, x, map(tree, members, fitted.estimators_features_), len(members))
    parts = map(answer, members, fitted.estimators_features_)
    return graph.add(basic.divide, graph.add(basic.total, *parts), by=float(len(members)))


def stacking(method: str, graph: Graph, fitted: Any, x: Any) -> Value:
    parts = []
    for member, asked in zip(fitted.estimators_, fitted.stack_method_, strict=True):
        part = graph.call(member, asked, x)
        parts.append(basic.select(graph, part, [1]) if asked == "predict_proba" and part.width == 2 else part)
    stacked = basic.side_by_side(graph, [*parts, x] if fitted.passthrough else parts)
    return graph.call(fitted.final_estimator_, method, replace(stacked, sparse=fitted.passthrough and x.sparse))


def against_the_rest(graph: Graph, fitted: OneVsRestClassifier, x: Value) -> Value:
    each = [basic.select(graph, graph.call(member, "predict_proba", x), [1]) for member in fitted.estimators_]
    if len(each) == 1:
        return graph.add(basic.two_classes, *each)
    return graph.add(shares_or_zeros, basic.side_by_side(graph, each))


def shares_or_zeros(x: np.ndarray) -> np.ndarray:
    sums = np.add.reduce(x, 1, keepdims=True)
    return x / np.where(sums == 0, 1.0, sums)


OPS = [shares_or_zeros]
RULES = {
    **for_all([ensemble.VotingClassifier], predict_proba=partial(voting, "predict_proba"), predict=majority),
    **for_all([ensemble.BaggingClassifier], predict_proba=bagging, predict=basic.likeliest),
    **{
        (ensemble.StackingClassifier, method): partial(stacking, method)
        for method in ("predict", "predict_proba", "decision_function")
    },
    (ensemble.VotingRegressor, "predict"): partial(voting, "predict"),
    (ensemble.BaggingRegressor, "predict"): bagging,
    (ensemble.StackingRegressor, "predict"): partial(stacking, "predict"),
    (OneVsRestClassifier, "predict_proba"): against_the_rest,
}
