"""Projections, selections and expansions of the prepared columns."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import PolynomialFeatures

from fitserve.serving.compiled.families.basic import divide, select
from fitserve.serving.compiled.families.linear import linear
from fitserve.serving.compiled.graph import Graph, Unsupported, Value, for_all

MOST_POWERS = 10_000_000


def monomials(x: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Products of columns. `factors` has a line for each degree, with -1 where a product has no more of them."""
    padded = np.concatenate((x, np.ones((len(x), 1))), 1)
    result = padded.take(factors[0], 1)
    for columns in factors[1:]:
        result *= padded.take(columns, 1)
    return result


def principal_components(graph: Graph, fitted: Any, x: Value) -> Value:
    x = linear(graph, x, fitted.components_.T, -(fitted.mean_[None] @ fitted.components_.T))
    scale = np.maximum(np.sqrt(fitted.explained_variance_), np.finfo(float).eps)
    return graph.add(divide, x, by=scale) if fitted.whiten else x


def selection(graph: Graph, fitted: Any, x: Value) -> Value:
    return replace(select(graph, x, fitted.get_support()), sparse=x.sparse)


def polynomial(graph: Graph, fitted: PolynomialFeatures, x: Value) -> Value:
    if fitted.n_output_features_ * x.width > MOST_POWERS:
        raise Unsupported("there are too many products to list")
    counts = fitted.powers_[:, ::-1].cumsum(axis=1)
    # The library multiplies from the last column to the first.
    factors = [x.width - 1 - (counts <= degree).sum(axis=1) for degree in range(max(1, counts.max()))]
    return replace(graph.add(monomials, x, factors=np.array(factors)), sparse=x.sparse)


def gaussian_kernel(x: np.ndarray, centres: np.ndarray, lengths: np.ndarray, gamma: float) -> np.ndarray:
    """`centres` has a column for each, and `lengths` are their squared lengths."""
    distances = -2 * x.dot(centres) + np.einsum("ij,ij->i", x, x)[:, None] + lengths
    return np.exp(-gamma * np.maximum(distances, 0.0))


def kernel_features(graph: Graph, fitted: Nystroem, x: Value) -> Value:
    if fitted.kernel != "rbf" or fitted.kernel_params:
        raise Unsupported("the kernel is not Gaussian")
    centres = fitted.components_.toarray() if issparse(fitted.components_) else fitted.components_
    gamma, lengths = 1 / x.width if fitted.gamma is None else float(fitted.gamma), (centres**2).sum(axis=1)
    nearness = graph.add(gaussian_kernel, x, centres=centres.T, lengths=lengths, gamma=gamma)
    return linear(graph, nearness, fitted.normalization_.T)


OPS = [monomials, gaussian_kernel]
RULES = {
    **for_all([PCA, IncrementalPCA], transform=principal_components),
    **for_all([SelectKBest, SelectFromModel], transform=selection),
    (TruncatedSVD, "transform"): lambda graph, fitted, x: linear(graph, x, fitted.components_.T),
    (PolynomialFeatures, "transform"): polynomial,
    (Nystroem, "transform"): kernel_features,
}
