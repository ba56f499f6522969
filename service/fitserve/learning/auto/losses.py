"""The smooth loss that stands for a metric while members are stopped, calibrated and weighted."""

from dataclasses import dataclass

import numpy as np

from fitserve.learning.data import Truth

LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Judge:
    truth: Truth
    kind: str
    """`squared`, `absolute` or `log`."""
    weights: np.ndarray
    """They sum to one, unless all are zero."""

    @classmethod
    def of(cls, truth: Truth, metric: str) -> "Judge":
        """Metrics of labels and rankings are too rough to steer by, so log loss stands for them."""
        weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
        if metric == "mape":
            weights = np.divide(weights, np.abs(truth.y), out=np.zeros(len(weights)), where=truth.y != 0)
        squared = metric in ("rmse", "mse", "r2", "brier")
        kind = "squared" if squared else "absolute" if truth.classes is None else "log"
        return cls(truth, kind, weights / (weights.sum() or 1))

    def evidence(self, said: np.ndarray) -> np.ndarray:
        """All that the loss needs of some predictions. That of their weighted mean is the weighted mean of these."""
        y = self.truth.y
        if self.truth.classes is None:
            return said.T - y
        if self.kind == "log":
            return np.maximum(said[np.arange(len(y)), y], LEAST_PROBABILITY)[None]
        return said.T - (np.arange(said.shape[1])[:, None] == y)

    def penalties(self, evidence: np.ndarray) -> np.ndarray:
        """Each row's loss. Several sets of evidence may be stacked along a first axis."""
        if self.kind == "log":
            return -np.log(evidence[..., 0, :])
        return np.abs(evidence[..., 0, :]) if self.kind == "absolute" else np.square(evidence).sum(axis=-2)

    def loss(self, said: np.ndarray) -> float:
        return float(self.penalties(self.evidence(said)) @ self.weights)
