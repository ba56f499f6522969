"""Reading a column's cells as one type."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow.compute as pc

from fitserve.schemas.datasets import ColumnType, Feature
from fitserve.tables.cells import PADDED_NUMBER
from fitserve.tables.column import Cells
from fitserve.tables.dates import COUNTS, DATETIME, Dates, cast_iso, from_count
from fitserve.tables.numbers import TWO_WAYS, Numerals, as_whole, cast_plain, flags
from fitserve.tables.source import TYPED
from fitserve.tables.spelling import Spelling

DTYPES: dict[ColumnType, pl.DataType] = {
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "datetime": DATETIME,
    "category": pl.String(),
    "text": pl.String(),
}
TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"], True)
TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"], False)
RESPELLED = f"{PADDED_NUMBER}|^(?i:true|false)$"
"""Categories that a JSON number or boolean may stand for under another spelling."""


@dataclass
class Read:
    values: pl.Series
    unread: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    """The cells that hold something else. Their values are null."""
    unit: str | None = None


def unread_in(cells: Cells, values: pl.Series) -> np.ndarray:
    return cells.present & flags(values.is_null())


def plain_numbers(cells: Cells) -> tuple[pl.Series, pl.Series | None] | None:
    """The values and their text, where every cell is a number as a program writes it."""
    if cells.typed is not None:
        return (cells.typed, None) if cells.typed.dtype.is_numeric() else None
    if (values := cast_plain(cells.raw)) is not None:
        return values, cells.raw
    return None if (values := cast_plain(cells.stated)) is None else (values, cells.stated)


def has_plain_point(text: pl.Series, values: pl.Series) -> bool | None:
    """Whether plain numbers show that the point is their decimal mark. None where they have no point."""
    if values.dtype.is_integer():
        return None
    if any(cell and "." in cell and not re.match(TWO_WAYS, cell) for cell in text.slice(0, 10)):
        return True
    pointed = flags(text.str.contains(".", literal=True))
    return bool((pointed & ~flags(text.str.contains(TWO_WAYS))).any()) if pointed.any() else None


def foreign_units(
    cells: Cells, numerals: Numerals, values: pl.Series, known: Feature | None
) -> tuple[np.ndarray, str | None]:
    """The cells whose mark is not the column's, and that mark."""
    if numerals.units is None or not (marked := flags(numerals.units.is_not_null()) & numerals.readable).any():
        return np.zeros(len(values), bool), None
    bare = numerals.readable & ~marked
    if known and known.unit:
        return marked & flags(numerals.units != known.unit), known.unit
    unit = numerals.units.drop_nulls().mode().min()
    # A model that saw no percent sign may have seen 12 or 0.12.
    if cells.rows(marked) < cells.rows(bare) or (known and unit == "%"):
        return marked, None
    unsigned = bare & flags(values != 0) & (unit == "%")
    return (marked & flags(numerals.units != unit)) | unsigned, str(unit)


def read_numbers(
    cells: Cells, spelling: Spelling, known: Feature | None = None, numerals: Numerals | None = None
) -> Read:
    trained, nothing = known.decimal if known else None, np.zeros(0, bool)
    if numerals is None and (plain := plain_numbers(cells)):
        values, text = plain
        if text is None or (pointed := has_plain_point(text, values)) is None:
            return finite(cells, Read(values), spelling)
        doubtful = (
            nothing if pointed and spelling.reading.options.decimal != "," else flags(text.str.contains(TWO_WAYS))
        )
        if spelling.settle("decimal", cells, {"."} if pointed else set(), doubtful, trained) != ",":
            return finite(cells, Read(values), spelling)
    numerals = numerals or Numerals(cells.stated)
    values = numerals.values(spelling.settle("decimal", cells, numerals.shown(), numerals.doubtful(), trained))
    foreign, unit = foreign_units(cells, numerals, values, known)
    values = values.alias("").scatter(np.flatnonzero(foreign), None) if foreign.any() else values
    return finite(cells, Read(values, unread_in(cells, values), unit), spelling)


def finite(cells: Cells, read: Read, spelling: Spelling) -> Read:
    """NaN and infinity become missing, and whole floats integers."""
    if read.values.dtype.is_float():
        numbers = read.values.to_numpy()
        if (infinite := np.isinf(numbers)).any():
            spelling.reading.note(
                f"Column {cells.name!r} has {cells.quote(infinite)}. Infinite values count as missing."
            )
        if (gaps := ~np.isfinite(numbers)).sum() > read.values.null_count():
            read.values = pl.Series(np.where(gaps, np.nan, numbers), nan_to_null=True)
        read.values = as_whole(read.values)
    return read


def plain_dates(cells: Cells) -> pl.Series | None:
    if cells.typed is not None:
        return cells.typed if cells.typed.dtype == DATETIME else None
    return moments if (moments := cast_iso(cells.array)) is not None else cast_iso(cells.stated.to_arrow())


def read_dates(cells: Cells, spelling: Spelling, count: str | None = None, dates: Dates | None = None) -> Read:
    """`count` says what a plain number counts; without it a number is no date."""
    if dates is None and (values := plain_dates(cells)) is not None:
        return Read(values)
    dates = dates or Dates(cells.stated)
    values = dates.values(bool(spelling.settle("dayfirst", cells, dates.shown(), dates.doubtful())))
    if count in COUNTS:
        values = values.fill_null(
            from_count(cells.stated.str.strip_prefix(TYPED).cast(pl.Float64, strict=False), count)
        )
    return Read(values, unread_in(cells, values), count)


def read_booleans(cells: Cells) -> Read:
    values = cells.stated.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Boolean)
    return Read(values, unread_in(cells, values))


def respelled(words: pl.Series) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(words.to_arrow(), RESPELLED).fill_null(False))


def read_categories(cells: Cells, aliases: dict[str, str]) -> pl.Series:
    """Each word in the spelling that the training table had for it. See `cells.value_reader`."""
    words = cells.words
    if not aliases and not respelled(words).any():
        return words
    word = pl.first()
    shortest = pl.when(word.str.contains(RESPELLED)).then(
        word.str.replace(PADDED_NUMBER, "${1}${2}").str.to_lowercase()
    )
    level = pl.when(word.is_in(list(aliases))).then(word).otherwise(shortest.otherwise(word)) if aliases else None
    chosen = shortest.otherwise(word) if level is None else level.replace(aliases)
    return words.to_frame("word").select(chosen).to_series()


def read_as(cells: Cells, feature: Feature, spelling: Spelling, known: bool = True) -> Read:
    """`known` says that the feature comes from a table that was read before."""
    if feature.type in ("integer", "number"):
        read = read_numbers(cells, spelling, feature if known else None)
        read.values = read.values.cast(pl.Float64) if feature.type == "number" else read.values
        return read
    if feature.type == "datetime":
        return read_dates(cells, spelling, feature.unit)
    if feature.type == "boolean":
        return read_booleans(cells)
    return Read(read_categories(cells, feature.aliases) if feature.type == "category" else cells.words)


def convert(cells: Cells, feature: Feature, spelling: Spelling) -> pl.Series:
    """A column as a model takes it. A fraction in a column of integers makes it floats."""
    read = read_as(cells, feature, spelling)
    if read.unread.any():
        unit = f" in {feature.unit}" if feature.unit else ""
        found = cells.quote(read.unread)
        raise cells.fault(f"is of type {feature.type}{unit}, but has {found}. Correct it, or leave it empty")
    return cells.spread(read.values)
