"""Figures that describe each column, and rows as JSON holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fitserve.schemas.datasets import Column, Feature, Rows
from fitserve.tables.numbers import flags


def iso(moments: pl.Series) -> pl.Series:
    return moments.alias("").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ").alias(moments.name)


def profile_column(feature: Feature, values: pl.Series, counts: np.ndarray) -> Column:
    """`counts` says how many rows each value stands for."""
    missing = 0
    if values.has_nulls():
        present = flags(values.is_not_null())
        missing, values, counts = counts[~present].sum(), values.filter(present), counts[present]
    if feature.type in ("integer", "number", "datetime"):
        ordered = np.sort(values.to_numpy())
        distinct = int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
    else:
        distinct = values.n_unique()
    figures: dict[str, Any] = {}
    if distinct and feature.type == "datetime":
        figures["min"], figures["max"] = iso(pl.Series([values.min(), values.max()]))
    elif distinct and feature.type in ("integer", "number"):
        numbers, rows = values.to_numpy(), counts.sum()
        figures = {"min": ordered[0].item(), "max": ordered[-1].item()}
        # In units of a power of two near the largest value, so that no square overflows.
        scale = 2.0 ** (int(np.frexp(float(max(-figures["min"], figures["max"])))[1]) - 1)
        scaled = numbers / scale
        mean = float((scaled * counts).sum() / rows)
        std = float(np.sqrt((np.square(scaled - mean) * counts).sum() / (rows - 1))) * scale if rows > 1 else np.nan
        figures |= {"mean": mean * scale, "std": std if np.isfinite(std) else None}
    return Column(**dict(feature), missing=int(missing), distinct=distinct, **figures)


def as_rows(frame: pl.DataFrame) -> Rows:
    """Rows as JSON holds them, with dates in ISO 8601."""
    columns = [(iso(column) if column.dtype == pl.Datetime else column).to_list() for column in frame]
    names = frame.columns
    return Rows(rows=[dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)])


def typical_row(frame: pl.DataFrame, features: Sequence[Feature]) -> Rows:
    """Medians and modes. Free text is left empty, and so is a category that only one row has."""

    def typical(feature: Feature) -> pl.Series:
        column = frame[feature.name].alias("")
        if feature.type in ("integer", "number", "datetime"):
            return pl.Series(feature.name, [column.median()], strict=False).cast(column.dtype, strict=False)
        modes = column.drop_nulls().mode().sort()
        shared = feature.type != "text" and len(modes) and (column == modes[0]).sum() > 1
        return pl.Series(feature.name, [modes[0] if shared else None], column.dtype)

    return as_rows(pl.DataFrame([typical(feature) for feature in features]))
