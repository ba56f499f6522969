"""Exponential smoothing and the theta method, on many series of one length at once.

Holt's damped trend is an ARIMA(1, 1, 2), so its one-step errors are a linear filter of the series. Each setting on a
grid is one call of SciPy's filter, and the settings are averaged by their Akaike weights rather than one being chosen.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import signal, special

MOST_STEPS = 1000
"""Smoothing has long forgotten what is older."""
FEWEST_STEPS_FOR_A_TREND = 4


class Setting(NamedTuple):
    alpha: float
    beta: float = 0.0
    phi: float = 0.0
    """0 for no trend, 1 for one that never flattens."""

    @property
    def errors(self) -> list[float]:
        """The moving-average polynomial."""
        return [1, self.alpha + self.phi * self.beta - 1 - self.phi, (1 - self.alpha) * self.phi]

    @property
    def parameters(self) -> int:
        return 1 + (self.alpha > 0) + (self.beta > 0) + (self.phi > 0) + (0 < self.phi < 1)


LEVELS = [Setting(alpha) for alpha in (0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1)]
TRENDS = [
    Setting(alpha, alpha * share, phi)
    for alpha, (share, phi) in product(
        (0.1, 0.3, 0.5, 0.75, 1), ((0, 1), (0, 0.97), (0.1, 0.97), (0.3, 0.85), (0.8, 0.85))
    )
] + [Setting(0, 0, 1)]


@lru_cache(512)
def starts(setting: Setting, length: int) -> np.ndarray:
    """An orthonormal basis of what the first level and trend add to the errors."""
    impulses = np.eye(2 if setting.phi else 1, length)
    return np.linalg.qr(signal.lfilter([1], setting.errors, impulses).T)[0]


def smooth(values: np.ndarray, steps: int, settings: Sequence[Setting]) -> np.ndarray:
    values = values[:, -MOST_STEPS:]
    length, last = values.shape[1], values[:, -1:]
    if length < 3:
        return np.repeat(last, steps, axis=1)
    spread = np.ptp(values, axis=1, keepdims=True) + 1e-300
    values = (values - last) / spread
    firsts, slopes, costs = (np.empty((len(values), len(settings))) for _ in range(3))
    for place, setting in enumerate(settings):
        phi, (_, one, two), basis = setting.phi, setting.errors, starts(setting, length)
        errors = signal.lfilter([1, -1 - phi, phi], setting.errors, values)
        errors -= errors @ basis @ basis.T
        firsts[:, place] = first = one * errors[:, -1] + two * errors[:, -2] - phi * values[:, -2]
        slopes[:, place] = phi * first + two * errors[:, -1]
        penalty = 2 * setting.parameters * length / max(length - setting.parameters - 1, 0.5)
        costs[:, place] = length * np.log(np.einsum("ij,ij->i", errors, errors) + 1e-18) + penalty
    weights = special.softmax(-costs / 2, axis=1)
    damping = np.array([setting.phi for setting in settings])[:, None] ** np.arange(steps)
    path = (weights * firsts).sum(axis=1, keepdims=True) + (weights * slopes) @ (damping.cumsum(axis=1) - damping)
    return last + spread * path


def exponential_smoothing(values: np.ndarray, steps: int) -> np.ndarray:
    return smooth(values, steps, LEVELS + TRENDS * (values.shape[1] >= FEWEST_STEPS_FOR_A_TREND))


def growth(values: np.ndarray, steps: int) -> np.ndarray:
    """Smoothing of the logarithms, which follows growth by a steady rate. Other series are smoothed as they are."""
    positive = values.min(axis=1) > 0
    values = values.copy()
    values[positive] = logs = np.log(values[positive])
    path = exponential_smoothing(values, steps)
    # The forecast may rise no further above the past than the past rose.
    path[positive] = np.exp(np.minimum(path[positive], (logs.max(axis=1) + np.ptp(logs, axis=1).clip(0, 20))[:, None]))
    return path


def theta(values: np.ndarray, steps: int) -> np.ndarray:
    """A smoothed level that drifts by half of the long-run slope."""
    length = values.shape[1]
    times = np.arange(length + steps) - (length - 1) / 2
    drift = np.outer(values @ times[:length] / (times[:length] @ times[:length] or 1) / 2, times)
    return smooth(values - drift[:, :length], steps, LEVELS[1:]) + drift[:, length:]


SMOOTHERS = {"exponential_smoothing": exponential_smoothing, "growth": growth, "theta": theta}
