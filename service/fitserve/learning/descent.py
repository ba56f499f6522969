"""Batch and mini-batch gradient descent for linear models, with the losses and penalties of scikit-learn's SGD."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import row_norms

from fitserve.catalogue.entry import Params

Curve = Callable[[np.ndarray, np.ndarray, float], np.ndarray]
POWER_STEPS = 20
SLOWDOWN, MOST_SLOWDOWN = 5, 1000


def beyond(score: np.ndarray, y: np.ndarray, epsilon: float) -> np.ndarray:
    """The signed part of each error that lies outside ±epsilon."""
    return score - y - np.clip(score - y, -epsilon, epsilon)


def shortfall(score: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.maximum(1 - y * score, 0)


# Each loss of (score, target, epsilon), its slope in the score, and its greatest curvature. Classes are -1 and 1.
LOSSES: dict[str, tuple[Curve, Curve, float]] = {
    "squared_error": (lambda s, y, e: (s - y) ** 2 / 2, lambda s, y, e: s - y, 1),
    "huber": (lambda s, y, e: ((s - y) ** 2 - beyond(s, y, e) ** 2) / 2, lambda s, y, e: np.clip(s - y, -e, e), 1),
    "epsilon_insensitive": (lambda s, y, e: np.abs(beyond(s, y, e)), lambda s, y, e: np.sign(beyond(s, y, e)), 1),
    "squared_epsilon_insensitive": (lambda s, y, e: beyond(s, y, e) ** 2, lambda s, y, e: 2 * beyond(s, y, e), 2),
    "log_loss": (lambda s, y, e: np.logaddexp(0, -y * s), lambda s, y, e: -y * expit(-y * s), 0.25),
    "hinge": (lambda s, y, e: shortfall(s, y), lambda s, y, e: -y * (y * s <= 1), 1),
    "perceptron": (lambda s, y, e: np.maximum(-y * s, 0), lambda s, y, e: -y * (y * s <= 0), 1),
    "squared_hinge": (lambda s, y, e: shortfall(s, y) ** 2, lambda s, y, e: -2 * y * shortfall(s, y), 2),
    "modified_huber": (
        lambda s, y, e: np.where(y * s < -1, -4 * y * s, shortfall(s, y) ** 2),
        lambda s, y, e: -2 * y * np.minimum(shortfall(s, y), 2),
        2,
    ),
}


@dataclass(frozen=True)
class Sample:
    matrix: Any
    targets: np.ndarray
    """A column for each score: the target, or -1 and 1 for a class against the rest."""
    weights: np.ndarray
    """One column, with a mean of 1."""

    def take(self, places: np.ndarray | slice) -> "Sample":
        return Sample(self.matrix[places], self.targets[places], self.weights[places])


def safe_rate(sample: Sample, size: int, params: Params) -> float:
    """One over the curvature that a batch of this size can be expected to have."""
    matrix, count = sample.matrix, len(sample.targets)
    direction, largest = np.random.default_rng(0).normal(size=matrix.shape[1]), 0.0
    for _ in range(POWER_STEPS):
        direction = matrix.T @ (sample.weights[:, 0] * (matrix @ direction)) / count / (largest or 1)
        largest = float(np.linalg.norm(direction))
    outlier = (row_norms(matrix, squared=True) * sample.weights[:, 0]).max() / size if size < count else 0
    return 1 / (LOSSES[params["loss"]][2] * (largest + 1 + outlier) + params["alpha"])


@dataclass
class Descent:
    params: Params
    coef: np.ndarray
    intercept: np.ndarray
    losses: list[float] = field(default_factory=list)
    """On the training rows, after each pass."""

    def loss(self, sample: Sample) -> float:
        scores = sample.matrix @ self.coef + self.intercept
        losses = LOSSES[self.params["loss"]][0](scores, sample.targets, self.params.get("epsilon", 0))
        return float(np.mean(sample.weights * losses))

    def strengths(self) -> tuple[float, float]:
        """Of the L1 and the L2 penalty."""
        penalty = self.params["penalty"]
        share = {"l1": 1, "elasticnet": self.params["l1_ratio"]}.get(penalty, 0)
        return (self.params["alpha"] * share, self.params["alpha"] * (1 - share)) if penalty else (0, 0)

    def penalty(self) -> float:
        l1, l2 = self.strengths()
        return (l1 * np.abs(self.coef).sum() + l2 * np.square(self.coef).sum() / 2) / self.coef.shape[1]

    def step(self, batch: Sample, rate: float, size: int) -> None:
        scores, (l1, l2) = batch.matrix @ self.coef + self.intercept, self.strengths()
        slopes = LOSSES[self.params["loss"]][1](scores, batch.targets, self.params.get("epsilon", 0))
        slopes = slopes * batch.weights * (rate / size)
        self.coef = self.coef * max(0, 1 - rate * l2) - batch.matrix.T @ slopes
        if l1:
            self.coef -= np.clip(self.coef, -rate * l1, rate * l1)
        if self.params["fit_intercept"]:
            self.intercept = self.intercept - slopes.sum(axis=0)

    def rate(self, first: float, steps: int) -> float:
        if self.params["learning_rate"] == "invscaling":
            return first / steps ** self.params["power_t"]
        if self.params["learning_rate"] == "optimal":
            return 1 / (1 / first + self.params["alpha"] * (steps - 1))
        return first


@np.errstate(all="ignore")
def descend(params: Params, train: Sample, watched: Sample | None, seed: int) -> Descent:
    """Stops when the loss on `watched`, or else the training objective, no longer falls; keeps the best pass."""
    count, scores = train.targets.shape
    size = count if params["batch_size"] == "all" else min(params["batch_size"], count)
    first = safe_rate(train, size, params) if params["eta0"] == "auto" else params["eta0"]
    tol = (1e-7 if size == count else 1e-4) if params["tol"] == "auto" else params["tol"]
    descent = Descent(params, np.zeros((train.matrix.shape[1], scores)), np.zeros(scores))
    random, steps, slowed, stale = np.random.default_rng(seed), 0, 1, 0
    least, best = np.inf, (descent.coef, descent.intercept)
    for _ in range(params["max_iter"]):
        rows = train.take(random.permutation(count)) if params["shuffle"] and size < count else train
        for start in range(0, count, size):
            steps += 1
            batch = rows if size == count else rows.take(slice(start, start + size))
            descent.step(batch, descent.rate(first, steps) / slowed, size)
        descent.losses.append(descent.loss(train))
        loss = descent.losses[-1] + descent.penalty() if watched is None else descent.loss(watched)
        if not np.isfinite(loss) or (params["eta0"] != "auto" and descent.losses[-1] > 100 * descent.losses[0] > 1):
            raise ValueError("Gradient descent diverged. Lower `eta0`, or scale the columns.")
        stale = 0 if tol is None or loss < least - tol else stale + 1
        if loss < least or (tol is None and watched is None):
            least, best = loss, (descent.coef, descent.intercept)
        if stale >= params["n_iter_no_change"]:
            slowed, stale = slowed * SLOWDOWN, 0
            if params["learning_rate"] not in ("auto", "adaptive") or slowed > MOST_SLOWDOWN:
                break
    else:
        if tol is not None:
            warnings.warn("Gradient descent reached `max_iter`.", ConvergenceWarning, stacklevel=1)
    descent.coef, descent.intercept = best
    return descent
