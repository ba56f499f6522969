"""A finished forecasting job, as the model and the evaluation that are stored."""

from dataclasses import asdict
from typing import Any

import numpy as np
import orjson
import polars as pl

from fitserve.learning.data import as_pandas
from fitserve.learning.forecasting.backtests import Backtest, Weights, blend, recent_unit, scored
from fitserve.learning.forecasting.checks import checks_of
from fitserve.learning.forecasting.forecaster import Forecaster
from fitserve.learning.forecasting.intervals import learn_spread, usual_growth
from fitserve.learning.forecasting.panel import change
from fitserve.learning.forecasting.training import Course
from fitserve.learning.metrics import as_loss
from fitserve.learning.scores import fold_statistics
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Baseline, Contender, CrossValidated, Evaluation, HoldoutScores, Scores
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.predictions import ForecastRequest
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.profile import as_rows, typical_row
from fitserve.tables.reader import conform

CHARTS = "forecasts.json"
MOST_CHARTS, CHART_COVERAGE = 4, 0.9
Judged = list[tuple[Backtest, Weights]]


def artifact_of(course: Course, judged: Judged) -> dict[str, Any]:
    panel, future, season = course.panel, course.future, course.history.season
    assert future is not None
    effects, features = future.effects, course.order.spec.features or []
    sample = as_pandas(pl.DataFrame([course.frame[name].head(2) for name in features]))
    errors = [test.errors(weights) for test, weights in judged]
    return {
        "series": {name: place for place, name in enumerate(panel.names.to_list())},
        "forecasts": blend(future, course.weights),
        "floors": future.floor[:, 0],
        "clock": asdict(panel.clock),
        "ends": panel.ends,
        "shifts": panel.shifts,
        "scales": change(panel.series, season),
        "units": recent_unit(panel.series, season),
        "spread": learn_spread(errors, [test.window for test, _ in judged], usual_growth(panel.series, season)),
        "effects": effects.model.export(sample) if effects and effects.model else None,
        "effect_units": effects.units if effects else None,
    }


def leaderboard(course: Course) -> list[Contender]:
    board, metric = [], str(course.order.spec.metric)
    for name in course.methods:
        score = scored(course.folds, [test.predicted({name: 1}) for test in course.folds]).metrics[metric]
        seconds = sum(test.paths.seconds[name] for test in course.folds)
        board.append(Contender(name=name, score=score, seconds=seconds, weight=course.weights.get(name, 0)))
    board.sort(key=lambda row: np.inf if row.score is None else as_loss(metric, row.score))
    return [row.model_copy(update={"rank": rank}) for rank, row in enumerate(board, 1)]


def evaluate(course: Course, judged: Judged) -> Evaluation:
    spec, folds, held = course.order.spec, course.folds, course.holdout
    train = Scores(rows=len(course.panel.rows), metrics={})
    evaluation = Evaluation(task=str(spec.task), metric=spec.metric, train=train, search=course.search)
    naive = None
    if folds:
        predicted = [test.predicted(weights) for test, weights in judged[: len(folds)]]
        each = [scored([test], [values]).metrics for test, values in zip(folds, predicted, strict=True)]
        evaluation.cv = CrossValidated(
            kind="time_series",
            splits=len(folds),
            metrics=fold_statistics(each),
            pooled=scored(folds, predicted),
            selection_biased=course.search is not None,
        )
        naive = fold_statistics([scored([test], [test.paths.baseline]).metrics for test in folds])
        pooled = scored(folds, [test.paths.baseline for test in folds])
        evaluation.baseline = Baseline(scored_on="cv", metrics=pooled.metrics, cv=naive)
        evaluation.leaderboard = leaderboard(course) if len(course.methods) > 1 else None
    if held:
        evaluation.holdout = HoldoutScores(**dict(scored([held], [held.predicted(course.weights)])), before_refit=True)
        evaluation.baseline = Baseline(
            scored_on="holdout", metrics=scored([held], [held.paths.baseline]).metrics, cv=naive
        )
    return evaluation


def score_later_table(course: Course, forecaster: Forecaster, info: ModelInfo, evaluation: Evaluation) -> None:
    assert course.order.holdout is not None and course.future is not None
    later = conform(course.order.holdout.read(), info.features + info.targets)
    naive = Forecaster(info.spec, forecaster.artifact | {"forecasts": course.future.baseline, "effects": None})
    folds = evaluation.baseline.cv if evaluation.baseline else None
    evaluation.holdout = HoldoutScores(**dict(forecaster.score(later)))
    evaluation.baseline = Baseline(scored_on="holdout", metrics=naive.score(later).metrics, cv=folds)


def record(course: Course, judged: Judged) -> pl.DataFrame:
    """A line for each time that a row was forecast, and one for each row of the table that never was."""
    panel, parts = course.panel, []
    left, forecast = panel.lengths[panel.owners] - panel.places, np.zeros(course.frame.height, bool)
    actual = course.frame[course.order.spec.targets[0]].cast(pl.Float64)
    for fold, (test, weights) in enumerate(judged):
        leads, begun = test.window.back - left, panel.lengths[panel.owners] > test.window.back
        inside = np.flatnonzero(begun & (leads >= 0) & (leads < test.window.steps))
        rows, predicted = panel.rows[inside], test.predicted(weights)[panel.owners[inside], leads[inside]]
        split = {"split": "holdout"} if test is course.holdout else {"split": "train", "fold": fold}
        parts.append(pl.DataFrame({"row": rows, **split, "actual": actual.gather(rows), "prediction": predicted}))
        forecast[rows] = True
    rest = pl.DataFrame({"row": np.flatnonzero(~forecast), "actual": actual.filter(~forecast)})
    parts.append(
        rest.with_columns(split=pl.when(pl.col("actual").is_null()).then(pl.lit("unused")).otherwise(pl.lit("train")))
    )
    return pl.concat(parts, how="diagonal_relaxed").sort("row", maintain_order=True)


def charts(course: Course, forecaster: Forecaster, judged: Judged) -> list[dict[str, Any]]:
    """What the report draws of the largest series: the recent past, the backtests and the forecast."""
    panel, horizon, drawn = course.panel, forecaster.spec.horizon or 1, []
    shown, leads = max(6 * horizon, 4 * course.history.season, 100), np.arange(1, horizon + 1)
    for place in np.argsort([-np.nansum(np.abs(values[-shown:])) for values in panel.series])[:MOST_CHARTS]:
        past, places = panel.series[place][-shown:], np.full(horizon, place)
        tested = np.full(len(past), np.nan)
        for test, weights in judged:
            if test.window.back < len(past):
                tested[-test.window.back :][: test.window.steps] = test.predicted(weights)[place]
        values = np.maximum(forecaster.artifact["forecasts"][place, :horizon], forecaster.artifact["floors"][place])
        times = panel.clock.numbers(panel.ends[place] + np.arange(1 - len(past), horizon + 1)) + panel.shifts[place]
        band = forecaster.intervals(values, places, leads, CHART_COVERAGE) if forecaster.artifact["spread"] else None
        lines = {"times": times, "past": past, "tested": tested, "forecast": values, "band": band}
        drawn.append({"name": panel.names[int(place)], "dated": panel.clock.dated, **lines})
    return drawn


def results(course: Course) -> Trained:
    order, panel = course.order, course.panel
    spec = TrainSpec.model_validate(order.spec.model_dump() | (course.methods.get(order.spec.estimator.kind) or {}))
    judged = [(test, course.weights_before(fold)) for fold, test in enumerate(course.folds)]
    judged += [(course.holdout, course.weights)] if course.holdout else []
    forecaster = Forecaster(spec, artifact_of(course, judged))
    known = [order.table.column(name).feature() for name in spec.features or []]
    features = [order.table.column(name).feature() for name in (spec.group, spec.order_by) if name] + known
    first = ForecastRequest(horizon=1, series=panel.names.head(1).to_list() if spec.group else None)
    example = as_rows(forecaster.next_rows(first, course.frame.schema))
    if known:
        example.rows[0] |= typical_row(course.frame, known).rows[0]
    details = {"step": str(panel.clock), "seasons": course.history.periods, "series": len(panel.series)}
    details |= {"reach": forecaster.reach, "weights": course.weights}
    info = ModelInfo(
        spec=spec,
        requested_spec=order.requested,
        features=features,
        targets=[order.table.column(spec.targets[0]).feature()],
        example=example,
        details=details,
    )
    evaluation = evaluate(course, judged)
    if order.holdout is not None:
        score_later_table(course, forecaster, info, evaluation)
    evaluation.details = details | {"backtest_steps": course.folds[0].window.steps if course.folds else None}
    evaluation.checks = checks_of(course, evaluation)
    sample = pl.DataFrame([course.frame[feature.name].tail(200) for feature in features])
    files = {CHARTS: orjson.dumps(charts(course, forecaster, judged), option=orjson.OPT_SERIALIZE_NUMPY)}
    return Trained(forecaster.artifact, info, evaluation, sample, record(course, judged), files=files)
