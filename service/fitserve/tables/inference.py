"""Deciding a column's type from all of its cells."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow.compute as pc

from fitserve.schemas.datasets import ColumnType, Feature
from fitserve.tables.cells import EXACT, shortest
from fitserve.tables.column import Cells
from fitserve.tables.dates import SERIAL, Dates, cast_iso, count_of, from_count
from fitserve.tables.layout import kind_of
from fitserve.tables.numbers import Numerals, flags
from fitserve.tables.source import TYPED
from fitserve.tables.spelling import Spelling
from fitserve.tables.values import (
    Read,
    plain_dates,
    plain_numbers,
    read_as,
    read_booleans,
    read_dates,
    read_numbers,
    respelled,
)

Typed = tuple[Feature, pl.Series]
SAMPLE = 60
DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|fecha)([\W_]|$)|^(day|datetime|timestamp)$|ed_(at|on)$)|[a-z]Date$")
GAP_WORDS = ["NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A"]
OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})"
IP_ADDRESS = rf"^{OCTET}(?:\.{OCTET}){{3}}$"
"""It can look like billions with thousands points."""
SERIAL_DATES = 20_000, 55_000
"""The days from 1954 to 2050, as a spreadsheet counts them."""


def are_codes(text: pl.Series, values: pl.Series | None = None) -> bool:
    """Whether digits would not survive as numbers: they have leading zeros, or are too many."""
    cells = text.to_arrow()
    if values is not None and values.dtype.is_float():
        numbers = values.to_numpy()
        if (np.abs(numbers) >= EXACT).any() and not text.str.contains(r"[.eE]").any():
            return bool(np.isfinite(numbers[np.abs(numbers) >= EXACT]).any())
    return bool(pc.any(pc.match_substring_regex(cells.filter(pc.starts_with(cells, "0")), "^0[0-9]+$")).as_py())


def are_serials(values: pl.Series) -> bool:
    return values.null_count() < len(values) and values.is_between(*SERIAL_DATES).all()


def number_feature(cells: Cells, read: Read, spelling: Spelling) -> Typed:
    if DATE_NAME.search(cells.name) and not read.unit and are_serials(read.values):
        override = f"`types={cells.name}:number` keeps the numbers"
        spelling.reading.note(f"Column {cells.name!r} was read as a spreadsheet's day numbers. {override}.")
        return Feature(name=cells.name, type="datetime", unit=SERIAL), from_count(read.values, SERIAL)
    kind: ColumnType = "integer" if read.values.dtype.is_integer() else "number"
    return Feature(name=cells.name, type=kind, unit=read.unit), read.values


def refuse_strays(cells: Cells, strays: np.ndarray, kind: str) -> None:
    if count := cells.rows(strays):
        others = f" and {count - 1:,} more that do not fit" if count > 1 else ""
        raise cells.fault(
            f"holds {'dates' if kind == 'datetime' else 'numbers'}, but has {cells.quote(strays)}{others}. Give "
            f"`types={cells.name:.200}:{kind}` to make such cells missing, or `types={cells.name:.200}:category`"
        )


def infer_numbers(cells: Cells, spelling: Spelling) -> Typed | None:
    if cells.stated.str.contains(IP_ADDRESS).all():
        return None
    numerals = Numerals(cells.stated)
    strays = cells.present & ~numerals.readable
    good, bad = cells.rows(numerals.readable), cells.rows(strays)
    if good <= bad or are_codes(cells.stated):
        return None
    if bad:
        numbers = cells.stated.filter(numerals.readable)
        distinct, fractions = numbers.n_unique(), numbers.str.contains("[.,]").any()
        few, rare = bad <= max(2, good / 9), bad <= max(1, good / 100) and good >= 10
        if (few and (fractions or distinct > 10)) or (fractions and distinct > 20) or (rare and distinct > 2):
            refuse_strays(cells, strays, "number")
        spelling.reading.note(
            f"Column {cells.name!r} is mostly numbers, but {cells.quote(strays)} makes it categories."
        )
        return None
    read = read_numbers(cells, spelling, numerals=numerals)
    if read.unread.any() and read.values.n_unique() <= 10 and cells.rows(read.unread) > max(2, good / 9):
        return None  # Levels in several units, such as `6 months` and `1 year`.
    refuse_strays(cells, read.unread, "number")
    return number_feature(cells, read, spelling)


def infer_dates(cells: Cells, spelling: Spelling) -> Typed | None:
    dates = None
    if (values := plain_dates(cells)) is None:
        dates = Dates(cells.stated)
        strays = cells.present & ~dates.readable
        good, bad = cells.rows(dates.readable), cells.rows(strays)
        if good <= bad or bad > max(2, good / 4):
            return None
        refuse_strays(cells, strays, "datetime")
        values = read_dates(cells, spelling, dates=dates).values
    return Feature(name=cells.name, type="datetime"), values


def infer_booleans(cells: Cells, spelling: Spelling) -> Typed | None:
    if not cells.stated.drop_nulls().str.to_lowercase().is_in(["true", "false"]).all():
        return None
    return Feature(name=cells.name, type="boolean"), read_booleans(cells).values


def as_categories(cells: Cells) -> Typed:
    words, aliases = cells.words, {}
    if (odd := respelled(words)).any():
        if words.str.contains(r"^-?[0-9]+\.0$").all():
            return Feature(name=cells.name, type="category"), words.str.strip_suffix(".0")
        aliases = {level: level for level in sorted(words.filter(odd).unique()) if shortest(level) != level}
        others = {shortest(level): level for level in reversed(aliases)}
        taken = set(words.filter(words.is_in(list(others))).unique()) if others else set()
        aliases |= {other: level for other, level in others.items() if other not in taken}
    return Feature(name=cells.name, type="category", aliases=aliases), words


def is_prose(cells: Cells, sample: list[str]) -> bool:
    # Chinese and Japanese have no spaces, and about two characters a word.
    words = np.mean([cell.count(" ") + 1 + sum("\u3040" <= c <= "\u9fff" for c in cell[:100]) / 4 for cell in sample])
    if words < 3:
        return False
    distinct, rows = cells.words.drop_nulls().n_unique(), cells.rows(flags(cells.words.is_not_null()))
    return distinct > min(rows / 2, 50 if words >= 6 else 1000)


def infer(cells: Cells, spelling: Spelling) -> Typed:
    moments = cast_iso(cells.array) if cells.typed is None else plain_dates(cells)
    if moments is not None and moments.null_count() < len(moments):
        return Feature(name=cells.name, type="datetime"), moments
    if plain := plain_numbers(cells):
        values, text = plain
        if values.null_count() == len(values) or (text is not None and are_codes(text, values)):
            return as_categories(cells)
        return number_feature(cells, read_numbers(cells, spelling), spelling)
    stated = cells.stated.to_arrow().drop_null()
    # Values from all along the column say which readings are worth trying on the whole of it.
    sample = stated.take(np.unique(np.linspace(0, len(stated) - 1, SAMPLE).astype(int))).to_pylist()
    common = cells.stated[int((cells.counts * cells.present).argmax())]
    kinds = {kind_of(cell) for cell in {*sample, common}}
    readings: dict[str, Callable[[Cells, Spelling], Typed | None]] = {
        "number": infer_numbers,
        "date": infer_dates,
        "boolean": infer_booleans,
    }
    for kind, reading in readings.items():
        if kind in kinds and (typed := reading(cells, spelling)):
            return typed
    if is_prose(cells, sample):
        return Feature(name=cells.name, type="text"), cells.words
    if (doubtful := flags(cells.words.is_in(GAP_WORDS))).any():
        advice = "If it means no value, leave those cells empty."
        spelling.reading.note(f"Column {cells.name!r} holds words, so {cells.quote(doubtful)} is a word too. {advice}")
    return as_categories(cells)


def impose(cells: Cells, kind: ColumnType, spelling: Spelling) -> Typed:
    """A column in the type that was asked for. A cell that does not fit becomes missing."""
    if kind == "category":
        return as_categories(cells)
    feature = Feature(name=cells.name, type=kind)
    if kind == "datetime":
        feature.unit = count_of(cells.stated.str.strip_prefix(TYPED).cast(pl.Float64, strict=False))
    read = read_as(cells, feature, spelling, known=False)
    if read.unread.any():
        if read.values.null_count() == len(read.values):
            raise cells.fault(f"has no value of type {kind}; the first is {cells.quote(read.unread)}. Change `types`")
        count, first = cells.rows(read.unread), cells.quote(read.unread)
        spelling.reading.note(f"Cells of {cells.name!r} that are no {kind} became missing: {count:,}, from {first}.")
    if kind == "integer" and read.values.dtype.is_float():
        numbers = read.values.to_numpy()
        unfit = cells.quote((numbers % 1 > 0) | (np.abs(numbers) >= EXACT))
        raise cells.fault(f"has {unfit}, which is no 64-bit integer. Give `types={cells.name:.200}:number`")
    feature.unit = read.unit
    return feature, read.values
