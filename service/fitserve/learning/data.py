"""A table's columns as NumPy arrays, which every fit of a job shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from fitserve.schemas.datasets import Feature

Rows = np.ndarray
"""Positions of rows in a `Problem`."""

MISSING = ""
"""The level of a missing category. No real level is empty."""

# Library callables only: the artifact holds these very objects.
READ_DATE = partial(pd.to_datetime, utc=True, format="ISO8601")
DATE_PARTS: dict[str, list[Callable[[Any], Any]]] = {
    "days": [methodcaller("sub", pd.Timestamp("1970-01-01", tz="UTC")), methodcaller("div", pd.Timedelta(days=1))],
    "month": [attrgetter("dt.month")],
    "day": [attrgetter("dt.day")],
    "weekday": [attrgetter("dt.day_of_week")],
    "day_of_year": [attrgetter("dt.day_of_year")],
    "hour": [attrgetter("dt.hour")],
}


def named(features: Sequence[Feature], *types: str) -> list[str]:
    return [feature.name for feature in features if feature.type in types]


def as_pandas(frame: pl.DataFrame) -> pd.DataFrame:
    """Rows as an artifact takes them."""
    return frame.to_pandas()


def date_parts(column: pl.Series) -> list[np.ndarray]:
    dates, parts = column.to_pandas(), []
    for calls in DATE_PARTS.values():
        part = dates
        for call in calls:
            part = call(part)
        parts.append(part.to_numpy(float))
    return parts


def encode(column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values of a column without nulls, and each row's place among them."""
    levels = column.unique().sort()
    if column.dtype == pl.String:
        return levels.to_numpy(), column.cast(pl.Enum(levels)).to_physical().to_numpy().astype(np.int32)
    return levels.to_numpy(), column.rank("dense").to_numpy().astype(np.int32) - 1


@dataclass(frozen=True)
class Columns:
    features: list[Feature]
    numbers: np.ndarray
    """Numbers and booleans in the table's order, then the parts of each date; NaN where missing."""
    codes: np.ndarray
    """For each category column, each row's place in `levels`."""
    levels: list[np.ndarray]
    """The levels of all rows. An encoder may learn only from those in its own training rows."""
    texts: list[np.ndarray]

    @classmethod
    def of(cls, frame: pl.DataFrame, features: Sequence[Feature]) -> "Columns":
        plain, dates = named(features, "integer", "number", "boolean"), named(features, "datetime")
        numbers = np.empty((frame.height, len(plain) + len(dates) * len(DATE_PARTS)))
        for place, name in enumerate(plain):
            numbers[:, place] = frame[name].to_numpy().astype(float, copy=False)
        for place, part in enumerate((part for name in dates for part in date_parts(frame[name])), len(plain)):
            numbers[:, place] = part
        encoded = [encode(frame[name].fill_null(MISSING)) for name in named(features, "category")]
        codes = np.column_stack([codes for _, codes in encoded] or [np.empty((frame.height, 0), np.int32)])
        texts = [frame[name].fill_null("").to_numpy() for name in named(features, "text")]
        return cls(list(features), numbers, codes, [levels for levels, _ in encoded], texts)

    @cached_property
    def gaps(self) -> np.ndarray:
        """Whether each column of `numbers` has a missing value."""
        return np.isnan(self.numbers).any(axis=0)


@dataclass(frozen=True)
class Truth:
    """What predictions are scored against."""

    y: np.ndarray
    """Numbers, or places in `classes`."""
    classes: np.ndarray | None = None
    positive: int | None = None
    weights: np.ndarray | None = None
    parts: tuple["Truth", ...] = ()
    """For several targets, the truth of each. `y` then has a column for each, and `classes` is None."""

    @classmethod
    def stack(cls, parts: Sequence["Truth"]) -> "Truth":
        """The truth about one target or several."""
        if len(parts) == 1:
            return parts[0]
        return cls(np.column_stack([part.y for part in parts]), weights=parts[0].weights, parts=tuple(parts))

    @property
    def each(self) -> tuple["Truth", ...]:
        return self.parts or (self,)

    def take(self, rows: Rows) -> "Truth":
        weights, parts = None if self.weights is None else self.weights[rows], (part.take(rows) for part in self.parts)
        return Truth(self.y[rows], self.classes, self.positive, weights, tuple(parts))


@dataclass(frozen=True)
class Problem:
    """All that a fit needs besides its recipe and rows."""

    task: str
    columns: Columns
    truth: Truth | None
    seed: int = 0
    groups: np.ndarray | None = None
    """Each row's group number."""
    order: np.ndarray | None = None
    """Each row's rank in time; rows of one moment share a rank."""
    unlabelled: Rows = field(default_factory=lambda: np.arange(0))
    """Rows without a target, where the estimator learns from them. They come last, and `truth` does not reach them."""

    @property
    def constrained(self) -> bool:
        """Whether a random split of the rows would break `group` or `order_by`."""
        return self.groups is not None or self.order is not None

    def for_target(self, place: int) -> "Problem":
        assert self.truth is not None
        return replace(self, truth=self.truth.each[place])

    def take(self, rows: Rows) -> Truth:
        assert self.truth is not None
        return self.truth.take(rows)
