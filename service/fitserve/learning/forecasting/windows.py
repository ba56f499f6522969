"""Which stretches at the end of the series are forecast in order to be scored."""

import math
from typing import Any, NamedTuple

import numpy as np

from fitserve.errors import InvalidSpec
from fitserve.learning.forecasting.seasons import FEWEST_CYCLES
from fitserve.schemas.spec import CrossValidation, Holdout, TrainSpec

FEWEST_STEPS_SEEN = 3
MOST_HELD_OUT = 0.2
ERRORS_WANTED, MOST_DEFAULT_FOLDS = 60, 30


class Window(NamedTuple):
    back: int
    """It starts this many steps before the end of each series."""
    steps: int


def usual_length(lengths: np.ndarray) -> int:
    """The length of the series that holds the median row."""
    ordered = np.sort(lengths)
    return int(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def held_steps(holdout: Holdout | None, length: int) -> int:
    return max(1, round(holdout.fraction * length)) if holdout and holdout.fraction else 0


def room_in(length: int, season: int) -> int:
    """The steps that backtests may use. Half stays before them and, where possible, enough to learn the season."""
    seen, seasonal = max(FEWEST_STEPS_SEEN, length // 2), math.ceil(FEWEST_CYCLES * season)
    return length - (max(seen, seasonal) if length >= seasonal + 2 else seen)


def resolve_windows(spec: TrainSpec, lengths: np.ndarray, season: int, horizon: int) -> dict[str, Any]:
    """`holdout` and `cv`. What the spec leaves unset is fitted to the series' length."""
    length, holdout, cv = usual_length(lengths), spec.holdout, spec.cv
    if "holdout" not in spec.model_fields_set:
        steps = min(horizon, int(MOST_HELD_OUT * length))
        holdout = Holdout(fraction=steps / length) if steps else None
    left = length - held_steps(holdout, length)
    if left < 2:
        raise InvalidSpec(f"Series of {length} steps are too short for this holdout.", loc=("holdout",))
    if cv is None:
        return {"holdout": holdout, "cv": None}
    if cv.kind not in (None, "time_series") or cv.repeats > 1 or cv.nested:
        raise InvalidSpec("Backtests run from past to future, so `cv` takes only `folds`.", loc=("cv",))
    room, folds = room_in(left, season), cv.folds
    if "folds" not in cv.model_fields_set:
        folds = min(room, max(folds, min(ERRORS_WANTED // (horizon * len(lengths)), MOST_DEFAULT_FOLDS)))
    elif folds > room:
        detail = f"Series of {length} steps have room for {max(room, 0)} backtests. Lower `folds`, or leave `cv` out."
        raise InvalidSpec(detail, loc=("cv", "folds"))
    return {"holdout": holdout, "cv": CrossValidation(kind="time_series", folds=folds) if folds > 1 else None}


def backtest_windows(spec: TrainSpec, length: int) -> list[Window]:
    """The earliest first. They are `horizon` long and do not overlap, unless the series are too short for that."""
    if spec.cv is None:
        return []
    held, folds = held_steps(spec.holdout, length), spec.cv.folds
    room = room_in(length - held, spec.season or 1)
    steps = min(spec.horizon or 1, room - folds + 1, math.ceil(2 * room / 3))
    stride = min(steps, (room - steps) // (folds - 1))
    return [Window(held + steps + stride * fold, steps) for fold in reversed(range(folds))]
