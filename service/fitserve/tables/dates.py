"""Dates and times as people write them. The patterns suit both `re` and polars."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from fitserve.tables.numbers import flags

DATETIME = pl.Datetime("us", "UTC")
MONTH_NAMES = (
    "jan january januar janvier enero",
    "feb february februar février febrero",
    "mar march mär märz mrz mars marzo",
    "apr april avril abril",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juillet julio",
    "aug august août agosto",
    "sep sept september septembre septiembre",
    "oct october okt oktober octobre octubre",
    "nov november novembre noviembre",
    "dec december dez dezember décembre diciembre",
)
MONTHS = {name: number for number, names in enumerate(MONTH_NAMES, 1) for name in names.split()}
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11}
ZONE_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
"""IST, CST and BST are not here, since each names several zones."""

NAME, ONE_OR_TWO = rf"(?P<name>{'|'.join(MONTHS)})\.?", "[0-9]{1,2}"
YEAR, DAY = "(?P<year>[0-9]{4}|[0-9]{2})", rf"(?P<day>{ONE_OR_TWO})(?:st|nd|rd|th|\.)?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
ZONE = (
    rf" ?(?P<zone>{'|'.join(ZONE_HOURS)})?"
    r"(?: ?(?P<side>[+-])(?P<hours>[01]?[0-9]):?(?P<minutes>[0-5][0-9])?)?(?:\[[a-z_/]+\])?"
)
TIME = (
    rf"(?:(?:t|,? +| at )(?P<hour>{ONE_OR_TWO})(?::(?P<minute>[0-5][0-9]))?"
    rf"(?::(?P<second>[0-5][0-9])(?:[.,](?P<fraction>[0-9]+))?)?(?:[ \u202f]?(?P<half>[ap])\.?m\.?)?{ZONE})?"
)
UNORDERED = rf"(?P<first>{ONE_OR_TWO})(?:[/-]|\. ?)(?P<next>{ONE_OR_TWO})(?:[/-]|\. ?){YEAR}"
FORMS = [
    f"(?i)^{form}$"
    for form in (
        rf"(?P<year>[0-9]{{4}})[-/.年](?P<month>{ONE_OR_TWO})[-/.月](?P<day>{ONE_OR_TWO})日?{TIME}",
        f"{WEEKDAY}{UNORDERED}{TIME}",
        f"{WEEKDAY}{DAY}[ /-]?{NAME}(?:, |[ /-])?{YEAR}{TIME}",
        f"{WEEKDAY}{NAME}[ /-]+{DAY}(?:, ?|[ /-]){YEAR}{TIME}",
        "(?P<year>[12][0-9]{3})[-/](?P<month>0[1-9]|1[0-2])",
        f"{NAME}[ /-](?P<year>[12][0-9]{{3}})",
        "(?P<year>[12][0-9]{3})(?P<month>[01][0-9])(?P<day>[0-3][0-9])"
        f"(?:t(?P<hour>[0-9]{{2}})(?P<minute>[0-5][0-9])(?P<second>[0-5][0-9])?{ZONE})?",
    )
]
VERSION = r"^(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}$"
"""`1.2.10` is a version number sooner than a date."""
MATCHERS = [re.compile(form).match for form in FORMS]
FIELDS = {name: pl.String() for form in FORMS for name in re.compile(form).groupindex}
LIMITS = np.array(["0001-01-01", "9999-12-31T23:59:59.999999"], "datetime64[us]").astype(np.int64)
SERIAL = "spreadsheet days"
COUNTS = {
    "years": (1000, 2999, 0, 0),
    SERIAL: (3000, 110_000, 86_400_000, -25_569),
    "seconds": (1e8, 1e10, 1000, 0),
    "milliseconds": (1e11, 1e13, 1, 0),
}
"""Dates that are written as a number: its range, the milliseconds in one, and what to add to count from 1970."""


def is_date(cell: str) -> bool:
    return len(cell) >= 6 and any(match(cell) for match in MATCHERS) and not re.match(VERSION, cell)


def dayfirst_shown(cells: Iterable[str]) -> set[bool]:
    """The orders of day and month that some cells of one column give away."""
    pairs = {(int(parts["first"]), int(parts["next"])) for cell in cells if (parts := MATCHERS[1](cell.strip()))}
    return {a > 12 for a, b in pairs if 0 < min(a, b) <= 12 < max(a, b) <= 31}


def as_moments(microseconds: np.ndarray, valid: np.ndarray) -> pl.Series:
    valid = valid & (microseconds >= LIMITS[0]) & (microseconds <= LIMITS[1])
    return pl.Series(pa.array(microseconds, pa.timestamp("us", "UTC"), mask=~valid))


def from_typed(cells: Any) -> pl.Series:
    """Arrow's dates or timestamps. A time without a zone is in UTC."""
    counts = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False).cast(pa.int64())
    return as_moments(np.asarray(counts.fill_null(0)), np.asarray(counts.is_valid()))


def cast_iso(cells: Any) -> pl.Series | None:
    """The moments, where every cell is in ISO 8601 and either all or none have a zone."""
    for zone in None, "UTC":
        with suppress(pa.ArrowInvalid):
            cells[:20].cast(pa.timestamp("us", zone))
            return from_typed(cells.cast(pa.timestamp("us", zone)))
    return None


def count_of(numbers: pl.Series) -> str | None:
    """What numbers that stand for dates are counting, going by their size."""
    middle: Any = numbers.median()
    return next((name for name, (low, high, *_) in COUNTS.items() if middle and low <= middle <= high), None)


def from_count(numbers: pl.Series, count: str) -> pl.Series:
    low, high, milliseconds, shift = COUNTS[count]
    values = numbers.to_numpy().astype(float)
    valid = (values >= low) & (values <= high) if count == "years" else np.abs(values) <= high
    values = np.where(valid, values, 0)
    if count == "years":
        years = (values.astype(np.int64) - 1970).astype("datetime64[Y]")
        return as_moments(years.astype("datetime64[us]").astype(np.int64), valid & (values % 1 == 0))
    return as_moments(np.rint((values + shift) * milliseconds).astype(np.int64) * 1000, valid)


def take_apart(text: pl.Series) -> pl.DataFrame:
    """Every field of every cell, from the first form that fits it."""
    parts = pl.DataFrame({"text": text}).select(
        "text", *(pl.lit(None, kind).alias(name) for name, kind in FIELDS.items())
    )
    open_text = pl.when(pl.col("year").is_null() & ~pl.col("text").str.contains(VERSION)).then("text")
    for form in FORMS:
        rest = parts.select(open_text).to_series()
        if rest.null_count() == len(rest):
            break
        found = rest.str.extract_groups(form).struct.unnest()
        parts = parts.with_columns(pl.col(field.name).fill_null(field) for field in found)
    year, hour, half = pl.col("year").cast(pl.Int64), pl.col("hour").cast(pl.Int64), pl.col("half").str.to_lowercase()
    century = pl.when(pl.col("year").str.len_bytes() > 2).then(0).when(year < 69).then(2000).otherwise(1900)
    east = pl.col("hours").cast(pl.Int64) * 60 + pl.col("minutes").cast(pl.Int64).fill_null(0)
    named = pl.col("zone").str.to_lowercase().replace_strict(ZONE_HOURS, default=0, return_dtype=pl.Int64) * 60
    month = pl.col("name").str.to_lowercase().replace_strict(MONTHS, default=None, return_dtype=pl.Int64)
    return parts.select(
        pl.col("first", "next", "minute", "second").cast(pl.Int64).fill_null(0),
        year=(year + century).fill_null(0),
        month=pl.col("month").cast(pl.Int64).fill_null(month).fill_null(0),
        day=pl.col("day").cast(pl.Int64).fill_null(1),
        hour=pl.when(half.is_null())
        .then(hour.fill_null(0))
        .when(hour > 12)
        .then(hour)
        .otherwise(hour % 12 + (half == "p") * 12),
        microsecond=pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0),
        east=pl.when(pl.col("side") == "-").then(-east).otherwise(east).fill_null(named),
    )


class Dates:
    """A column of text, each cell taken apart into its calendar fields."""

    def __init__(self, text: pl.Series) -> None:
        self.parts = {field.name: field.to_numpy() for field in take_apart(text)}
        self.moments = {dayfirst: self.read(dayfirst) for dayfirst in (True, False)}
        self.fits = {dayfirst: flags(moments.is_not_null()) for dayfirst, moments in self.moments.items()}
        self.readable = self.fits[True] | self.fits[False]

    def read(self, dayfirst: bool) -> pl.Series:
        parts = self.parts
        day, month = (parts["first"], parts["next"]) if dayfirst else (parts["next"], parts["first"])
        day, month = np.where(parts["first"], day, parts["day"]), np.where(parts["first"], month, parts["month"])
        months = ((parts["year"] - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1)
        minutes = (days.astype(np.int64) * 24 + parts["hour"]) * 60 + parts["minute"] - parts["east"]
        valid = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months) & (parts["year"] > 0)
        valid &= parts["hour"] * 3600 + parts["minute"] * 60 + parts["second"] <= 86_400
        return as_moments((minutes * 60 + parts["second"]) * 10**6 + parts["microsecond"], valid)

    def shown(self) -> set[bool]:
        """The orders that some cell can only be read in."""
        return {dayfirst for dayfirst in (True, False) if (self.fits[dayfirst] & ~self.fits[not dayfirst]).any()}

    def doubtful(self) -> np.ndarray:
        return self.fits[True] & self.fits[False] & (self.parts["first"] != self.parts["next"])

    def values(self, dayfirst: bool) -> pl.Series:
        """`dayfirst` settles the doubtful cells. An unreadable one is null."""
        return self.moments[dayfirst].fill_null(self.moments[not dayfirst])
