"""Backtesting forecasters, choosing among them, and forecasting from the end."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from fitserve.catalogue.sequential import FORECASTERS
from fitserve.errors import JobFailed
from fitserve.learning.context import Recipe
from fitserve.learning.data import Columns, Problem
from fitserve.learning.forecasting.backtests import Backtest, Weights, scored, weigh
from fitserve.learning.forecasting.effects import Drivers
from fitserve.learning.forecasting.methods import NAIVE, History, Methods, Origin, Paths, forecast
from fitserve.learning.forecasting.panel import Panel, read_panel
from fitserve.learning.forecasting.resolving import MOST_FORECASTS
from fitserve.learning.forecasting.smoothing import SMOOTHERS
from fitserve.learning.forecasting.windows import Window, backtest_windows, held_steps, usual_length
from fitserve.learning.regressors import regressor
from fitserve.learning.runner import Runner
from fitserve.learning.search import Scored, run_search
from fitserve.learning.study import recipe_of
from fitserve.learning.task import Order
from fitserve.schemas.evaluations import SearchResult
from fitserve.schemas.spec import TrainSpec

LEAST_REACH = 120
FEWEST_VALUES_FOR_TREES = 2000


@dataclass
class Course:
    """A forecasting job's series, and what has been learned from them."""

    order: Order
    frame: pl.DataFrame
    panel: Panel
    history: History
    methods: Methods = field(default_factory=dict)
    search: SearchResult | None = None
    folds: list[Backtest] = field(default_factory=list)
    weights: Weights = field(default_factory=dict)
    holdout: Backtest | None = None
    future: Paths | None = None

    def weights_before(self, fold: int) -> Weights:
        """From the backtests that ended before this one began, so that no fold is flattered by its own values."""
        start = self.folds[fold].window.back
        return weigh(list(self.methods), [test for test in self.folds if test.window.back - test.window.steps >= start])


def open_course(order: Order) -> Course:
    spec, table = order.spec, order.table
    frame = table.read([name for name in (*spec.targets, spec.order_by, spec.group, *(spec.features or [])) if name])
    panel, season, drivers = read_panel(frame, spec), spec.season or 1, None
    if spec.features:
        columns = Columns.of(frame[panel.rows], [table.column(name).feature() for name in spec.features])
        drivers = Drivers(Problem("regression", columns, None, spec.seed), panel.owners, panel.places)
    longer = [period for period in panel.clock.seasons() if season < period < panel.lengths.max()]
    periods = [season, *longer] if season > 1 else []
    return Course(order, frame, panel, History(panel.series, panel.ends, panel.clock, periods, spec.seed, drivers))


def methods_of(spec: TrainSpec, values: int) -> Methods:
    kind = spec.estimator.kind
    if kind != "auto":
        return {kind: None if kind in FORECASTERS else recipe_of(spec)}
    methods: Methods = dict.fromkeys([*SMOOTHERS, NAIVE]) | {"ridge": regressor("ridge", alpha=3.0)}
    if values >= FEWEST_VALUES_FOR_TREES:
        methods["lightgbm"] = regressor("lightgbm", n_estimators=80, max_bin=63, colsample_bytree=0.7)
    return methods


def run_origins(
    history: History, windows: list[Window], methods: Methods, runner: Runner, progress: tuple[float, float]
) -> dict[Window, Paths]:
    done, (start, end) = {}, progress
    for origin, paths in runner.map(forecast, history, [Origin(*window, methods) for window in windows]):
        done[Window(origin.back, origin.steps)] = paths
        runner.report(start + (end - start) * len(done) / len(windows), "forecasting")
    return done


def search(course: Course, windows: Sequence[Window], runner: Runner) -> None:
    spec = course.order.spec
    assert spec.search is not None

    def score(recipes: Sequence[Recipe], share: float) -> list[Scored]:
        """An early round of halving has the newest backtests alone."""
        used = windows[-max(1, round(share * len(windows))) :]
        origins = [Origin(*window, {str(place): recipe}) for place, recipe in enumerate(recipes) for window in used]
        folds: dict[str, dict[int, float | None]] = defaultdict(dict)
        errors: dict[str, str] = {}
        for done, (origin, paths) in enumerate(runner.map(forecast, course.history, origins), 1):
            (name,), test = origin.methods, Backtest.of(course.history, Window(origin.back, origin.steps), paths)
            folds[name][origin.back] = scored([test], [test.predicted({name: 1})]).metrics[str(spec.metric)]
            errors |= paths.errors
            runner.report(0.7 * done / len(origins), "searching")
        names = map(str, range(len(recipes)))
        return [Scored([folds[name][window.back] for window in used], error=errors.get(name)) for name in names]

    best, course.search = run_search(spec.search, recipe_of(spec), "regression", spec.seed, str(spec.metric), score)
    course.methods = {spec.estimator.kind: best}


def drop_failures(methods: Methods, tried: Iterable[Paths]) -> Methods:
    errors = {name: error for paths in tried for name, error in paths.errors.items()}
    if not (left := {name: recipe for name, recipe in methods.items() if name not in errors}):
        raise JobFailed(" ".join(f"{name} could not be fitted: {error}" for name, error in errors.items()))
    return left


def run_course(order: Order, runner: Runner) -> Course:
    course, spec = open_course(order), order.spec
    history, length = course.history, usual_length(course.panel.lengths)
    windows, horizon, held = backtest_windows(spec, length), spec.horizon or 1, held_steps(spec.holdout, length)
    course.methods = methods_of(spec, len(course.panel.rows))
    if spec.search:
        search(course, windows, runner)
    reach = min(max(3 * horizon, LEAST_REACH), MOST_FORECASTS // len(history.series))
    finals = [Window(0, reach), *[Window(held, held)] * bool(held)]
    # With one method there is nothing to weigh, so the final fits need not wait for the backtests.
    first, start = windows if len(course.methods) > 1 else finals + windows, 0.7 if spec.search else 0.0
    paths = run_origins(history, first, course.methods, runner, (start, 0.8))
    course.methods = drop_failures(course.methods, paths.values())
    course.folds = [Backtest.of(history, window, paths[window]) for window in windows]
    course.weights = weigh(list(course.methods), course.folds)
    chosen = {name: course.methods[name] for name in course.weights}
    paths |= run_origins(history, [window for window in finals if window not in paths], chosen, runner, (0.8, 0.95))
    if len(left := drop_failures(chosen, paths.values())) < len(chosen):
        course.weights = weigh(list(left), course.folds)
    course.future = paths[finals[0]]
    course.holdout = Backtest.of(history, finals[1], paths[finals[1]]) if held else None
    return course
