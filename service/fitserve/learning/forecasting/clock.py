"""Times as whole numbers of steps, and back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import polars as pl

from fitserve.errors import InvalidTable

DAY = 86_400e6
"""In microseconds, as all dates are here."""
WEEK, MONTH, YEAR = 7 * DAY, 365.25 / 12 * DAY, 365.25 * DAY
LONGEST_SEASON = 1000
YEARS, MONTHS = r"(1[6-9]|2[01])\d\d", "(0[1-9]|1[0-2])"
# Dates that a table holds as whole numbers or as words.
SPELLINGS = {
    "%Y%m": YEARS + MONTHS,
    "%Y%m%d": YEARS + MONTHS + r"[0-3]\d",
    "%Y-%m": rf"\d{{4}}-{MONTHS}",
    "%Y/%m": rf"\d{{4}}/{MONTHS}",
    "%G-W%V": r"\d{4}-W[0-5]\d",
    **{f"%Y{mark}Q%q": rf"\d{{4}}{mark}Q[1-4]" for mark in ("", "-", " ")},
}


def spelling_of(times: pl.Series) -> str | None:
    if times.dtype not in (pl.Int64, pl.String):
        return None
    words = times.unique().cast(pl.String)
    return next((form for form, pattern in SPELLINGS.items() if words.str.contains(f"^{pattern}$").all()), None)


def as_numbers(times: pl.Series, spelling: str | None) -> np.ndarray:
    read = times
    if spelling:
        words, form = times.cast(pl.String), spelling.replace("%q", "%m")
        if "%q" in spelling:
            words = words.str.replace_many(["Q1", "Q2", "Q3", "Q4"], ["Q01", "Q04", "Q07", "Q10"])
        if "%d" not in spelling:
            words, form = words + " 1", form + (" %u" if "%V" in spelling else " %d")
        read = words.str.to_datetime(form, time_unit="us", strict=False)
    if read.dtype in (pl.String, pl.Boolean) or read.has_nulls():
        row = int(read.is_null().arg_max() or 0)
        found = "nothing" if times[row] is None else f"{times[row]!r:.80}"
        detail = f"Column {times.name!r} must hold a date or a number in every row, but one has {found}."
        raise InvalidTable(detail, column=times.name)
    return read.to_physical().to_numpy().astype(float)


def usual_step(gaps: np.ndarray, dated: bool) -> float:
    """The distance between neighbours where nothing is missing."""
    multiples = gaps / gaps.min()
    if (multiples == multiples.round()).all() and (multiples == 1).mean() >= 0.05:
        return float(gaps.min())
    distinct, counts = np.unique(gaps, return_counts=True)
    step = distinct[counts.argmax()] if counts.max() >= len(gaps) / 5 else np.median(gaps)
    if dated:
        # Times that were taken a little early or late still keep to whole days, hours, minutes or seconds.
        whole = (round(step / unit) * unit for unit in (DAY, DAY / 24, 60e6, 1e6))
        return float(next((size for size in whole if abs(size - step) <= 0.02 * step), step))
    # Rounded times, such as years with three decimals, are right only on average.
    steps = np.round(gaps / step)
    even = np.abs(gaps / step - steps).max() < 0.2 and not float(step).is_integer()
    return float(gaps.sum() / steps.sum() if even else step)


@dataclass(frozen=True)
class Clock:
    origin: float
    """The time of tick 0."""
    step: float
    dated: bool
    spelling: str | None = None
    months: int = 0
    """The calendar months in a step, where steps are months, quarters or years."""
    month_end: bool = False
    slots: tuple[int, ...] = ()
    """The ticks of a week that are steps, where some never occur: working days, or opening hours."""

    @classmethod
    def of(cls, numbers: np.ndarray, gaps: np.ndarray, dated: bool, spelling: str | None) -> Self:
        """`gaps` are the distances between neighbours within each series."""
        clock, distinct = cls(float(numbers.max()), usual_step(gaps, dated), dated, spelling), np.unique(numbers)
        if not dated:
            return clock
        months, elapsed = round(clock.step / MONTH), (distinct - clock.origin) / MONTH
        if months and np.abs(elapsed - elapsed.round()).max() < 0.15:
            days = pd.DatetimeIndex(distinct.astype("datetime64[us]"))
            month_end = bool(days.is_month_end.mean() > 0.5)
            return replace(clock, step=months * MONTH, months=months, month_end=month_end)
        week = WEEK / clock.step
        if week.is_integer() and week > 1 and np.ptp(distinct) >= 2 * WEEK:
            ticks = np.unique(clock.positions(distinct))
            slots = np.unique(ticks % int(week))
            if len(slots) < week and len(ticks) >= 0.8 * len(slots) * np.ptp(ticks) / week:
                return replace(clock, slots=tuple(slots.tolist()))
        return clock

    @property
    def week(self) -> int:
        return round(WEEK / self.step)

    def positions(self, numbers: np.ndarray) -> np.ndarray:
        """The nearest step of each time."""
        ticks = np.clip(np.round((numbers - self.origin) / self.step), -(2.0**53), 2.0**53).astype(np.int64)
        if not self.slots:
            return ticks
        return ticks // self.week * len(self.slots) + np.searchsorted(self.slots, ticks % self.week)

    def numbers(self, positions: np.ndarray) -> np.ndarray:
        if self.slots:
            weeks, slot = np.divmod(positions, len(self.slots))
            positions = weeks * self.week + np.take(self.slots, slot)
        if not self.months:
            return self.origin + positions * self.step
        origin = np.datetime64(int(self.origin), "us")
        month, day = origin.astype("datetime64[M]"), origin.astype("datetime64[D]")
        months = month + positions * self.months
        last = (months + 1).astype("datetime64[D]") - 1
        days = last if self.month_end else np.minimum(months.astype("datetime64[D]") + (day - month), last)
        return (days + (origin - day)).astype(np.int64).astype(float)

    def times(self, numbers: np.ndarray, dtype: pl.DataType) -> pl.Series:
        """As the table's own column would hold them."""
        if not self.dated:
            return pl.Series(numbers.round(0 if dtype.is_integer() else 9)).cast(dtype)
        dates = pl.Series(numbers.astype(np.int64)).cast(pl.Datetime("us", "UTC"))
        return dates.dt.to_string(self.spelling).cast(dtype) if self.spelling else dates

    def seasons(self) -> list[int]:
        """The steps in a day, a week and a year, and in an hour where a day has too many."""
        if not self.dated:
            return []
        spans = np.array([DAY, WEEK, YEAR]) / self.step
        if self.slots:
            open_days = len(np.unique(self.numbers(np.arange(len(self.slots))) // DAY))
            spans = len(self.slots) * np.array([1 / open_days, 1, YEAR / WEEK])
        if spans[0] > LONGEST_SEASON:
            spans = np.append(DAY / 24 / self.step, spans)
        return [round(span) for span in spans if span >= 2 and abs(span - round(span)) < 0.01 * span]

    def calendar(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """The parts of the date that differ from step to step."""
        if not self.dated or self.months >= 12:
            return {}
        distinct, places = np.unique(positions, return_inverse=True)
        dates = pd.DatetimeIndex(self.numbers(distinct).astype("datetime64[us]"))
        parts = {"day_of_year": dates.day_of_year}
        if self.months:
            parts["days_in_month"] = dates.days_in_month
        else:
            parts |= {"day": dates.day, "month_start": dates.is_month_start, "month_end": dates.is_month_end}
        if self.step < WEEK:
            parts["weekday"] = dates.day_of_week
        if self.step < DAY:
            parts["hour"] = dates.hour + dates.minute / 60
        return {name: np.asarray(part, float)[places].reshape(positions.shape) for name, part in parts.items()}

    def __str__(self) -> str:
        if not self.dated:
            return f"{self.step:g}"
        units = {"year": YEAR, "month": MONTH} if self.months else {"week": WEEK, "day": DAY, "hour": DAY / 24}
        units |= {"minute": 60e6}
        unit, size = next(((unit, size) for unit, size in units.items() if not self.step % size), ("second", 1e6))
        return f"{self.step / size:g} {unit}{'s' * (self.step != size)}"
