"""Verdicts on a forecaster and its series."""

from collections.abc import Iterator

import numpy as np

from fitserve.errors import listing
from fitserve.learning.forecasting.methods import NAIVE
from fitserve.learning.forecasting.training import Course
from fitserve.learning.resolving import candidate_columns
from fitserve.schemas.evaluations import Check, Evaluation

NOTABLE_SHARE = 0.05


def spacing(course: Course) -> Iterator[Check]:
    panel, times = course.panel, [str(course.order.spec.order_by)]
    steps, filled = int(panel.lengths.sum()), sum(int(np.isfinite(values).sum()) for values in panel.series)
    if filled < steps:
        yield Check(
            code="time_gaps",
            severity="warning" if steps - filled > NOTABLE_SHARE * steps else "info",
            columns=times,
            message=f"{steps - filled:,} of {steps:,} steps of {panel.clock} have no value. They were filled in from "
            "their neighbours and the season, and are not scored.",
            advice="If a missing row means that nothing happened, add it with a 0.",
        )
    if filled < len(panel.rows):
        yield Check(
            code="uneven_times",
            severity="warning",
            columns=times,
            message=f"{len(panel.rows) - filled:,} rows share a step of {panel.clock} with another, and were averaged.",
            advice="If the rows are amounts, sum them by hour, day, week or month first.",
        )


def verdicts(course: Course, evaluation: Evaluation) -> Iterator[Check]:
    spec, cv, baseline = course.order.spec, evaluation.cv, evaluation.baseline
    if cv and baseline and baseline.cv and spec.estimator.kind != NAIVE:
        ours, naive = cv.metrics["mae"].mean or 0, baseline.cv["mae"].mean or 0
        if ours > (1 + NOTABLE_SHARE) * naive > 0:
            yield Check(
                code="underfit",
                severity="warning",
                message=f"In backtests its MAE is {ours:.4g}; repeating the last season has {naive:.4g}.",
                advice="Check `season`, add history, or name columns that are known in advance in `features`.",
            )
    if (tested := course.folds[0].window.steps if course.folds else 0) < (spec.horizon or 1) and spec.cv:
        yield Check(
            code="short_series",
            severity="warning",
            message=f"The series leave room for backtests of {tested} steps, not {spec.horizon}.",
            advice="Expect larger errors than the scores say, or lower `horizon`.",
        )
    if missing := course.frame.height - len(course.panel.rows):
        yield Check(
            code="missing_target",
            severity="info",
            columns=spec.targets,
            message=f"{missing:,} rows have no target.",
            advice="Forecasts start after each series' last value.",
        )
    others = [column.name for column in candidate_columns(spec, course.order.table) if column.name != spec.order_by]
    if others and not spec.features:
        yield Check(
            code="dropped_column",
            severity="info",
            columns=others,
            message=f"Left out, since their future values are unknown: {listing(others)}.",
            advice="Name those that are known in advance in `features`, and send them with each request.",
        )


def checks_of(course: Course, evaluation: Evaluation) -> list[Check]:
    return sorted([*spacing(course), *verdicts(course, evaluation)], key=lambda check: check.severity != "warning")
