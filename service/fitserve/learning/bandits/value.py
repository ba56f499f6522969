"""What a policy would have earned on rows that another policy logged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitserve.learning.bandits.log import Log
from fitserve.learning.bandits.rewards import Rewards
from fitserve.learning.data import Rows
from fitserve.learning.diagnosis.uncertainty import Units, margin
from fitserve.learning.metrics import finite
from fitserve.schemas.common import Metrics
from fitserve.schemas.evaluations import Scores

METRICS = "policy_value", "greedy_value", "rmse"


def chances(rewards: Rewards, best: np.ndarray, exploration: float) -> np.ndarray:
    """Each action's probability: the best, except for a share of draws that is spread over all of them."""
    count = len(rewards.tried)
    spread = np.full((len(best), count), exploration / count)
    spread[np.arange(len(best)), best] += 1 - exploration
    return spread


@dataclass(frozen=True)
class Replay:
    """A policy on logged rows. Each array has a value a row."""

    rows: Rows
    best: np.ndarray
    predicted: np.ndarray
    """The reward expected of the logged action."""
    weights: np.ndarray
    """How much likelier the logged action is under the policy than it was."""
    earned: dict[str, np.ndarray]
    """By metric; the mean of each is the estimate."""

    @classmethod
    def of(cls, log: Log, rows: Rows, rewards: Rewards, expected: np.ndarray, exploration: float) -> "Replay":
        """Doubly robust: the expected rewards, corrected by their errors on the logged actions."""
        paid, best, each = log.problem.take(rows).y, rewards.best(expected), np.arange(len(rows))
        known = log.actions[rows] < expected.shape[1]
        taken = np.where(known, log.actions[rows], 0)
        predicted, earned = np.where(known, expected[each, taken], expected.mean(axis=1)), {"logged_value": paid}
        for metric, share in ("greedy_value", 0), ("policy_value", exploration):
            policy = chances(rewards, best, share)
            weights = known * policy[each, taken] / log.propensities[rows]
            earned[metric] = (policy * expected).sum(axis=1) + weights * (paid - predicted)
        return cls(rows, best, predicted, weights, dict(reversed(earned.items())))

    @classmethod
    def join(cls, parts: Sequence["Replay"]) -> "Replay":
        arrays = (
            np.concatenate([vars(part)[name] for part in parts]) for name in ("rows", "best", "predicted", "weights")
        )
        rows, best, predicted, weights = arrays
        earned = {name: np.concatenate([part.earned[name] for part in parts]) for name in parts[0].earned}
        return cls(rows, best, predicted, weights, earned)

    def metrics(self) -> Metrics:
        rmse = np.sqrt(np.mean((self.earned["logged_value"] - self.predicted) ** 2))
        return {name: finite(values.mean()) for name, values in self.earned.items()} | {"rmse": finite(rmse)}

    def scores(self, log: Log) -> Scores:
        units = Units.of(
            *(None if part is None else part[self.rows] for part in (log.problem.groups, log.problem.order))
        )
        scores = Scores(rows=len(self.rows), metrics=self.metrics(), ci95_method=f"standard error over {units.name}")
        halves = {name: margin(units.totals((each - each.mean()) / len(each))) for name, each in self.earned.items()}
        scores.ci95 = {
            name: (float(each.mean() - half), float(each.mean() + half)) if np.isfinite(half := halves[name]) else None
            for name, each in self.earned.items()
        }
        return scores
