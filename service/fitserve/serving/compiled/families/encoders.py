"""Category encoders, as tables that are indexed by the inputs' codes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from fitserve.serving.compiled.families.basic import look_up, select, take
from fitserve.serving.compiled.families.table import places
from fitserve.serving.compiled.graph import Frame, Graph, Unsupported, Value


def one_hot(codes: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """`columns` has each code's column, or `width` for none."""
    matrix = np.zeros((len(codes), width + 1))
    matrix[np.arange(len(codes))[:, None], columns.take(codes)] = 1.0
    return matrix[:, :width]


def code_table(graph: Graph, fitted: Any, x: Frame, known: Iterable[Any], other: Any) -> tuple[Value, np.ndarray]:
    """The frame's codes, and for each code what `known` has for that level of its column, or else `other`."""
    codes = select(graph, graph.codes, places(x, graph.layout.categories))
    if getattr(fitted, "_infrequent_enabled", False):
        raise Unsupported("rare levels are pooled")
    table = np.full((graph.layout.code_count, *np.shape(other)), other)
    for name, levels, values in zip(x.names, fitted.categories_, known, strict=True):
        code_of = graph.layout.codes[name]
        if not all(level in code_of for level in levels):
            raise Unsupported(f"the encoder of {name!r} has levels that the training rows lack")
        table[[code_of[level] for level in levels]] = values
    return codes, table


def one_hot_encoder(graph: Graph, fitted: OneHotEncoder, x: Frame) -> Value:
    if fitted.drop is not None:
        raise Unsupported("the encoder drops levels")
    ends = np.cumsum([len(levels) for levels in fitted.categories_])
    codes, columns = code_table(graph, fitted, x, np.split(np.arange(ends[-1]), ends[:-1]), ends[-1])
    return graph.add(one_hot, codes, columns=columns, width=int(ends[-1]))


def ordinal_encoder(graph: Graph, fitted: OrdinalEncoder, x: Frame) -> Value:
    known = (np.arange(len(levels)) for levels in fitted.categories_)
    codes, table = code_table(graph, fitted, x, known, float(fitted.unknown_value))
    return graph.add(look_up, codes, table=table)


def target_encoder(graph: Graph, fitted: TargetEncoder, x: Value) -> Value:
    """It follows an ordinal encoder, and the two tables become one."""
    if not (isinstance(x, Value) and x.made_by(look_up) and x.params["table"].shape == (graph.layout.code_count,)):
        raise Unsupported("the target encoder does not follow an ordinal one")
    means = np.atleast_1d(fitted.target_mean_).astype(float)
    (codes,), table = x.inputs, np.tile(means, (graph.layout.code_count, 1))
    starts = [*graph.layout.unseen.values(), graph.layout.code_count]
    for column, known in enumerate(fitted.categories_):
        place = codes.params["columns"][column] if codes.made_by(take) else column
        own = np.arange(starts[place], starts[place + 1])
        own = own[np.isin(x.params["table"][own], known)]
        encodings = np.column_stack(fitted.encodings_[column * len(means) : (column + 1) * len(means)])
        table[own] = encodings[np.searchsorted(known, x.params["table"][own])]
    return graph.add(look_up, codes, table=table)


OPS = [one_hot]
RULES = {
    (OneHotEncoder, "transform"): one_hot_encoder,
    (OrdinalEncoder, "transform"): ordinal_encoder,
    (TargetEncoder, "transform"): target_encoder,
}
