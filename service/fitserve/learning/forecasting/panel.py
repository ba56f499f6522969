"""A table as one or many evenly spaced series."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fitserve.errors import InvalidTable
from fitserve.learning.forecasting.clock import Clock, as_numbers, spelling_of
from fitserve.schemas.spec import TrainSpec

MOST_STEPS_A_ROW = 20


@dataclass(frozen=True)
class Panel:
    clock: Clock
    names: pl.Series
    """Each series' value of `group`."""
    series: list[np.ndarray]
    """Each from its first value to its last, with NaN in the gaps."""
    ends: np.ndarray
    """The position of each one's last value."""
    shifts: np.ndarray
    """How far each one's last time is from the clock's step, as when weeks end on different days."""
    rows: np.ndarray
    """The table's rows that have a target, by series and then time."""
    owners: np.ndarray
    """The series of each such row."""
    places: np.ndarray
    """Its place in that series."""

    @property
    def lengths(self) -> np.ndarray:
        return np.array([len(values) for values in self.series])


def lay_out(values: np.ndarray, owners: np.ndarray, places: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """Values that fall on one step are averaged."""
    starts = np.append(0, np.cumsum(lengths))
    cells = starts[owners] + places
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, values, starts[-1]) / np.bincount(cells, minlength=starts[-1])
    return np.split(means, starts[1:-1])


def read_panel(frame: pl.DataFrame, spec: TrainSpec) -> Panel:
    rows = np.flatnonzero(frame[spec.targets[0]].is_not_null().to_numpy())
    times = frame[str(spec.order_by)].gather(rows)
    groups = frame[spec.group].gather(rows) if spec.group else pl.repeat(0, len(rows), eager=True)
    spelling = spelling_of(times.drop_nulls())
    numbers = as_numbers(times, spelling)
    owners = np.unique(groups.rank("dense").fill_null(0).to_numpy(), return_inverse=True)[1]
    order = np.lexsort((numbers, owners))
    rows, numbers, owners = rows[order], numbers[order], owners[order]
    gaps, within = np.diff(numbers), np.diff(owners) == 0
    if len(repeats := np.flatnonzero(within & (gaps == 0))):
        first, second = sorted(rows[repeats[0] : repeats[0] + 2] + 1)
        fix = "Sum or average them first" if spec.group else "Name the column that tells series apart as `group`"
        raise InvalidTable(f"Rows {first} and {second} have the same {times.name!r}. {fix}.", column=times.name)
    if not within.any():
        raise InvalidTable("No series has two values, so there is no step to forecast by.", column=times.name)
    clock = Clock.of(numbers, gaps[within], bool(spelling) or times.dtype.is_temporal(), spelling)
    positions = clock.positions(numbers)
    firsts, lasts = np.flatnonzero(np.append(True, ~within)), np.flatnonzero(np.append(~within, True))
    lengths = positions[lasts] - positions[firsts] + 1
    if (steps := lengths.sum(dtype=float)) > MOST_STEPS_A_ROW * len(rows):
        raise InvalidTable(
            f"{len(rows):,} rows are spread over {steps:,.0f} steps of {clock} in {times.name!r}. "
            "Correct any stray time, or sum the rows by day, week or month.",
            column=times.name,
        )
    places = positions - positions[firsts][owners]
    values = frame[spec.targets[0]].gather(rows).to_numpy().astype(float)
    ends, series = positions[lasts], lay_out(values, owners, places, lengths)
    shifts = numbers[lasts] - clock.numbers(ends)
    return Panel(clock, groups.gather(order[firsts]), series, ends, shifts, rows, owners, places)


def batches(series: Sequence[np.ndarray]) -> Iterator[tuple[list[int], np.ndarray]]:
    """Series of one length as the rows of a matrix, with their places. Empty ones are left out."""
    by_length = defaultdict(list)
    for place, values in enumerate(series):
        by_length[len(values)].append(place)
    for length, places in by_length.items():
        if length:
            yield places, np.array([series[place] for place in places])


def bridged(values: np.ndarray) -> np.ndarray:
    """A matrix of series with straight lines across the gaps."""
    missing, steps = np.isnan(values), np.arange(values.shape[1])
    values = values.copy()
    for row in np.flatnonzero(missing.any(axis=1)):
        values[row] = np.interp(steps, steps[~missing[row]], values[row, ~missing[row]])
    return values


def change(series: Sequence[np.ndarray], lag: int, recent: int | None = None) -> np.ndarray:
    """Each series' mean absolute change over `lag` steps, or over one where it is no longer than that."""
    sizes = np.full(len(series), np.nan)
    for places, values in batches([values[-recent:] for values in series] if recent else series):
        apart = lag if values.shape[1] > lag else 1
        moves = np.abs(values[:, apart:] - values[:, :-apart])
        with np.errstate(invalid="ignore"):
            sizes[places] = np.nansum(moves, axis=1) / np.isfinite(moves).sum(axis=1)
    return sizes


def unit(series: Sequence[np.ndarray], lag: int, recent: int | None = None) -> np.ndarray:
    """A size for each series by which errors are made comparable. Unlike `change`, it is never zero or undefined."""
    sizes = change(series, lag, recent)
    for place in np.flatnonzero(~(sizes > 0)).tolist():
        values = series[place]
        sizes[place] = (np.nanstd(values) or 0.1 * abs(values[0]) or 1.0) if len(values) else 1.0
    return sizes
