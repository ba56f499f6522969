"""Figures that describe each column."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fitserve.schemas.datasets import Column, Feature, Rows


def profile_columns(frame: pl.DataFrame, features: Sequence[Feature]) -> list[Column]:
    columns = []
    for feature, column in zip(features, frame, strict=True):
        present = column.drop_nulls()
        figures: dict[str, Any] = {"missing": column.null_count(), "distinct": present.n_unique()}
        if feature.type in ("integer", "number"):
            figures |= {"min": present.min(), "max": present.max(), "mean": present.mean(), "std": present.std()}
        columns.append(Column(**feature.model_dump(), **figures))
    return columns


def as_rows(frame: pl.DataFrame) -> Rows:
    """Rows as JSON holds them, with dates in ISO 8601."""
    return Rows(rows=frame.with_columns(pl.selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")).to_dicts())


def typical_row(frame: pl.DataFrame, features: Sequence[Feature]) -> Rows:
    """Medians and modes. Free text is left empty, and so is a category that only one row has."""

    def typical(feature: Feature) -> pl.Series:
        column = frame[feature.name].drop_nulls()
        if feature.type in ("integer", "number", "datetime"):
            return pl.Series(column.name, [column.median()], strict=False).cast(column.dtype, strict=False)
        modes = column.mode().sort()
        shared = feature.type != "text" and len(modes) and (column == modes[0]).sum() > 1
        return pl.Series(column.name, [modes[0] if shared else None], column.dtype)

    return as_rows(pl.DataFrame([typical(feature) for feature in features]))
