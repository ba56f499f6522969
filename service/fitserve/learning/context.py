"""The circumstances of one fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitserve.learning.data import Problem, Rows
from fitserve.learning.output import Labels

Recipe = dict[str, Any]
"""`{"preprocessing": …, "estimator": …}` as a resolved spec has them."""


@dataclass(frozen=True)
class Fit:
    problem: Problem
    rows: Rows
    final: bool = False
    """A final fit may be stored, so it learns real labels and a fill for every column. Folds learn class numbers."""
    threads: int = 1
    categorical: tuple[int, ...] = ()
    """The columns of the prepared matrix that hold ordinal codes."""

    @cached_property
    def classes(self) -> np.ndarray | None:
        """The problem's classes as this fit's estimator knows them."""
        classes = None if self.problem.truth is None else self.problem.truth.classes
        return classes if classes is None or self.final else np.arange(len(classes))

    @cached_property
    def y(self) -> np.ndarray | None:
        if self.problem.truth is None:
            return None
        y = self.problem.truth.y[self.rows]
        return y if self.classes is None else self.classes[y]

    @cached_property
    def weights(self) -> np.ndarray | None:
        truth = self.problem.truth
        return None if truth is None or truth.weights is None else truth.weights[self.rows]

    @cached_property
    def one_class(self) -> bool:
        truth = self.problem.truth
        return truth is not None and truth.classes is not None and not np.ptp(truth.y[self.rows])

    @cached_property
    def targets(self) -> list["Fit"]:
        """For several targets, the fit of each; else none."""
        count = 0 if self.problem.truth is None else len(self.problem.truth.parts)
        return [replace(self, problem=self.problem.for_target(place)) for place in range(count)]

    @cached_property
    def labels(self) -> Labels:
        return [fit.classes for fit in self.targets if fit.classes is not None] or self.classes

    def part(self, places: np.ndarray) -> "Fit":
        """The fit of some rows of this fit's matrix."""
        return replace(self, rows=self.rows[places])
