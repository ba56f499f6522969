"""Linear models."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import linear_model as models
from sklearn.svm import LinearSVC, LinearSVR

from fitserve.serving.compiled.families import basic
from fitserve.serving.compiled.families.encoders import one_hot
from fitserve.serving.compiled.families.text import Tfidf
from fitserve.serving.compiled.graph import Graph, Unsupported, Value, for_all

REGRESSORS = models.LinearRegression, models.Ridge, models.Lasso, models.ElasticNet, models.SGDRegressor, LinearSVR
CLASSIFIERS = models.LogisticRegression, models.RidgeClassifier, models.SGDClassifier, LinearSVC


def level_sums(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The product of one-hot columns with their weights, which here are a line for each code."""
    return np.add.reduce(weights.take(codes.T, 0))


def linear(graph: Graph, x: Value, weights: np.ndarray, bias: Any = 0.0) -> Value:
    """`x @ weights + bias`, without ever building the one-hot or word columns of `x`."""
    if not isinstance(x, Value):
        raise Unsupported("a linear model takes numbers, not a table's columns")
    weights = np.asarray(weights, float)
    bias = np.zeros((1, weights.shape[1])) + bias
    parts = x.inputs if x.made_by(basic.join) else (x,)
    terms, dense = [], []
    for part, own in zip(parts, np.split(weights, np.cumsum([part.width for part in parts])[:-1]), strict=True):
        if part.made_by(one_hot):
            by_code = np.vstack([own, np.zeros_like(bias)])[part.params["columns"]]
            terms.append(graph.add(level_sums, *part.inputs, weights=by_code))
        elif part.made_by(Tfidf) and "weights" not in part.params:
            terms.append(graph.add(Tfidf, *part.inputs, **part.params, weights=own))
        else:
            dense.append((part, own))
    rest = basic.side_by_side(graph, [part for part, _ in dense]) if dense else basic.select(graph, graph.numbers, [])
    terms.append(graph.add(basic.product, rest, weights=np.vstack([weights[:0], *(w for _, w in dense)]), bias=bias))
    return terms[0] if len(terms) == 1 else graph.add(basic.total, *terms)


def scores(graph: Graph, fitted: Any, x: Value) -> Value:
    coefficients = fitted.coef_.toarray() if issparse(fitted.coef_) else fitted.coef_
    return linear(graph, x, np.atleast_2d(coefficients).T, fitted.intercept_)


def logistic(graph: Graph, fitted: models.LogisticRegression, x: Value) -> Value:
    return basic.probabilities(graph, scores(graph, fitted, x))


def sgd(graph: Graph, fitted: models.SGDClassifier, x: Value) -> Value:
    """Each class against the rest."""
    each = scores(graph, fitted, x)
    if fitted.loss == "log_loss":
        each = graph.add(basic.sigmoid, each)
    else:
        each = graph.add(basic.clip, each, low=-np.ones(1), high=np.ones(1))
        each = graph.add(basic.stretch, each, factor=0.5, offset=0.5)
    return graph.add(basic.two_classes if each.width == 1 else basic.shares, each)


OPS = [level_sums]
RULES = {
    **for_all(REGRESSORS, predict=scores),
    **for_all(CLASSIFIERS, decision_function=scores, predict=basic.highest),
    (models.LogisticRegression, "predict_proba"): logistic,
    (models.SGDClassifier, "predict_proba"): sgd,
}
