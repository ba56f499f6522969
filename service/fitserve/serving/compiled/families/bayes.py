"""Gaussian naive Bayes."""

import numpy as np
from sklearn.naive_bayes import GaussianNB

from fitserve.serving.compiled.families.basic import likeliest, softmax
from fitserve.serving.compiled.graph import Graph, Value


def gaussian_densities(x: np.ndarray, means: np.ndarray, variances: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    distances = [np.add.reduce((x - mean) ** 2 / variance, 1) for mean, variance in zip(means, variances, strict=True)]
    return offsets - 0.5 * np.array(distances).T


def gaussian_bayes(graph: Graph, fitted: GaussianNB, x: Value) -> Value:
    offsets = np.log(fitted.class_prior_) - 0.5 * np.log(2 * np.pi * fitted.var_).sum(axis=1)
    return graph.add(
        softmax, graph.add(gaussian_densities, x, means=fitted.theta_, variances=fitted.var_, offsets=offsets)
    )


OPS = [gaussian_densities]
RULES = {(GaussianNB, "predict_proba"): gaussian_bayes, (GaussianNB, "predict"): likeliest}
