"""Rows on their way through a fitted model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from fitserve.errors import InvalidTable
from fitserve.learning.data import as_pandas
from fitserve.learning.folds import reason
from fitserve.learning.task import Loaded

MOST_ROWS_COMPARED = 2000
"""Metrics that compare every row with every other use a sample of this size."""
LARGEST = 1e153
"""The square of a number much larger than this overflows."""


def drawn(count: int, most: int, seed: int = 0) -> np.ndarray:
    """All of `count` places, or a random `most` of them, in order."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(seed).choice(count, most, False))


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


@dataclass(frozen=True)
class View:
    source: Any
    """The rows once imputed, encoded and scaled."""
    steps: list[Any]
    matrix: Any
    """The same after the steps, as the model takes them."""
    model: Any
    training_places: np.ndarray | None = None
    """Where these are rows that the model was fitted on, their places among those."""

    @classmethod
    def through(cls, source: Any, steps: list[Any], model: Any) -> Self:
        matrix = source
        for step in steps:
            matrix = step.transform(matrix)
        return cls(source, steps, matrix, model)

    @classmethod
    def of(cls, model: Loaded, frame: pl.DataFrame) -> Self:
        """A request's rows in a stored model."""
        columns, *steps, last = (part for _, part in model.artifact.steps)
        rows = as_pandas(pl.DataFrame([frame[feature.name] for feature in model.info.features]))
        try:
            view = cls.through(columns.transform(rows), steps, last)
        except ValueError as error:
            raise InvalidTable(f"Model {model.ref} cannot take these rows: {reason(error)}") from error
        if not abs(view.matrix).max() < LARGEST:
            raise InvalidTable(f"These rows have a value too large for model {model.ref} to measure distances with.")
        return view

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def take(self, places: np.ndarray) -> "View":
        own = None if self.training_places is None else self.training_places[places]
        return View(self.source[places], self.steps, self.matrix[places], self.model, own)
