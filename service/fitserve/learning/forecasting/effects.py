"""What columns that are known in advance, such as a price or a holiday, add to a series."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import RidgeCV

from fitserve.learning.context import Fit
from fitserve.learning.data import Problem
from fitserve.learning.fitting import Single
from fitserve.learning.folds import evenly
from fitserve.learning.forecasting.panel import lay_out, unit
from fitserve.learning.preparation import prepare
from fitserve.learning.resolving import resolve_recipe

MOST_PAIRS = 100_000


@dataclass(frozen=True)
class Effects:
    model: Single | None
    """Gives a row's effect in its series' unit. None where there were too few rows to learn from."""
    units: np.ndarray


@dataclass(frozen=True)
class Drivers:
    problem: Problem
    """A row for each of the panel's."""
    owners: np.ndarray
    places: np.ndarray

    def fit(self, past: list[np.ndarray], season: int) -> Effects:
        """Regress changes over a season on changes of the columns, so that neither trend nor season is credited."""
        lengths, units = np.array([len(values) for values in past]), unit(past, 1)
        rows = np.flatnonzero(self.places < lengths[self.owners])
        cells = (np.cumsum(lengths) - lengths)[self.owners[rows]] + self.places[rows]
        lag = season if np.median(lengths) >= 2 * season else 1
        earlier = np.searchsorted(cells, cells - lag)
        later = evenly(np.flatnonzero((cells[earlier] == cells - lag) & (self.places[rows] >= lag)), MOST_PAIRS)
        if len(later) < 3:
            return Effects(None, units)
        preparation, matrix = prepare(
            resolve_recipe({"estimator": "ridge"}, "regression"), Fit(self.problem, rows, True)
        )
        values, earlier = np.concatenate(past)[cells] / units[self.owners[rows]], earlier[later]
        ridge = RidgeCV(np.logspace(-3, 4, 8)).fit(matrix[later] - matrix[earlier], values[later] - values[earlier])
        ridge.intercept_ = -np.mean(matrix @ ridge.coef_)
        return Effects(Single(preparation, ridge, None), units)

    def laid_out(self, effects: Effects, lengths: np.ndarray) -> list[np.ndarray]:
        """The effect at every step of each whole series."""
        rows = np.arange(len(self.owners))
        sizes = effects.model.output(self.problem.columns, rows).values if effects.model else np.zeros(len(rows))
        return lay_out(sizes * effects.units[self.owners], self.owners, self.places, lengths)
