"""How far forecasts may be off, from how far they were off in backtests. It is kept as plain data."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy import special

from fitserve.learning.forecasting.panel import change
from fitserve.learning.forecasting.windows import Window

LEVELS = np.linspace(0, 1, 201)
WINDOWS_TO_TRUST = 5


class Spread(TypedDict):
    growth: float
    """Errors grow as the lead to this power."""
    quantiles: np.ndarray
    """Of the errors at a lead of one step, at each of `LEVELS`."""
    size: float
    """The standard deviation of normal errors with the same mean size."""
    freedom: float
    """About how many of them are independent."""


def usual_growth(series: Sequence[np.ndarray], season: int) -> float:
    """A first guess, from how much further the series move in three seasons than in one."""
    near, far = change(series, season), change(series, 3 * season)
    moving = (near > 0) & (far > 0)
    drift = np.clip(np.median(np.log(far[moving] / near[moving])) / np.log(3), 0, 1) if moving.any() else 0.5
    return float(0.2 + drift * (0.3 if season > 1 else 0.7))


def learn_spread(errors: Sequence[np.ndarray], origins: Sequence[Window], growth: float) -> Spread | None:
    """Each matrix holds a window's absolute errors, with a row for each series and NaN where there is none."""
    if not (scored := sum(int(np.isfinite(matrix).any(axis=1).sum()) for matrix in errors)):
        return None
    steps = [back - step for back, count in origins for step in range(count)]
    windows = scored * len(set(steps)) / len(steps)
    leads = np.concatenate([np.nonzero(np.isfinite(matrix))[1] + 1 for matrix in errors])
    sizes = np.concatenate([matrix[np.isfinite(matrix)] for matrix in errors])
    if np.ptp(leads) and sizes.any():
        # The maximum of the likelihood where errors are exponential, drawn to the usual rate where they are few.
        powers, logs = np.linspace(0, 1, 21), np.log(leads)
        totals, each = np.bincount(leads, sizes)[1:], np.arange(1, leads.max() + 1)
        found = powers[np.argmin(np.log(each ** -powers[:, None] @ totals) + powers * logs.mean())]
        evidence = windows * np.log(leads.max())
        growth += (found - growth) * evidence / (evidence + WINDOWS_TO_TRUST)
    sizes /= leads**growth
    # Errors that grow as a random walk's do are much the same throughout a window; steady ones are independent.
    freedom = windows * (len(sizes) / scored) ** max(0, 0.8 - 2 * growth)
    return Spread(
        growth=float(growth),
        quantiles=np.quantile(sizes, LEVELS),
        size=float(sizes.mean() * np.sqrt(np.pi / 2)),
        freedom=max(2.0, float(freedom)),
    )


def half_widths(spread: Spread, coverage: float, leads: np.ndarray) -> np.ndarray:
    """In each series' unit. They widen as Student's t does where there were few backtests."""
    normal, student = special.ndtri((1 + coverage) / 2), special.stdtrit(spread["freedom"], (1 + coverage) / 2)
    width = float(np.interp(coverage, LEVELS, spread["quantiles"]))
    if spread["freedom"] * (1 - coverage) < 5:
        width = max(width, normal * spread["size"])
    return width * (student / normal if normal else 1) * leads ** spread["growth"]
