"""Scoring forecasts against what came next, and weighing methods by that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitserve.learning.data import Truth
from fitserve.learning.forecasting.methods import NAIVE, History, Paths, after, before
from fitserve.learning.forecasting.panel import change, unit
from fitserve.learning.forecasting.windows import Window
from fitserve.learning.metrics import REGRESSION_METRICS, finite, measure
from fitserve.learning.output import Output
from fitserve.schemas.common import Metrics
from fitserve.schemas.evaluations import Scores

METRICS = ("mase", "smape", *REGRESSION_METRICS)
Weights = dict[str, float]
PRIOR = {"ridge": 0.5, "lightgbm": 0.5, NAIVE: 0.2}
"""What a method counts for before any backtest, where it is not 1."""
MOST_SHARPNESS = 20
LEAST_WEIGHT = 0.03


@np.errstate(all="ignore")
def forecast_metrics(actual: np.ndarray, predicted: np.ndarray, scales: np.ndarray) -> Metrics:
    """`scales` has the `change` of each value's series. One that never changed has no MASE."""
    if not len(actual):
        return dict.fromkeys(METRICS)
    errors, sizes, scaled = np.abs(actual - predicted), np.abs(actual) + np.abs(predicted), scales > 0
    own = {
        "mase": (errors / scales)[scaled].sum() / scaled.sum(),
        "smape": np.where(sizes, 2 * errors / sizes, 0).mean(),
    }
    return measure(Truth(actual), Output(predicted)) | {name: finite(value) for name, value in own.items()}


def recent_unit(series: list[np.ndarray], season: int) -> np.ndarray:
    return unit(series, season, max(4 * season, 40))


def blend(paths: Paths, weights: Weights) -> np.ndarray:
    return np.sum([weight * paths.values[name] for name, weight in weights.items()], axis=0)


@dataclass(frozen=True)
class Backtest:
    """Matrices have a row for each series and a column for each step of the window."""

    window: Window
    paths: Paths
    actual: np.ndarray
    scales: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, history: History, window: Window, paths: Paths) -> "Backtest":
        past, actual = before(history.series, window.back), after(history.series, *window)
        scales = np.broadcast_to(change(past, history.season)[:, None], actual.shape)
        return cls(window, paths, actual, scales, recent_unit(past, history.season)[:, None])

    def predicted(self, weights: Weights) -> np.ndarray:
        return np.maximum(blend(self.paths, weights), self.paths.floor)

    def errors(self, weights: Weights) -> np.ndarray:
        """In each series' unit; NaN in the gaps."""
        return np.abs(self.predicted(weights) - self.actual) / self.units


def scored(tests: Sequence[Backtest], predicted: Sequence[np.ndarray]) -> Scores:
    """All the values of these windows together."""
    parts = [test.actual for test in tests], predicted, [test.scales for test in tests]
    actual, said, scales = (np.concatenate([matrix.ravel() for matrix in part]) for part in parts)
    seen = np.isfinite(actual)
    return Scores(rows=seen.sum(), metrics=forecast_metrics(actual[seen], said[seen], scales[seen]))


def weigh(names: Sequence[str], tests: Sequence[Backtest]) -> Weights:
    """Lower errors count for more, and the more backtests there are, the more they count."""
    weights = np.array([PRIOR.get(name, 1.0) for name in names])
    if windows := sum(np.isfinite(test.actual).any(axis=1).sum() for test in tests):
        losses = np.array([sum(np.nansum(test.errors({name: 1})) for test in tests) + 1e-12 for name in names])
        weights *= (losses.min() / losses) ** min(2 * np.sqrt(windows), MOST_SHARPNESS)
    weights[weights < LEAST_WEIGHT * weights.sum()] = 0
    return {name: float(weight / weights.sum()) for name, weight in zip(names, weights, strict=True) if weight}
