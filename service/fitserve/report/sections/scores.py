"""The scores beside the baseline, and their spread over folds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fitserve.learning.metrics import LOWER_IS_BETTER
from fitserve.report import charts
from fitserve.report.parts import Chart, Section, Subject, Table, metric_name, shown
from fitserve.report.verdict import FAMILIAR, most_honest
from fitserve.schemas.evaluations import Evaluation

MOST_FOLDS_DRAWN = 200


def spread(mean: float, std: float) -> str:
    """With as many decimals in one as in the other."""
    centre = shown(mean)
    decimals = len(centre.partition(".")[2])
    return f"{centre} ± {shown(std) if 'e' in centre or not mean else format(std, f',.{decimals}f')}"


def score_table(evaluation: Evaluation) -> Table | None:
    holdout, cv, honest = evaluation.holdout, evaluation.cv, most_honest(evaluation)[1]
    ends = {name: f"{shown(pair[0])} to {shown(pair[1])}" for name, pair in (honest.ci95 or {}).items() if pair}
    folds = cv.metrics if cv else {}
    columns: dict[str, dict[str, Any]] = {
        "Holdout" if holdout else "All folds": honest.metrics if holdout or (cv and cv.pooled) else {},
        "95% interval": ends,
        "Without copies": holdout.unseen.metrics if holdout and holdout.unseen else {},
        "Baseline": evaluation.baseline.metrics if evaluation.baseline else {},
        "Cross-validation": {k: spread(v.mean, v.std or 0) for k, v in folds.items() if v.mean is not None},
        "Out of bag": evaluation.oob.metrics if evaluation.oob else {},
        "Training rows": evaluation.train.metrics,
    }
    columns = {title: values for title, values in columns.items() if values}
    names = dict.fromkeys(name for values in columns.values() for name, value in values.items() if value is not None)
    if "rmse" in names and evaluation.metric != "mse":
        names.pop("mse", None)
    rows = [
        [metric_name(name) + " ↓" * (name in LOWER_IS_BETTER), *(values.get(name) for values in columns.values())]
        for name in names
    ]
    notes = {
        "↓ marks a score where lower is better.": any(name in LOWER_IS_BETTER for name in names),
        "Cross-validation shows the mean of the folds ± their standard deviation.": cv,
        "Those folds also chose the winner, so they flatter it a little.": cv and cv.selection_biased,
        "The model was fitted again on all rows after it was scored.": holdout and holdout.before_refit,
        f"Intervals are by the {honest.ci95_method}.": honest.ci95_method,
    }
    caption = " ".join(note for note, applies in notes.items() if applies)
    return Table(["Metric", *columns], rows, caption=caption) if rows else None


def target_table(subject: Subject) -> Table | None:
    parts = most_honest(subject.evaluation)[1].per_target
    if not parts:
        return None
    names = [name for name in FAMILIAR if name in parts[0].metrics]
    rows = [
        [target, *map(part.metrics.get, names)] for target, part in zip(subject.model.spec.targets, parts, strict=True)
    ]
    return Table(["Target", *map(metric_name, names)], rows, "By target")


def fold_spread(evaluation: Evaluation) -> Chart | None:
    metric, baseline = str(evaluation.metric), evaluation.baseline
    if not evaluation.cv or metric not in evaluation.cv.metrics:
        return None
    series = {"Cross-validation folds": evaluation.cv.metrics[metric].folds}
    if evaluation.holdout:
        series["Holdout"] = [evaluation.holdout.metrics.get(metric)]
    if baseline and baseline.cv and metric in baseline.cv:
        series["Baseline, same folds"] = baseline.cv[metric].folds

    def draw(axes: Axes) -> None:
        for place, (name, folds) in enumerate(series.items()):
            values = np.array(folds[:MOST_FOLDS_DRAWN], float)
            colour = charts.GREY if name.startswith("Baseline") else charts.COLOURS[place]
            axes.plot(values, np.full(len(values), place), "o", color=colour, alpha=0.6, markersize=8)
        axes.set_yticks(range(len(series)), list(series))
        axes.set_ylim(len(series) - 0.5, -0.5)

    caption = "Each dot is one test on unseen rows. Dots close together mean a score that can be relied on."
    return charts.chart("Spread over folds", draw, metric_name(metric), caption=caption, height=1.7, wide=True)


def scores(subject: Subject) -> Section:
    return Section(
        10, "Scores", [score_table(subject.evaluation), target_table(subject), fold_spread(subject.evaluation)]
    )


SECTIONS = [scores]
