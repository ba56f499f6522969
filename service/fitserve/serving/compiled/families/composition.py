"""Objects that only pass data between others."""

from dataclasses import replace
from functools import partial
from types import MethodType
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from fitserve.serving.compiled.families.basic import clip, select, side_by_side, ufunc
from fitserve.serving.compiled.graph import Frame, Graph, Unsupported, Value, registry

METHODS = "transform", "predict", "predict_proba", "decision_function"


def transformed(graph: Graph, step: Any, x: Any) -> Any:
    return x if step in (None, "passthrough") else graph.call(step, "transform", x)


def pipeline(method: str, graph: Graph, fitted: Pipeline, x: Any) -> Any:
    *first, last = (step for _, step in fitted.steps)
    for step in first:
        x = transformed(graph, step, x)
    return transformed(graph, last, x) if method == "transform" else graph.call(last, method, x)


def frozen(method: str, graph: Graph, fitted: FrozenEstimator, x: Any) -> Any:
    return graph.call(fitted.estimator, method, x)


def by_columns(graph: Graph, fitted: ColumnTransformer, x: Frame | Value) -> Value:
    if fitted.transformer_weights:
        raise Unsupported("the transformers are weighted")

    def chosen(columns: Any) -> Frame | Value:
        if isinstance(x, Value):
            return select(graph, x, columns)
        return Frame((columns,) if isinstance(columns, str) else tuple(columns))

    used = [(step, columns) for _, step, columns in fitted.transformers_ if step != "drop" and np.size(columns)]
    parts = [transformed(graph, step, chosen(columns)) for step, columns in used]
    return replace(side_by_side(graph, parts), sparse=fitted.sparse_output_)


def union(graph: Graph, fitted: FeatureUnion, x: Frame | Value) -> Value:
    if fitted.transformer_weights:
        raise Unsupported("the transformers are weighted")
    parts = [transformed(graph, step, x) for _, step in fitted.transformer_list if step != "drop"]
    return replace(side_by_side(graph, parts), sparse=any(part.sparse for part in parts))


def function(graph: Graph, func: Any, arguments: dict[str, Any] | None, x: Any) -> Any:
    if func is None:
        return x
    if isinstance(func, MethodType) and not arguments:
        if func.__name__ == "predict" and hasattr(func.__self__, "classes_"):
            raise Unsupported("labels are passed on as numbers")
        return graph.call(func.__self__, func.__name__, x)
    rules = registry("FUNCTIONS")
    # Printing arrays is slow, and no function that is known by its text holds one.
    given = (*func.args, *func.keywords.values()) if isinstance(func, partial) else ()
    text = None if any(isinstance(argument, np.ndarray) for argument in given) else repr(func)
    if rule := rules.get(text) or rules.get(type(func)):
        return rule(graph, func, x)
    if func is np.clip and arguments:
        low, high = (arguments.get(f"a_{end}", arguments.get(end)) for end in ("min", "max"))
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        return graph.add(clip, x, low=np.array(low, float), high=np.array(high, float))
    name = getattr(func, "__name__", "")
    if isinstance(func, np.ufunc) and getattr(np, name, None) is func and not arguments:
        return graph.add(ufunc, x, name=name)
    raise Unsupported(f"there is no rule for the function {func!r:.80}")


def function_transformer(graph: Graph, fitted: FunctionTransformer, x: Any) -> Any:
    return function(graph, fitted.func, fitted.kw_args, x)


def function_inverse(graph: Graph, fitted: FunctionTransformer, x: Value) -> Value:
    return function(graph, fitted.inverse_func, fitted.inv_kw_args, x)


def transformed_target(graph: Graph, fitted: TransformedTargetRegressor, x: Any) -> Value:
    return graph.call(fitted.transformer_, "inverse_transform", graph.call(fitted.regressor_, "predict", x))


def reaches(proba: np.ndarray, positive: int, threshold: float) -> np.ndarray:
    return np.where(proba[:, positive, None] >= threshold, positive, 1.0 - positive)


def cut_probabilities(graph: Graph, fitted: FixedThresholdClassifier, x: Any) -> Value:
    return graph.call(getattr(fitted, "estimator_", fitted.estimator), "predict_proba", x)


def cut(graph: Graph, fitted: FixedThresholdClassifier, x: Any) -> Value:
    positive = int(np.searchsorted(fitted.classes_, fitted.pos_label))
    return graph.add(reaches, cut_probabilities(graph, fitted, x), positive=positive, threshold=float(fitted.threshold))


OPS = [reaches]
RULES: dict[Any, Any] = {
    **{(Pipeline, method): partial(pipeline, method) for method in METHODS},
    **{(FrozenEstimator, method): partial(frozen, method) for method in (*METHODS, "inverse_transform")},
    (ColumnTransformer, "transform"): by_columns,
    (FeatureUnion, "transform"): union,
    (FunctionTransformer, "transform"): function_transformer,
    (FunctionTransformer, "inverse_transform"): function_inverse,
    (TransformedTargetRegressor, "predict"): transformed_target,
    (FixedThresholdClassifier, "predict_proba"): cut_probabilities,
    (FixedThresholdClassifier, "predict"): cut,
}
