"""Fitting the calibration of a member or a blend to its out-of-fold predictions."""

import numpy as np

from fitserve.catalogue.entry import Params
from fitserve.learning.auto.losses import Judge

NEWTON_STEPS, REWEIGHTINGS = 12, 8


def fit_line(said: np.ndarray, judge: Judge) -> Params:
    """Least squares, or least absolute errors by reweighting. The slope is never negative."""
    x, y, weights = said[:, 0], judge.truth.y, judge.weights
    slope, intercept = 1.0, 0.0
    for _ in range(REWEIGHTINGS if judge.kind == "absolute" else 1):
        if judge.kind == "absolute":
            errors = np.abs(y - slope * x - intercept)
            weights = judge.weights / np.maximum(errors, 0.01 * errors.mean() or 1)
        if not weights.any():
            break
        centre, mean = np.average(x, weights=weights), np.average(y, weights=weights)
        variance = weights @ (x - centre) ** 2
        slope = max(0.0, weights @ ((x - centre) * (y - mean)) / variance) if variance > 0 else 0.0
        intercept = mean - slope * centre
    return {"slope": float(slope), "intercept": float(intercept)}


def fit_logits(scores: np.ndarray, judge: Judge) -> Params:
    """The slope, and with two classes the intercept, that minimise the log loss of a softmax of `scores`.

    The labels are smoothed by one row's worth, so that a perfect separation does not give certainty.
    """
    (rows, count), weights = scores.shape, judge.weights
    scores = np.ascontiguousarray(scores.T)
    scores = scores - scores.max(axis=0)
    smoothing = 1 / (rows + 2)
    wanted = (np.arange(count)[:, None] == judge.truth.y) * (1 - smoothing) + smoothing / count
    bases = np.array([scores, np.outer([0, 1], np.ones(rows))]) if count == 2 else scores[None]
    aim = (bases * wanted).sum(axis=1) @ weights

    def assess(point: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(point, bases, 1)
        odds = np.exp(logits)
        total = odds.sum(axis=0)
        return np.log(total) @ weights - point @ aim, odds / total

    point = np.array([1.0, 0.0])[: len(bases)]
    loss, chances = assess(point)
    for _ in range(NEWTON_STEPS):
        weighed = bases * chances
        means = weighed.sum(axis=1)
        curvature = (weighed * weights).reshape(len(bases), -1) @ bases.reshape(len(bases), -1).T
        curvature -= (means * weights) @ means.T
        step = np.linalg.solve(curvature + 1e-9 * np.eye(len(bases)), aim - means @ weights)
        step /= max(1, np.abs(step).max() / (1 + point[0]), 1.1 * -step[0] / point[0])
        if np.abs(step).max() < 2e-3:
            break
        for shrink in 1, 0.3, 0.05:
            tried, tried_chances = assess(point + shrink * step)
            if tried < loss:
                point, loss, chances = point + shrink * step, tried, tried_chances
                break
        else:
            break
    return {"slope": float(point[0]), "intercept": float(point[1]) if count == 2 else 0.0}


def fit_calibration(said: np.ndarray, judge: Judge, floor: float) -> Params:
    """A member's calibration. `floor` matters to classes only."""
    if judge.truth.classes is None:
        return fit_line(said, judge)
    return fit_logits(np.arcsinh(said / floor), judge) | {"floor": floor}
