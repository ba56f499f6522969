"""Where a classifier is right and wrong."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from fitserve.report import charts
from fitserve.report.parts import Chart, Section, Subject, Table
from fitserve.report.verdict import most_honest
from fitserve.schemas.evaluations import ConfusionMatrix, Curve, Scores

MOST_CLASSES = 20
MOST_BINS, FEWEST_IN_A_BIN = 10, 20
DIAGONAL = [0, 1], [0, 1]
SHADES = LinearSegmentedColormap.from_list("shades", ["#f7f9fc", charts.BLUE])


def confusion(matrix: ConfusionMatrix) -> Chart:
    counts = np.array(matrix.counts)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    names, large = [charts.short(matrix.labels[place], 18) for place in kept], len(kept) > 10

    def draw(axes: Axes) -> None:
        drawn = np.ix_(kept, kept)
        axes.grid(False)
        axes.pcolormesh(shares[drawn], cmap=SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=1)
        for (row, column), count in np.ndenumerate(counts[drawn]):
            if count or len(kept) <= 4:
                colour = "white" if shares[kept[row], kept[column]] > 0.6 else charts.INK
                size = 12 if len(kept) <= 4 else 8
                axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", color=colour, size=size)
        middles = np.arange(len(kept)) + 0.5
        charts.words_along(axes, middles, names)
        axes.set_yticks(middles, names)
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

    caption = "Each cell counts rows. Those on the diagonal were predicted rightly."
    caption += f" These are the {len(kept)} commonest classes." * (len(kept) < len(counts))
    height = charts.HEIGHT_INCHES * (1.7 if large else 1)
    return charts.chart("Confusion matrix", draw, "Predicted", "Actual", caption, height, large)


def points(curves: list[Curve]) -> dict[str, charts.Points]:
    return {str(curve.label): (curve.x, curve.y) for curve in curves}


def curve_charts(scores: Scores) -> list[Chart]:
    curves = scores.curves
    if not curves or not curves.roc:
        return []
    alone = len(curves.roc) == 1
    about = f"For {curves.roc[0].label}." if alone else "Each class against the rest."
    sizes = {line.label: line.rows for line in scores.per_class or []}
    chance = ([0, 1], [sizes.get(curves.roc[0].label, 0) / scores.rows] * 2) if alone else None
    return [
        charts.lines(
            "ROC curve",
            points(curves.roc),
            DIAGONAL,
            unit_square=True,
            x="False alarm rate",
            y="Share found (recall)",
            caption=f"{about} The nearer the top left corner, the better. The dashed line is guessing.",
        ),
        charts.lines(
            "Precision and recall",
            points(curves.precision_recall),
            chance,
            unit_square=True,
            x="Share found (recall)",
            y="Share right (precision)",
            caption=f"{about} Finding more cases costs more false alarms. The nearer the top right, the better.",
        ),
    ]


def confidence(lines: pl.DataFrame) -> Curve | None:
    """How sure the model was of its answers against how often they were right, in bins of equally many rows."""
    if "probabilities" not in lines or lines.height < FEWEST_IN_A_BIN:
        return None
    sure = lines["probabilities"].cast(pl.List(pl.Float64)).list.max().to_numpy()
    right = (lines["actual"] == lines["prediction"]).to_numpy()
    bins = np.array_split(np.argsort(sure, kind="stable"), min(MOST_BINS, lines.height // FEWEST_IN_A_BIN))
    return Curve(
        label="the predicted class", x=[sure[rows].mean() for rows in bins], y=[right[rows].mean() for rows in bins]
    )


def calibration(subject: Subject, scores: Scores) -> Chart | None:
    """With many classes, a curve for each would rest on a handful of rows."""
    curves = scores.curves.calibration if scores.curves else []
    curves = [pooled] if len(curves) > 1 and (pooled := confidence(subject.unseen_predictions())) else curves
    if not curves:
        return None
    caption = f"For {curves[0].label}. " * (len(curves) == 1) + "On the dashed line, 70% comes true 70% of the time."
    axes: dict[str, Any] = {"x": "Predicted probability", "y": "Observed frequency", "unit_square": True}
    return charts.lines("Calibration", points(curves), DIAGONAL, caption=caption, **axes)


def by_class(scores: Scores) -> Table | None:
    lines = scores.per_class or []
    lines = sorted(lines, key=lambda line: -line.rows)[:MOST_CLASSES] if len(lines) > MOST_CLASSES else lines
    rows = [[str(line.label), line.rows, line.precision, line.recall, line.f1] for line in lines]
    caption = "Precision is the share of a class's predictions that were right. Recall is the share of its rows found."
    return Table(["Class", "Rows", "Precision", "Recall", "F1"], rows, "By class", caption) if rows else None


def classes(subject: Subject) -> Section | None:
    scores = most_honest(subject.evaluation)[1]
    if not scores.confusion_matrix:
        return None
    blocks = [confusion(scores.confusion_matrix), *curve_charts(scores), calibration(subject, scores), by_class(scores)]
    return Section(30, "Where it is right and wrong", blocks)


SECTIONS = [classes]
