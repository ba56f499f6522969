"""Any regressor as a forecaster: one model for all series predicts the next step from lags and the calendar."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Columns, Problem, Truth
from fitserve.learning.fitting import fit_recipe
from fitserve.learning.forecasting.clock import Clock
from fitserve.learning.forecasting.panel import unit
from fitserve.schemas.datasets import Feature

MOST_EXAMPLES = 100_000
FEWEST_EXAMPLES_FOR_THE_CALENDAR = 300
EXAMPLES_A_LAG = 8
MOST_NEAR_LAGS = 14


@dataclass(frozen=True)
class Design:
    """What the regressor sees. All is measured from the mean of the near lags, so that trees can follow a trend too."""

    near: int
    lags: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, periods: Sequence[int]) -> "Design":
        room = max(1, int(np.median(lengths[lengths > 1])) // 3)
        near = int(np.clip(lengths.sum() // EXAMPLES_A_LAG, 1, min(room, MOST_NEAR_LAGS)))
        far = {lag for period in periods for lag in (period - 1, period, period + 1, 2 * period) if near < lag <= room}
        return cls(near, np.array([*range(1, near + 1), *sorted(far)]))

    def matrix(self, lagged: np.ndarray, mean: np.ndarray, calendar: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The features, and the level that they are measured from. `mean` is that of the whole past."""
        level = lagged[:, : self.near].mean(axis=1)
        return np.column_stack([lagged - level[:, None], mean - level, *calendar]), level


class Lagged:
    """Series without seasons or gaps, laid end to end, each in its own unit and measured from its last value."""

    def __init__(self, series: list[np.ndarray], ends: np.ndarray, clock: Clock) -> None:
        self.ends, self.clock = ends, clock
        self.lengths, self.units = np.array([len(values) for values in series]), unit(series, 1)
        self.lasts, self.stops = np.array([values[-1] for values in series]), np.cumsum(self.lengths)
        self.starts, self.owners = self.stops - self.lengths, np.repeat(np.arange(len(series)), self.lengths)
        self.flat = (np.concatenate(series) - self.lasts[self.owners]) / self.units[self.owners]
        self.sums = np.append(0, np.cumsum(self.flat))

    def calendar(self, moments: np.ndarray, examples: int) -> list[np.ndarray]:
        return list(self.clock.calendar(moments).values()) if examples >= FEWEST_EXAMPLES_FOR_THE_CALENDAR else []

    def problem(self, design: Design, seed: int) -> Problem:
        """An example for each of the newest steps that have all their lags."""
        cells = np.flatnonzero(np.arange(len(self.flat)) - self.starts[self.owners] >= design.lags[-1])
        if len(cells) > MOST_EXAMPLES:
            cells = cells[np.sort(np.argsort(self.stops[self.owners[cells]] - cells, kind="stable")[:MOST_EXAMPLES])]
        owner = self.owners[cells]
        moments, start = self.ends[owner] + 1 - (self.stops[owner] - cells), self.starts[owner]
        lagged, mean = self.flat[cells[:, None] - design.lags], (self.sums[cells] - self.sums[start]) / (cells - start)
        matrix, level = design.matrix(lagged, mean, self.calendar(moments, len(cells)))
        features = [Feature(name=str(place), type="number") for place in range(matrix.shape[1])]
        columns = Columns(features, matrix, np.empty((len(matrix), 0), np.int32), [], [])
        return Problem("regression", columns, Truth(self.flat[cells] - level), seed, order=moments - moments.min())

    def regress(self, recipe: Recipe, periods: Sequence[int], steps: int, seed: int) -> np.ndarray:
        """The next steps. Each forecast is a lag of the one after."""
        if self.lengths.max() < 3:
            return np.repeat(self.lasts[:, None], steps, axis=1)
        design = Design.of(self.lengths, periods)
        problem, depth = self.problem(design, seed), design.lags[-1]
        examples, everyone = np.arange(len(problem.columns.numbers)), np.arange(len(self.lasts))
        fitted = fit_recipe(recipe, Fit(problem, examples))
        # Feeding forecasts back can explode, so no move may be far beyond the largest ever seen.
        most = 2 * np.abs(problem.take(examples).y).max()
        path = np.empty((len(everyone), depth + steps))
        path[:, :depth] = self.flat[np.maximum(self.stops[:, None] - np.arange(depth, 0, -1), self.starts[:, None])]
        calendar = self.calendar(self.ends[:, None] + np.arange(1, steps + 1), len(examples))
        total = self.sums[self.stops] - self.sums[self.starts]
        for step in range(steps):
            lagged, parts = path[:, depth + step - design.lags], [part[:, step] for part in calendar]
            matrix, level = design.matrix(lagged, total / (self.lengths + step), parts)
            moves = fitted.output(replace(problem.columns, numbers=matrix), everyone).values
            path[:, depth + step] = level + moves.clip(-most, most)
            total += path[:, depth + step]
        return self.lasts[:, None] + self.units[:, None] * path[:, depth:]
