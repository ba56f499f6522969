"""An answer's per-row fields as the columns of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from fitserve.learning.task import Answer
from fitserve.schemas.models import ModelInfo
from fitserve.tables.writer import as_json

SINGULAR = {"probabilities": "probability", "propensities": "propensity", "series": "series"}
SINGULAR |= {"explained_classes": "explained_class"}


def part_names(field: str, width: int, answer: Answer, info: ModelInfo) -> Sequence[Any]:
    """What the items of a row's list stand for."""
    targets, classes = [target.name for target in info.targets], answer.shared.get("classes") or []
    if field == "intervals" and width == 2:
        return "low", "high"
    if len(targets) == width > 1:
        return targets
    if field == "probabilities" and len(classes) == width:
        return [str(label).lower() if isinstance(label, bool) else label for label in classes]
    return range(1, width + 1)


def as_series(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(values, nan_to_null=True)
    items = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if items and isinstance(items[0], list | tuple | np.ndarray):
        if all(isinstance(item, str) for row in items for item in row):
            return pl.Series(items, dtype=pl.List(pl.String))
        return pl.Series([as_json(row).decode() for row in items])
    return pl.Series(items, strict=False)


def spread(field: str, values: Any, answer: Answer, info: ModelInfo) -> Iterator[tuple[str, pl.Series]]:
    name = SINGULAR.get(field, field.removesuffix("s"))
    first = values[0] if len(values) else None
    if isinstance(first, dict):
        yield from ((f"{name}_{key}", as_series([row[key] for row in values])) for key in first)
    elif isinstance(values, np.ndarray) and values.ndim > 1:
        parts = part_names(field, values.shape[1], answer, info)
        yield from ((f"{name}_{part}", as_series(values[:, place])) for place, part in enumerate(parts))
    elif isinstance(first, list | tuple) and len(first) == len(info.targets) > 1:
        for place, target in enumerate(info.targets):
            yield f"{name}_{target.name}", as_series([row[place] for row in values])
    else:
        yield name, as_series(values)


def answer_columns(answer: Answer, kept: dict[str, pl.Series], info: ModelInfo) -> dict[str, pl.Series]:
    """The kept columns come first. One whose name the answer needs gets `input_` before it."""
    own = dict(column for field, values in answer.rows.items() for column in spread(field, values, answer, info))
    columns = {}
    for name, column in kept.items():
        free = name
        while free in own or free in columns or (free != name and free in kept):
            free = f"input_{free}"
        columns[free] = column
    return columns | own
