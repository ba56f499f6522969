"""95% intervals for metrics, and for the difference between two models on the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fitserve.learning.data import Problem, Rows, Truth
from fitserve.learning.diagnosis.influence import Influence, influence_for
from fitserve.learning.metrics import LOWER_IS_BETTER, ClassScorer
from fitserve.learning.output import Output
from fitserve.schemas.evaluations import Interval, Scores

METHOD = "infinitesimal jackknife"


@dataclass(frozen=True)
class Units:
    """What was sampled independently: rows, or groups of them."""

    name: str = "rows"
    numbers: np.ndarray | None = None

    @classmethod
    def of(cls, groups: np.ndarray | None, moments: np.ndarray | None) -> "Units":
        """From each row's group number and rank in time. Rows near in time err alike, so they go in blocks."""
        if groups is not None:
            return cls("groups", np.unique(groups, return_inverse=True)[1])
        if moments is None:
            return cls()
        distinct, ranks = np.unique(moments, return_inverse=True)
        blocks = min(len(distinct), max(5, round(len(distinct) ** (1 / 3))))
        return cls("blocks of time", ranks * blocks // len(distinct))

    @classmethod
    def among(cls, problem: Problem, rows: Rows) -> "Units":
        return cls.of(*(None if ranks is None else ranks[rows] for ranks in (problem.groups, problem.order)))

    def totals(self, values: np.ndarray) -> np.ndarray:
        return values if self.numbers is None else np.bincount(self.numbers, values)


ROWS = Units()


def margin(influences: np.ndarray, heavy_tails: bool = True) -> float:
    """Half of a 95% interval. Where a few units make up the variance, it has fewer degrees of freedom."""
    count, largest = len(influences), np.abs(influences).max()
    if count < 2 or not largest:
        return np.nan if count < 2 else 0.0
    squares, freedom = (influences / largest) ** 2, count - 1.0
    if heavy_tails:
        freedom = min(freedom, 2 * squares.sum() ** 2 / max(count * squares.var(), 1e-300))
    return stdtrit(freedom, 0.975) * largest * np.sqrt(squares.sum() * count / (count - 1))


def wilson(share: float, influences: np.ndarray, trials: float) -> Interval:
    """Wilson's interval, for as many trials as give this variance. `trials` stands in where there is none."""
    variance, critical = influences @ influences, stdtrit(len(influences) - 1, 0.975)
    if variance > 1e-24 and 0 < share < 1:
        trials = share * (1 - share) / variance
    pull = critical**2 / np.float64(min(trials, 1e15))
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max((centre - half) / (1 + pull), 0.0), min((centre + half) / (1 + pull), 1.0)


def in_proportion(loss: float, influences: np.ndarray) -> Interval:
    """Symmetric in the logarithm, since a mean of losses is skewed and never negative."""
    factor = np.exp(margin(influences) / loss) if loss else 1.0
    return loss / factor, loss * factor


def trials_behind(metric: str, scorer: ClassScorer) -> float:
    """The rows that a perfect or hopeless score rests on."""
    counted = scorer.weights > 0
    sizes = np.bincount((scorer.output.values if metric == "precision" else scorer.truth.y)[counted])
    if metric == "accuracy":
        return sizes.sum()
    if metric in ("precision", "recall", "f1") and scorer.truth.positive is not None:
        return sizes[scorer.truth.positive : scorer.truth.positive + 1].sum()
    return np.count_nonzero(sizes) ** 2 / (1 / sizes[sizes > 0]).sum()


def interval(metric: str, value: float, influence: Influence, units: Units) -> Interval | None:
    influences = units.totals(influence.of(metric))
    if len(influences) < 2 or not np.isfinite(influences).all():
        return None
    if metric in LOWER_IS_BETTER:
        low, high = in_proportion(value, influences)
    elif not isinstance(influence.scorer, ClassScorer):
        high, low = (1 - end for end in in_proportion(1 - value, influences))
    else:
        trials = min(trials_behind(metric, influence.scorer), len(influences))
        if metric == "mcc":
            low, high = (2 * end - 1 for end in wilson((value + 1) / 2, influences / 2, trials))
        else:
            low, high = wilson(value, influences, trials)
    return (float(min(low, value)), float(max(high, value))) if np.isfinite([low, high]).all() else None


@np.errstate(all="ignore")
def add_intervals(scores: Scores, truth: Truth, output: Output, units: Units = ROWS) -> None:
    influence = influence_for(truth, output)
    scores.ci95 = {
        metric: None if value is None else interval(metric, value, influence, units)
        for metric, value in scores.metrics.items()
    }
    scores.ci95_method = f"{METHOD} over {units.name}"
    for part in zip(scores.per_target or [], truth.parts, output.parts, strict=False):
        add_intervals(*part, units)


@np.errstate(all="ignore")
def paired_margin(metric: str, first: tuple[Truth, Output], second: tuple[Truth, Output], units: Units = ROWS) -> float:
    """Half of a 95% interval for the difference between two models' metric on the same rows."""
    return margin(units.totals(influence_for(*first).of(metric) - influence_for(*second).of(metric)))
