"""Whether new rows are distributed like the training rows, column by column."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import chdtrc, kolmogorov

from fitserve.learning.diagnosis.fingerprints import cells
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Drift

FALSE_ALARMS = 0.01
"""The chance that any column of an unchanged table is flagged."""
LEAST_SCORE = 0.1
MOST_ROWS = 100_000
FEWEST_EXPECTED = 5


def positions(column: pl.Series) -> np.ndarray:
    """Numbers, dates and the lengths of texts, in order, with missing values last."""
    values = column.str.len_chars() if column.dtype == pl.String else column.to_physical()
    return np.sort(values.cast(pl.Float64).fill_null(np.inf).to_numpy())


def shift_of_numbers(old: pl.Series, new: pl.Series) -> tuple[float, float]:
    """The Kolmogorov-Smirnov distance and its p-value, which errs on the safe side for few rows and for ties."""
    before, after = positions(old), positions(new)
    both = np.append(before, after)
    below = [np.searchsorted(values, both, "right") / len(values) for values in (before, after)]
    distance = np.abs(below[0] - below[1]).max()
    return distance, kolmogorov(distance * np.sqrt(len(before) * len(after) / len(both)))


def shift_of_levels(old: pl.Series, new: pl.Series) -> tuple[float, float]:
    """The total variation distance and the chi-squared test's p-value.

    Levels too rare to test are pooled, by their count in both samples so that pooling favours neither.
    """
    _, codes, totals = np.unique(np.append(cells(old), cells(new)), return_inverse=True, return_counts=True)
    smaller = min(len(old), len(new)) / len(codes)
    bins = np.where(totals * smaller >= FEWEST_EXPECTED, np.arange(len(totals)) + 1, 0)[codes]
    counts = np.array([np.bincount(part, minlength=len(totals) + 1) for part in np.split(bins, [len(old)])])
    counts = counts[:, counts.any(axis=0)]
    shares = counts / counts.sum(axis=1, keepdims=True)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(codes)
    # Yates's correction, and a floor under the pooled level, keep a stray row or two from counting as proof.
    statistic = ((np.abs(counts - expected) - 0.5).clip(0) ** 2 / expected.clip(1)).sum()
    return np.abs(shares[0] - shares[1]).sum() / 2, chdtrc(max(1, counts.shape[1] - 1), statistic)


def drift(features: Sequence[Feature], training: pl.DataFrame, new: pl.DataFrame) -> list[Drift]:
    """Drifted columns come first, and then the others, by their score."""
    if new.is_empty():
        return []
    new = new.sample(MOST_ROWS, seed=0) if new.height > MOST_ROWS else new
    shifts = {
        feature.name: (shift_of_levels if feature.type == "category" else shift_of_numbers)(
            training[feature.name], new[feature.name]
        )
        for feature in features
        if feature.name in training and feature.name in new
    }
    found = [
        Drift(
            column=name, score=score, p_value=p, drifted=bool(score >= LEAST_SCORE and p * len(shifts) < FALSE_ALARMS)
        )
        for name, (score, p) in shifts.items()
    ]
    return sorted(found, key=lambda column: (not column.drifted, -column.score))
