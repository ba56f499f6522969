"""From coordinates back to the table's columns."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from fitserve.learning.columns.categories import OneHot, Ordinal
from fitserve.learning.columns.numbers import Numbers
from fitserve.learning.data import MISSING
from fitserve.learning.preparation import Preparation
from fitserve.schemas.datasets import Feature
from fitserve.tables.profile import as_rows

MICROSECONDS_A_DAY = 86_400_000_000
DAYS = -719_162, 2_932_896
"""The first and last dates that have a year of four digits, counted from 1970."""


def can_undo(part: Any) -> bool:
    """A scaler that lists `sources_` has made several columns of one."""
    offered = hasattr(part, "inverse_transform") and getattr(part, "fit_inverse_transform", True)
    return offered and not hasattr(part, "sources_")


def undo(parts: list[Any], coordinates: np.ndarray) -> np.ndarray:
    for part in reversed(parts):
        coordinates = part.inverse_transform(coordinates)
    return coordinates


def layout_of(preparation: Preparation) -> dict[str, Any]:
    """What each encoded column is, and how to undo the scaling of those that are numbers."""
    layout: dict[str, Any] = {"terms": preparation.terms(), "numbers": 0, "scaler": None, "levels": {}}
    for block in preparation.blocks:
        if isinstance(block, Numbers):
            layout |= {"numbers": len(block.terms()), "scaler": block.scaler}
        elif isinstance(block, OneHot | Ordinal):
            layout["levels"] = dict(zip(block.names, block.levels, strict=True))
    return layout


def nearest_level(values: np.ndarray, levels: np.ndarray, ordinal: bool) -> np.ndarray:
    return levels[values[:, 0].round().clip(0, len(levels) - 1).astype(int) if ordinal else values.argmax(axis=1)]


@np.errstate(over="ignore")
def restore(source: np.ndarray, layout: dict[str, Any], features: list[Feature]) -> list[dict[str, Any]]:
    """Encoded rows as the table would hold them. Free text cannot be rebuilt from its word counts, so it is null."""
    count, terms = layout["numbers"], layout["terms"]
    if layout["scaler"] is not None:
        source = np.hstack([layout["scaler"].inverse_transform(source[:, :count]), source[:, count:]])
    source, places = np.asarray_chkfinite(source), defaultdict(list)
    for place, (name, _) in enumerate(terms):
        places[name].append(place)
    columns = []
    for feature in features:
        name, values = feature.name, source[:, places[feature.name]]
        if feature.type == "category":
            levels = nearest_level(values, layout["levels"][name], terms[places[name][0]][1] is None)
            columns.append(pl.Series(name, levels.tolist(), pl.String).replace(MISSING, None))
        elif feature.type == "datetime":
            moments = (values[:, 0].clip(*DAYS) * MICROSECONDS_A_DAY).round(-6).astype(np.int64)
            columns.append(pl.Series(name, moments).cast(pl.Datetime("us", "UTC")))
        elif feature.type == "text":
            columns.append(pl.Series(name, [None] * len(source), pl.String))
        else:
            columns.append(pl.Series(name, values[:, 0] >= 0.5 if feature.type == "boolean" else values[:, 0]))
    return as_rows(pl.DataFrame(columns)).rows
