"""Prediction intervals for any regressor, from the sizes of its errors on rows that it had not seen."""

import math

import numpy as np

from fitserve.errors import InvalidInput
from fitserve.learning.task import Loaded, Trained
from fitserve.schemas.evaluations import Coverage, PredictionIntervals

ERRORS = "absolute_errors.bin"
MOST_ERRORS = 20_000
REPORTED_LEVELS = 0.5, 0.8, 0.9, 0.95, 0.99


def half_width(errors: np.ndarray, level: float) -> float | None:
    """The conformal quantile of sorted errors; None where they are too few to promise this level."""
    rank = math.ceil(round((len(errors) + 1) * level, 9))
    return float(errors[max(rank, 1) - 1]) if rank <= len(errors) else None


def calibrate(trained: Trained, errors: np.ndarray, method: str, tested: np.ndarray | None = None) -> None:
    """Keep absolute errors, one a row. `tested` are those of other rows, on which the coverage is reported."""
    if len(errors) > MOST_ERRORS:
        errors = np.random.default_rng(0).choice(errors, MOST_ERRORS, replace=False)
    errors = np.sort(errors)
    trained.files[ERRORS] = errors.astype("<f8").tobytes()
    levels = [
        Coverage(level=level, width=2 * half, holdout_coverage=None if tested is None else np.mean(tested <= half))
        for level in REPORTED_LEVELS
        if (half := half_width(errors, level)) is not None
    ]
    trained.evaluation.intervals = PredictionIntervals(method=method, rows=len(errors), levels=levels)


def intervals(model: Loaded, predictions: np.ndarray, level: float) -> np.ndarray:
    loc, stored = ("query", "interval"), model.file(ERRORS)
    if model.info.spec.task != "regression" or len(model.info.targets) != 1:
        raise InvalidInput("`interval` needs a regression model with one target.", loc=loc)
    if stored is None:
        raise InvalidInput(f"{model.ref} was never tested on unseen rows. Train it with `cv` for intervals.", loc=loc)
    errors = np.frombuffer(stored, "<f8")
    if (half := half_width(errors, level)) is None:
        most = math.floor(len(errors) / (len(errors) + 1) * 1e5) / 1e5
        raise InvalidInput(f"{len(errors):,} calibration rows support an `interval` of at most {most}.", loc=loc)
    return np.asarray(predictions, float)[:, None] + [-half, half]
