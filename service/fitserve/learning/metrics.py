"""Metrics, equal to scikit-learn's but without its input checks, which cost more than the sums."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from fitserve.learning.data import Truth
from fitserve.learning.output import Output
from fitserve.schemas.common import Metrics

LABEL_METRICS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc")
RANKING_METRICS = ("roc_auc", "average_precision")
PROBABILITY_METRICS = ("log_loss", "brier")
REGRESSION_METRICS = ("rmse", "mse", "mae", "r2", "mape")
LOWER_IS_BETTER = {*PROBABILITY_METRICS, "rmse", "mse", "mae", "mape", "mase", "smape", "bic", "hamming_loss"}


def as_loss(metric: str, value: float) -> float:
    """The value, signed so that lower is better."""
    return value if metric in LOWER_IS_BETTER else -value


def finite(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None


class Scorer:
    """Each metric is a method, which gives NaN where it is undefined."""

    names: tuple[str, ...]

    def __init__(self, truth: Truth, output: Output) -> None:
        self.truth, self.output = truth, output
        self.weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights

    def mean(self, values: np.ndarray) -> float:
        return self.weights @ values / self.weights.sum()


class RegressionScorer(Scorer):
    names = REGRESSION_METRICS

    @cached_property
    def errors(self) -> np.ndarray:
        return self.truth.y - self.output.values

    def mse(self) -> float:
        return self.mean(self.errors**2)

    def rmse(self) -> float:
        return np.sqrt(self.mse())

    def mae(self) -> float:
        return self.mean(np.abs(self.errors))

    def r2(self) -> float:
        y = self.truth.y
        return 1 - self.mse() / self.mean((y - self.mean(y)) ** 2) if np.ptp(y) else np.nan

    def mape(self) -> float:
        return self.mean(np.abs(self.errors / self.truth.y))


class ClassScorer(Scorer):
    def __init__(self, truth: Truth, output: Output) -> None:
        super().__init__(truth, output)
        assert truth.classes is not None
        count, y = len(truth.classes), truth.y
        self.ranking = output.scores if output.proba is None else output.proba
        self.names = LABEL_METRICS + RANKING_METRICS * (self.ranking is not None)
        self.names += PROBABILITY_METRICS * (output.proba is not None)
        self.actual = np.bincount(y, self.weights, count)
        self.predicted = np.bincount(output.values, self.weights, count)
        self.hits = np.bincount(y, self.weights * (y == output.values), count)

    def averaged(self, by_class: np.ndarray) -> float:
        """The positive class's figure, or the mean over the classes that occur or are predicted."""
        if self.truth.positive is not None:
            return by_class[self.truth.positive]
        return np.nan_to_num(by_class)[self.actual + self.predicted > 0].mean()

    def by_class(self) -> dict[str, np.ndarray]:
        f1 = 2 * self.hits / (self.actual + self.predicted)
        return {"precision": self.hits / self.predicted, "recall": self.hits / self.actual, "f1": f1}

    def accuracy(self) -> float:
        return self.hits.sum() / self.actual.sum()

    def balanced_accuracy(self) -> float:
        return self.by_class()["recall"][self.actual > 0].mean()

    def precision(self) -> float:
        return self.averaged(self.by_class()["precision"])

    def recall(self) -> float:
        return self.averaged(self.by_class()["recall"])

    def f1(self) -> float:
        return self.averaged(self.by_class()["f1"])

    def mcc(self) -> float:
        if min(np.count_nonzero(self.actual), np.count_nonzero(self.predicted)) < 2:
            return 0.0
        total = self.actual.sum()
        spread = (total**2 - self.predicted @ self.predicted) * (total**2 - self.actual @ self.actual)
        return (self.hits.sum() * total - self.actual @ self.predicted) / np.sqrt(spread)

    @cached_property
    def sweeps(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each scored class, the true and false positives as the threshold falls through each distinct score."""
        assert self.ranking is not None
        sweeps = {}
        for label in np.flatnonzero(self.actual) if self.truth.positive is None else [self.truth.positive]:
            order = np.argsort(-self.ranking[:, label])
            order = order[self.weights[order] > 0]
            scores, weights, hit = self.ranking[order, label], self.weights[order], self.truth.y[order] == label
            ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
            sweeps[int(label)] = np.cumsum(weights * hit)[ends], np.cumsum(weights * ~hit)[ends]
        return sweeps

    def swept(self, area: Callable[[np.ndarray, np.ndarray], float]) -> float:
        return float(np.mean([area(*sweep) for sweep in self.sweeps.values()])) if self.actual.any() else np.nan

    def roc_auc(self) -> float:
        return self.swept(lambda tp, fp: np.trapezoid(np.append(0, tp), np.append(0, fp)) / (tp[-1] * fp[-1]))

    def average_precision(self) -> float:
        return self.swept(lambda tp, fp: np.diff(tp, prepend=0) @ (tp / (tp + fp)) / tp[-1])

    @cached_property
    def true_probability(self) -> np.ndarray:
        assert self.output.proba is not None
        return self.output.proba[np.arange(len(self.truth.y)), self.truth.y]

    def log_loss(self) -> float:
        tiny = np.finfo(float).eps
        return -self.mean(np.log(np.clip(self.true_probability, tiny, 1 - tiny)))

    def brier(self) -> float:
        assert self.output.proba is not None
        squares = np.einsum("ij,ij->i", self.output.proba, self.output.proba) - 2 * self.true_probability + 1
        return max(self.mean(squares), 0) / (2 if len(self.actual) == 2 else 1)


def measure_several(truth: Truth, output: Output, names: Iterable[str] | None) -> Metrics:
    """The mean over the targets, except that `accuracy` asks for all of a row's labels to be right."""
    each = [measure(*pair, names) for pair in zip(truth.parts, output.parts, strict=True)]
    means: Metrics = {}
    for name in each[0]:
        values = [metrics.get(name) for metrics in each]
        # As in the mean over classes, an undefined precision or recall counts as 0 and an undefined area not at all.
        defined = [value or 0 for value in values if value is not None or name in LABEL_METRICS]
        means[name] = (
            float(np.mean(defined)) if defined and (None not in values or name not in REGRESSION_METRICS) else None
        )
    if truth.parts[0].classes is not None:
        scorer, right = Scorer(truth, output), truth.y == output.values
        means |= {
            "accuracy": finite(scorer.mean(right.all(axis=1))),
            "hamming_loss": finite(scorer.mean(1 - right.mean(axis=1))),
        }
    return {name: means[name] for name in names or means}


def scorer_for(truth: Truth, output: Output) -> Scorer:
    return (RegressionScorer if truth.classes is None else ClassScorer)(truth, output)


@np.errstate(all="ignore")
def measure(truth: Truth, output: Output, names: Iterable[str] | None = None) -> Metrics:
    """The named metrics, or all that the output allows; None where one is undefined."""
    if truth.parts:
        return measure_several(truth, output, names)
    scorer = scorer_for(truth, output)
    return {name: finite(getattr(scorer, name)()) if name in scorer.names else None for name in names or scorer.names}
