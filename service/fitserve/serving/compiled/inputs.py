"""Rows as the four matrices that a compiled program starts from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fitserve.learning.data import MISSING, named
from fitserve.schemas.datasets import Feature

NO_DATE = np.iinfo(np.int64).min


class Inputs(NamedTuple):
    numbers: np.ndarray
    """Numbers and booleans; NaN where missing."""
    codes: np.ndarray
    """Each category's code in the `Layout`."""
    dates: np.ndarray
    """Microseconds since 1970 in UTC, or NO_DATE."""
    texts: np.ndarray
    """Strings; empty where missing."""


class Layout:
    """Where each column goes. Codes run on from one column to the next, so that one table can serve all of them."""

    def __init__(self, features: Sequence[Feature], levels: Mapping[str, Sequence[str]]) -> None:
        self.numbers = named(features, "integer", "number", "boolean")
        self.categories = named(features, "category")
        self.dates = named(features, "datetime")
        self.texts = named(features, "text")
        self.codes: dict[str, dict[str, int]] = {}
        self.unseen: dict[str, int] = {}
        """The code that each column's unseen levels share."""
        self.code_count = 0
        for name in self.categories:
            known = dict.fromkeys([MISSING, *levels[name]])
            self.unseen[name] = self.code_count
            self.codes[name] = {level: code for code, level in enumerate(known, self.code_count + 1)}
            self.code_count += len(known) + 1
        self.enums = {name: pl.Enum(list(codes)) for name, codes in self.codes.items()}

    def encode(self, column: pl.Series) -> np.ndarray:
        places = column.fill_null(MISSING).cast(self.enums[column.name], strict=False).to_physical().cast(pl.Int64)
        return places.fill_null(-1).to_numpy() + (self.unseen[column.name] + 1)

    def read(self, frame: pl.DataFrame) -> Inputs:
        def matrix(columns: list[np.ndarray], dtype: type) -> np.ndarray:
            return np.array(columns, dtype).reshape(len(columns), frame.height).T

        return Inputs(
            matrix([frame[name].cast(pl.Float64).to_numpy() for name in self.numbers], float),
            matrix([self.encode(frame[name]) for name in self.categories], np.intp),
            matrix([frame[name].dt.epoch("us").fill_null(NO_DATE).to_numpy() for name in self.dates], np.int64),
            matrix([frame[name].fill_null("").to_numpy() for name in self.texts], object),
        )
