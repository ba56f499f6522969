"""Imputers and scalers."""

from dataclasses import replace

import numpy as np
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.preprocessing import MinMaxScaler, Normalizer, RobustScaler, StandardScaler

from fitserve.serving.compiled.families.basic import clip, fill, select, side_by_side, standardise, stretch
from fitserve.serving.compiled.graph import Graph, Unsupported, Value

ORDERS = {"l1": 1, "l2": 2, "max": np.inf}


def gaps(x: np.ndarray) -> np.ndarray:
    return np.isnan(x).astype(float)


def unit_length(x: np.ndarray, norm: str) -> np.ndarray:
    lengths = np.linalg.norm(x, ORDERS[norm], 1, keepdims=True)
    return x / np.where(lengths < 10 * np.finfo(float).eps, 1.0, lengths)


def imputer(graph: Graph, fitted: SimpleImputer, x: Value) -> Value:
    values = np.asarray(fitted.statistics_, float)
    if np.isnan(values).any():
        raise Unsupported("the imputer drops empty columns")
    filled = graph.add(fill, x, values=values[None])
    return side_by_side(graph, [filled, indicator(graph, fitted.indicator_, x)]) if fitted.add_indicator else filled


def indicator(graph: Graph, fitted: MissingIndicator, x: Value) -> Value:
    return graph.add(gaps, select(graph, x, fitted.features_))


def centred(graph: Graph, x: Value, centre: np.ndarray | None, scale: np.ndarray | None) -> Value:
    centre, scale = np.zeros(x.width) if centre is None else centre, np.ones(x.width) if scale is None else scale
    return replace(graph.add(standardise, x, centre=centre[None], scale=scale[None]), sparse=x.sparse)


def standard(graph: Graph, fitted: StandardScaler, x: Value) -> Value:
    return centred(graph, x, fitted.mean_ if fitted.with_mean else None, fitted.scale_)


def standard_inverse(graph: Graph, fitted: StandardScaler, x: Value) -> Value:
    factor, offset = fitted.scale_ if fitted.with_std else 1.0, fitted.mean_ if fitted.with_mean else 0.0
    return graph.add(stretch, x, factor=factor, offset=offset)


def min_max(graph: Graph, fitted: MinMaxScaler, x: Value) -> Value:
    x = graph.add(stretch, x, factor=fitted.scale_, offset=fitted.min_)
    low, high = np.array(fitted.feature_range, float)[:, None]
    return graph.add(clip, x, low=low, high=high) if fitted.clip else x


def normalizer(graph: Graph, fitted: Normalizer, x: Value) -> Value:
    return replace(graph.add(unit_length, x, norm=fitted.norm), sparse=x.sparse)


OPS = [gaps, unit_length]
RULES = {
    (SimpleImputer, "transform"): imputer,
    (MissingIndicator, "transform"): indicator,
    (StandardScaler, "transform"): standard,
    (StandardScaler, "inverse_transform"): standard_inverse,
    (RobustScaler, "transform"): lambda graph, fitted, x: centred(graph, x, fitted.center_, fitted.scale_),
    (MinMaxScaler, "transform"): min_max,
    (Normalizer, "transform"): normalizer,
}
