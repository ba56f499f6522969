"""Metrics with their confusion matrix and curves, and statistics over folds."""

from collections.abc import Sequence

import numpy as np

from fitserve.learning.data import Truth
from fitserve.learning.metrics import ClassScorer, finite, measure
from fitserve.learning.output import Output
from fitserve.schemas.common import Label, Metrics
from fitserve.schemas.evaluations import ClassScores, ConfusionMatrix, Curve, Curves, FoldStatistics, Scores

CURVE_POINTS = 100
CALIBRATION_BINS = 10
MOST_CURVES = 20


def thinned(label: Label, x: np.ndarray, y: np.ndarray) -> Curve:
    """Points spaced evenly along the curve's length."""
    if len(x) > CURVE_POINTS:
        length = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
        kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS)))
        x, y = x[kept], y[kept]
    return Curve(label=label, x=x.round(5).tolist(), y=y.round(5).tolist())


def curves(scorer: ClassScorer, labels: list[Label]) -> Curves:
    drawn = Curves(roc=[], precision_recall=[], calibration=[])
    for place, (tp, fp) in list(scorer.sweeps.items())[:MOST_CURVES]:
        if not (tp[-1] and fp[-1]):
            continue
        drawn.roc.append(thinned(labels[place], np.append(0, fp / fp[-1]), np.append(0, tp / tp[-1])))
        drawn.precision_recall.append(thinned(labels[place], tp / tp[-1], tp / (tp + fp)))
        if scorer.output.proba is not None:
            chance = scorer.output.proba[:, place]
            bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], chance)
            size, said, seen = (np.bincount(bins, scorer.weights * v) for v in (1, chance, scorer.truth.y == place))
            drawn.calibration.append(thinned(labels[place], (said / size)[size > 0], (seen / size)[size > 0]))
    return drawn


@np.errstate(all="ignore")
def describe(truth: Truth, output: Output) -> Scores:
    scores = Scores(rows=len(truth.y), metrics=measure(truth, output))
    if truth.parts:
        scores.per_target = [describe(*pair) for pair in zip(truth.parts, output.parts, strict=True)]
    if truth.classes is None:
        return scores
    labels, scorer = truth.classes.tolist(), ClassScorer(truth, output)
    counts = np.bincount(truth.y * len(labels) + output.values, minlength=len(labels) ** 2).reshape(len(labels), -1)
    scores.confusion_matrix = ConfusionMatrix(labels=labels, counts=counts.tolist())
    figures = scorer.by_class()
    scores.per_class = [
        ClassScores(label=label, rows=counts[place].sum(), **{k: finite(v[place]) for k, v in figures.items()})
        for place, label in enumerate(labels)
    ]
    if scorer.ranking is not None and scorer.actual.any():
        scores.curves = curves(scorer, labels)
    return scores


def statistics(folds: Sequence[float | None]) -> FoldStatistics:
    """The mean and spread of the folds on which a metric is defined."""
    defined = [value for value in folds if value is not None]
    mean, std = (finite(np.mean(defined)), finite(np.std(defined))) if defined else (None, None)
    return FoldStatistics(mean=mean, std=std, folds=list(folds))


def fold_statistics(folds: Sequence[Metrics]) -> dict[str, FoldStatistics]:
    """Of the metrics that every fold has."""
    names = [name for name in folds[0] if all(name in fold for fold in folds)]
    return {name: statistics([fold[name] for fold in folds]) for name in names}
