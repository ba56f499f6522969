"""How much each row moves a metric: the metric's derivative by the logarithm of the row's weight.

The sum of their squares estimates the metric's variance (the infinitesimal jackknife; for ROC AUC, DeLong's
estimate). That takes one pass over the rows where a bootstrap takes a thousand.
"""

from functools import cached_property

import numpy as np

from fitserve.learning.data import Truth
from fitserve.learning.metrics import ClassScorer, RegressionScorer, Scorer
from fitserve.learning.output import Output


class Influence:
    """Each metric is a method, which gives its derivative by each row's weight."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.y = scorer, scorer.truth.y

    def of(self, metric: str) -> np.ndarray:
        weights = self.scorer.weights
        return np.where(weights > 0, weights * getattr(self, metric)(), 0.0)

    def of_mean(self, losses: np.ndarray) -> np.ndarray:
        return (losses - self.scorer.mean(losses)) / self.scorer.weights.sum()


class RegressionInfluence(Influence):
    scorer: RegressionScorer

    def mse(self) -> np.ndarray:
        return self.of_mean(self.scorer.errors**2)

    def rmse(self) -> np.ndarray:
        return self.mse() / (2 * self.scorer.rmse() or 1)

    def mae(self) -> np.ndarray:
        return self.of_mean(np.abs(self.scorer.errors))

    def mape(self) -> np.ndarray:
        return self.of_mean(np.abs(self.scorer.errors / self.y))

    def r2(self) -> np.ndarray:
        squares = (self.y - self.scorer.mean(self.y)) ** 2
        return ((1 - self.scorer.r2()) * self.of_mean(squares) - self.mse()) / self.scorer.mean(squares)


class ClassInfluence(Influence):
    scorer: ClassScorer

    def __init__(self, scorer: ClassScorer) -> None:
        super().__init__(scorer)
        self.said = scorer.output.values
        self.hit = self.y == self.said
        positive, occurs = scorer.truth.positive, scorer.actual + scorer.predicted > 0
        self.shares = occurs / occurs.sum() if positive is None else np.arange(len(occurs)) == positive
        """Each class's part in an averaged metric."""

    def of_ratios(self, shares: np.ndarray, totals: np.ndarray, counted_in: np.ndarray) -> np.ndarray:
        """For the sum over classes of share * hits / total, where a row adds to the total of one class."""
        return (shares / totals)[counted_in] * (self.hit - (self.scorer.hits / totals)[counted_in])

    def accuracy(self) -> np.ndarray:
        return self.of_mean(self.hit.astype(float))

    def balanced_accuracy(self) -> np.ndarray:
        present = self.scorer.actual > 0
        return self.of_ratios(present / present.sum(), self.scorer.actual, self.y)

    def precision(self) -> np.ndarray:
        return self.of_ratios(self.shares, self.scorer.predicted, self.said)

    def recall(self) -> np.ndarray:
        return self.of_ratios(self.shares, self.scorer.actual, self.y)

    def f1(self) -> np.ndarray:
        halves = (self.scorer.actual + self.scorer.predicted) / 2
        return (self.of_ratios(self.shares, halves, self.y) + self.of_ratios(self.shares, halves, self.said)) / 2

    def mcc(self) -> np.ndarray:
        actual, predicted, total = self.scorer.actual, self.scorer.predicted, self.scorer.actual.sum()
        of_actual, of_predicted = total**2 - actual @ actual, total**2 - predicted @ predicted
        above = self.hit * total + self.scorer.hits.sum() - predicted[self.y] - actual[self.said]
        below = (total - predicted[self.said]) / of_predicted + (total - actual[self.y]) / of_actual
        return above / np.sqrt(of_actual * of_predicted) - self.scorer.mcc() * below

    @cached_property
    def ranked(self) -> tuple[np.ndarray, np.ndarray]:
        """For ROC AUC and for average precision."""
        scorer, areas, precisions = self.scorer, np.zeros(len(self.y)), np.zeros(len(self.y))
        assert scorer.ranking is not None
        counted = scorer.weights > 0
        for label, (tp, fp) in scorer.sweeps.items():
            hit, step = self.y == label, np.zeros(len(self.y), int)
            step[counted] = np.unique(-scorer.ranking[counted, label], return_inverse=True)[1]
            new_tp, new_fp, precision = np.diff(tp, prepend=0), np.diff(fp, prepend=0), tp / (tp + fp)
            beaten, beating = 1 - (fp - new_fp / 2) / fp[-1], (tp - new_tp / 2) / tp[-1]
            area, average = new_tp @ beaten / tp[-1], new_tp @ precision / tp[-1]
            areas += np.where(hit, (beaten[step] - area) / tp[-1], (beating[step] - area) / fp[-1])
            gained, lost = (np.cumsum((new_tp * part / (tp + fp))[::-1])[::-1] for part in (1, precision))
            precisions += (hit * (precision + gained - average)[step] - lost[step]) / tp[-1]
        return areas / len(scorer.sweeps), precisions / len(scorer.sweeps)

    def roc_auc(self) -> np.ndarray:
        return self.ranked[0]

    def average_precision(self) -> np.ndarray:
        return self.ranked[1]

    def log_loss(self) -> np.ndarray:
        return self.of_mean(-np.log(np.maximum(self.scorer.true_probability, np.finfo(float).eps)))

    def brier(self) -> np.ndarray:
        proba = self.scorer.output.proba
        assert proba is not None
        squares = (proba**2).sum(axis=1) - 2 * self.scorer.true_probability
        return self.of_mean(squares / (2 if proba.shape[1] == 2 else 1))


class SeveralInfluence(Influence):
    """For several targets, whose metrics are averaged."""

    def __init__(self, truth: Truth, output: Output) -> None:
        self.parts = [influence_for(*pair) for pair in zip(truth.parts, output.parts, strict=True)]
        self.right = truth.y == output.values
        super().__init__(self.parts[0].scorer)

    def of(self, metric: str) -> np.ndarray:
        if hasattr(self, metric):
            return super().of(metric)
        each = np.array([part.of(metric) for part in self.parts])
        defined = np.isfinite(each).all(axis=1)
        return each[defined].sum(axis=0) / defined.sum()

    def accuracy(self) -> np.ndarray:
        return self.of_mean(self.right.all(axis=1).astype(float))

    def hamming_loss(self) -> np.ndarray:
        return self.of_mean(1 - self.right.mean(axis=1))


def influence_for(truth: Truth, output: Output) -> Influence:
    if truth.parts:
        return SeveralInfluence(truth, output)
    if truth.classes is None:
        return RegressionInfluence(RegressionScorer(truth, output))
    return ClassInfluence(ClassScorer(truth, output))
