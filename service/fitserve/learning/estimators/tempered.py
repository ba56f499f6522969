"""The `tempered` scaler: numbers in a form that suits linear models, kernels and networks."""

from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter
from fitserve.learning.estimators.chains import Chain, as_steps, line

MOST_ROWS_MEASURED = 20_000
MOST_SKEW = 2.0
MOST_DEVIATIONS = 5.0
# arcsinh is a straight line near zero, so a column that is shrunk this much passes through it unbent.
UNBENT = 1e-4


def spread(values: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, or infinity where it is constant, so that dividing by it gives zero."""
    return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)


def bend(values: np.ndarray, median: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The line before an arcsinh that acts as a logarithm on skewed columns and leaves the others straight."""
    deviation = spread(values)
    standard = (values - values.mean(axis=0)) / deviation
    skewed = np.abs((standard * standard * standard).mean(axis=0)) > MOST_SKEW
    slope = UNBENT / deviation
    for place in np.flatnonzero(skewed):
        distances = np.abs(values[:, place] - median[place])
        slope[place] = 1 / np.median(distances[distances > 0])
    return slope, -slope * median


def ramps(values: np.ndarray, bins: int) -> list[np.ndarray]:
    """The column, lower edge and width of each ramp between two quantiles."""
    edges = (np.sort(values, axis=0) if bins else values)[np.linspace(0, len(values) - 1, bins + 1).astype(int)].T
    widths = np.diff(edges)
    useful = (widths > 0) & ((widths > 0).sum(axis=1, keepdims=True) > 1)
    return [np.nonzero(useful)[0], edges[:, :-1][useful], widths[useful]]


class Tempered(Adapter):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Pipeline:
        values = matrix[:: 1 + len(matrix) // MOST_ROWS_MEASURED]
        gaps, count = np.isnan(values), values.shape[1]
        median = np.sort(values, axis=0)[(len(values) - gaps.sum(axis=0)) // 2, np.arange(count)]
        median = np.nan_to_num(median)
        values = np.where(gaps, median, values)
        slope, shift = bend(values, median)
        values = np.arcsinh(values * slope + shift)
        # A 0/1 column keeps a unit step, like a category's, however rare one of its values is.
        two_valued = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
        unit = np.where(two_valued & values.any(axis=0), np.ptp(values, axis=0), spread(values))
        flagged, (ramped, edges, widths) = np.flatnonzero(gaps.any(axis=0)), ramps(values, params["bins"])
        sources = np.concatenate([np.arange(count), ramped, flagged])
        scale = np.concatenate([1 / unit, 1 / widths, np.zeros(len(flagged))])
        offset = -scale * np.concatenate([values.mean(axis=0), edges, np.zeros(len(flagged))])
        plain = np.arange(len(sources)) < count
        low, high = np.where(plain, -MOST_DEVIATIONS, 0.0), np.where(plain, MOST_DEVIATIONS, 1.0)
        # A gap stays NaN to the end. There it becomes what the median would have, or 1 in a flag.
        fill = np.where(np.arange(len(sources)) < count + len(ramped), offset.clip(low, high), 1.0)
        chain: Chain = [*line(slope, shift), np.arcsinh, methodcaller("take", sources, axis=1), *line(scale, offset)]
        chain += [methodcaller("clip", low, high), partial(np.nan_to_num, copy=False, nan=fill)]
        scaler = Pipeline(as_steps(chain))
        scaler.sources_ = sources
        return scaler


ADAPTERS = {("scaler", "tempered"): Tempered()}
