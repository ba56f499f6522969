"""Forecasting every series from one origin. This runs in the runner's processes."""

import time
from dataclasses import dataclass, field

import numpy as np

from fitserve.learning.context import Recipe
from fitserve.learning.folds import attempt
from fitserve.learning.forecasting.clock import Clock
from fitserve.learning.forecasting.effects import Drivers, Effects
from fitserve.learning.forecasting.lags import Lagged
from fitserve.learning.forecasting.panel import batches, bridged
from fitserve.learning.forecasting.seasons import adjust
from fitserve.learning.forecasting.smoothing import SMOOTHERS

NAIVE = "seasonal_naive"
MOST_STEPS_SEEN = 30_000
Methods = dict[str, Recipe | None]
"""By name: a regressor's recipe, or None for a method of that name which needs none."""


@dataclass(frozen=True)
class History:
    series: list[np.ndarray]
    ends: np.ndarray
    clock: Clock
    periods: list[int]
    """The seasons' lengths, the shortest first."""
    seed: int
    drivers: Drivers | None = None

    @property
    def season(self) -> int:
        return self.periods[0] if self.periods else 1


@dataclass(frozen=True)
class Origin:
    back: int
    """The steps at the end of each series that are not seen."""
    steps: int
    methods: Methods


@dataclass
class Paths:
    values: dict[str, np.ndarray]
    """By method, a row for each series; NaN for one that had not begun."""
    floor: np.ndarray
    """A column: 0 for a series that was never negative."""
    baseline: np.ndarray
    seconds: dict[str, float]
    errors: dict[str, str] = field(default_factory=dict)
    effects: Effects | None = None


def before(series: list[np.ndarray], back: int) -> list[np.ndarray]:
    return [values[: max(0, len(values) - back)] for values in series]


def after(series: list[np.ndarray], back: int, steps: int) -> np.ndarray:
    """The steps that follow `before`, as a matrix; NaN for a series that had not begun."""
    window = np.full((len(series), steps), np.nan)
    for place, values in enumerate(series):
        if len(values) > back:
            window[place] = values[-back:][:steps]
    return window


def seasonal_naive(values: np.ndarray, season: int, steps: int) -> np.ndarray:
    """The last season again. A gap in it takes the newest value of that time of the season."""
    count, length = values.shape
    season = season if length >= season else 1
    cycles = np.pad(values, ((0, 0), (-length % season, 0)), constant_values=np.nan).reshape(count, -1, season)[:, ::-1]
    newest = np.take_along_axis(cycles, np.isfinite(cycles).argmax(axis=1, keepdims=True), axis=1)[:, 0]
    return bridged(newest)[:, np.arange(steps) % season]


def recent(values: np.ndarray) -> np.ndarray:
    """The newest steps, starting at a value."""
    if len(values) <= MOST_STEPS_SEEN:
        return values
    return values[np.flatnonzero(np.isfinite(values[: 1 - MOST_STEPS_SEEN]))[-1] :]


def extend(history: History, past: list[np.ndarray], origin: Origin, paths: Paths) -> None:
    """Take the seasons out of each series, continue it by each method, and put the seasons back."""
    factor, term, steps = np.ones_like(paths.baseline), np.zeros_like(paths.baseline), origin.steps
    plain: dict[int, np.ndarray] = {}
    for places, values in batches(past):
        adjusted = adjust(values, history.periods, steps)
        factor[places], term[places] = adjusted.factor, adjusted.term
        plain |= zip(places, adjusted.values, strict=True)
        for name in origin.methods.keys() & SMOOTHERS.keys():
            started = time.perf_counter()
            paths.values[name][places] = SMOOTHERS[name](adjusted.values, steps)
            paths.seconds[name] += time.perf_counter() - started
        if NAIVE in origin.methods:
            paths.values[NAIVE][places] = seasonal_naive(values, history.season, steps)
    places = sorted(plain)
    panel = Lagged([plain[place] for place in places], history.ends[places] - origin.back, history.clock)
    for name, recipe in origin.methods.items():
        if recipe:
            with attempt() as fold:
                paths.values[name][places] = panel.regress(recipe, history.periods, steps, history.seed)
            paths.seconds[name] = fold.seconds
            paths.errors |= {name: fold.error} if fold.error else {}
        if name != NAIVE:
            paths.values[name] = paths.values[name] * factor + term


def forecast(history: History, origin: Origin) -> Paths:
    """In a backtest the paths include the effects of known columns. From the end, those come with a request."""
    past, blank = before(history.series, origin.back), np.full((len(history.series), origin.steps), np.nan)
    floor = np.array([[-np.inf if (values < 0).any() else 0.0] for values in past])
    paths = Paths({name: blank.copy() for name in origin.methods}, floor, blank, dict.fromkeys(origin.methods, 0.0))
    for places, values in batches(past):
        paths.baseline[places] = seasonal_naive(values, history.season, origin.steps)
    coming: np.ndarray | float = 0.0
    if history.drivers:
        paths.effects = history.drivers.fit(past, history.season)
        effects = history.drivers.laid_out(paths.effects, np.array([len(values) for values in history.series]))
        past = [values - effect[: len(values)] for values, effect in zip(past, effects, strict=True)]
        coming = after(effects, origin.back, origin.steps) if origin.back else 0.0
    extend(history, [recent(values) for values in past], origin, paths)
    for values in paths.values.values():
        values += coming
    return paths
