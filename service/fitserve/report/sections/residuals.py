"""How far a regressor's predictions fall from the truth."""

import numpy as np
from matplotlib.axes import Axes

from fitserve.learning.folds import evenly
from fitserve.report import charts
from fitserve.report.parts import Chart, Section, Subject, Table, shown
from fitserve.schemas.evaluations import PredictionIntervals

MOST_POINTS, BINS = 1000, 40


def error_charts(actual: np.ndarray, predicted: np.ndarray, target: str) -> list[Chart]:
    errors, drawn = actual - predicted, evenly(np.arange(len(actual)), MOST_POINTS)
    ends, span = [actual[drawn].min(), actual[drawn].max()], [predicted[drawn].min(), predicted[drawn].max()]

    def histogram(axes: Axes) -> None:
        low, high = np.quantile(errors, [0.002, 0.998])
        margin = 0.01 * (high - low) + 1e-9 * abs(high)
        bins = min(BINS, 5 + len(errors) // 10)
        axes.hist(errors.clip(low, high), bins, range=(low - margin, high + margin), rwidth=0.9)

    return [
        charts.scatter(
            "Actual against predicted",
            {"": (predicted[drawn], actual[drawn])},
            (ends, ends),
            x=f"Predicted {target}",
            y=f"Actual {target}",
            caption="Each dot is a row that the model had not seen. On the dashed line the prediction is exact.",
        ),
        charts.scatter(
            "Residuals",
            {"": (predicted[drawn], errors[drawn])},
            (span, [0, 0]),
            x=f"Predicted {target}",
            y="Actual minus predicted",
            caption="An even band is healthy. A curve is a missed pattern, and a funnel is error that grows.",
        ),
        charts.chart(
            "Size of the errors",
            histogram,
            "Actual minus predicted",
            "Rows",
            f"Half of the predictions are within {shown(float(np.median(np.abs(errors))))} of the truth.",
            height=2.2,
            wide=True,
        ),
    ]


def coverage(intervals: PredictionIntervals | None) -> Table | None:
    if not intervals or not intervals.levels:
        return None
    rows = [
        [
            f"{line.level:.0%}",
            f"± {shown(line.width / 2)}",
            None if line.holdout_coverage is None else f"{line.holdout_coverage:.1%}",
        ]
        for line in intervals.levels
    ]
    header = ["Promised to hold the truth", "Range around a prediction", "Held it on the holdout"]
    return Table(header, rows, "Prediction intervals", f"The method is {intervals.method}.")


def residuals(subject: Subject) -> Section | None:
    model = subject.model
    if model.task != "regression" or len(model.targets) != 1:
        return None
    lines, drawn = subject.unseen_predictions(), []
    if lines.height:
        drawn = error_charts(lines["actual"].to_numpy(), lines["prediction"].to_numpy(), model.targets[0].name)
    return Section(30, "How far off it is", [*drawn, coverage(subject.evaluation.intervals)])


SECTIONS = [residuals]
