"""Numbers as people write them. The patterns suit both `re` and polars."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from fitserve.tables.cells import EXACT, SPACES
from fitserve.tables.source import TYPED

SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #nv #wert! #bezug! #zahl!"
MISSING = frozenset(f"na n/a n.a. nan nat null none <na> \\n ? - -- – — . .. {SPREADSHEET_ERRORS}".split())
"""In lower case, what stands for no value in a column that is not words."""

CURRENCY = r"(?:US|R|A|C|NZ|HK)?\$|[€£¥₹₩₽₺₪₫฿]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč"
MEASURE = (
    r"%|‰|° ?[CF]?|℃|℉|[µμnmck]?m[²³23]?|㎡|[µμmk]?g|t|lbs?|oz|[mcd]?l|mL|ft|in|mi|sq ?ft|ha|km/h|m/s|mph|mpg"
    r"|ms|s|sec|min|h|hrs?|hours?|days?|weeks?|months?|years?|yrs?|[kMG]?Wh?|[kMG]?Hz|[kKMGT]B|[hk]?Pa"
    r"|bar|psi|mmHg|bpm|rpm|ppm|dB|kcal|hp|cc|pcs|mg/d[lL]|mg/[lL]|mmol/[lL]|円|元"
)
UNIT = f"{CURRENCY}|{MEASURE}"
EXPONENT = "(?:[eE][+-]?[0-9]+)?"
DIGITS = rf"(?:[0-9][0-9.,' ]*[0-9]|[0-9]\.?|[0-9]+\.|[.,][0-9]+){EXPONENT}"
PARTS = (
    rf"^(?P<open>\()?(?P<sign>[+-])? ?(?:(?P<before>{CURRENCY}) ?)?(?P<inner>[-(])?(?P<digits>{DIGITS})"
    rf"(?P<shut>\))? ?(?P<after>{UNIT})?(?P<last>[-)])?$"
)
LOOKALIKES = dict(zip("０１２３４５６７８９．，－＋％−–’\xa0\u202f\u2009", "0123456789.,-+%--'   ", strict=True))
TO_PLAIN = str.maketrans(LOOKALIKES)


def spelled_with(decimal: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:[{group}][0-9]{{2}})+,[0-9]{{3}}"
    return rf"^(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){EXPONENT}$"


SPELLINGS = {".": spelled_with(".", ","), ",": spelled_with(",", ".")}
"""Unsigned numbers, by decimal mark."""
TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
"""A plain number that is also a whole one with a thousands point."""
FIND_PARTS = re.compile(PARTS).match
FITS = {decimal: re.compile(pattern).match for decimal, pattern in SPELLINGS.items()}


def decimals_of(cell: str) -> list[str]:
    """The decimal marks with which a cell is a number."""
    parts = FIND_PARTS(cell if cell.isascii() else cell.translate(TO_PLAIN))
    return [decimal for decimal, fits in FITS.items() if fits(parts["digits"])] if parts else []


def is_number(cell: str) -> bool:
    return cell.startswith(TYPED) or bool(decimals_of(cell))


def decimal_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cells of one column give away, if they are all numbers."""
    shown: set[str] = set()
    for cell in {cell.strip(SPACES) for cell in cells}:
        if cell and not cell.startswith(TYPED) and cell.lower() not in MISSING:
            if not (decimals := decimals_of(cell)):
                return set()
            shown.update(decimals if len(decimals) == 1 else ())
    return shown


def flags(series: pl.Series) -> np.ndarray:
    return series.to_arrow().fill_null(False).to_numpy(zero_copy_only=False)


def as_whole(values: pl.Series) -> pl.Series:
    """Floats as integers, where they all are whole."""
    if values.dtype.is_integer():
        return values
    numbers = values.to_numpy()
    whole = np.isnan(numbers) | ((numbers == np.rint(numbers)) & (np.abs(numbers) < EXACT))
    return values.cast(pl.Int64, strict=False) if whole.all() else values


def cast_plain(text: pl.Series) -> pl.Series | None:
    """The numbers, where every cell is one as a program writes it."""
    for dtype in pl.Int64, pl.Float64:
        # A look at the start saves casting the whole of a column that cannot be.
        for part in (text.slice(0, 100), text) if len(text) > 1000 else (text,):
            values = part.cast(dtype, strict=False)
            if values.null_count() > part.null_count():
                break
        else:
            return values if dtype == pl.Int64 else exact(values, text)
    return None


def exact(values: pl.Series, plain: pl.Series) -> pl.Series:
    """Long whole numbers are read from their digits, which a float would round."""
    if not (np.abs(values.to_numpy()) >= EXACT).any():
        return values
    integers = plain.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
    return integers if integers.null_count() == values.null_count() else values


class Numerals:
    """A column of text, each cell taken apart into its sign, digits and unit."""

    def __init__(self, text: pl.Series) -> None:
        self.text = text
        self.units: pl.Series | None = None
        self.digits = text.str.strip_prefix("-")
        self.negative = flags(text.str.starts_with("-"))
        self.typed = flags(text.str.starts_with(TYPED))
        if not (flags(self.digits.str.contains(f"^{DIGITS}$")) | self.typed | flags(text.is_null())).all():
            self.take_apart(text.str.replace_many(LOOKALIKES).str.extract_groups(PARTS).struct.unnest())
        self.fits = {decimal: flags(self.digits.str.contains(pattern)) for decimal, pattern in SPELLINGS.items()}
        self.infinite = flags(text.str.contains(r"^[+-]?(?i:inf|infinity|∞)$"))
        self.readable = self.fits["."] | self.fits[","] | self.typed | self.infinite

    def take_apart(self, parts: pl.DataFrame) -> None:
        marks = pl.concat_str("open", "sign", "inner", "shut", "last", ignore_nulls=True)
        sound = marks.is_in(["", "+", "-", "()"]) & (pl.col("before").is_null() | pl.col("after").is_null())
        self.digits, self.units, negative = parts.select(
            digits=pl.when(sound).then("digits"),
            units=pl.coalesce("before", "after"),
            negative=marks.is_in(["-", "()"]),
        )
        self.negative = flags(negative)

    def shown(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        return {a for a, b in (".,", ",.") if (self.fits[a] & ~self.fits[b]).any()}

    def doubtful(self) -> np.ndarray:
        """The cells that are another number with each decimal mark."""
        return self.fits["."] & self.fits[","] & flags(self.digits.str.contains("[.,]"))

    def values(self, decimal: str) -> pl.Series:
        """`decimal` settles the doubtful cells. An unreadable one is null."""
        comma = self.fits[","] & (~self.fits["."] | (decimal == ","))
        point = self.fits["."] & ~comma
        digits, sign = pl.col("digits"), pl.when("negative").then(pl.lit("-")).otherwise(pl.lit(""))
        plain: Any = pl.when("as_is").then(pl.col("text").str.strip_prefix(TYPED).str.replace("∞", "inf"))
        if comma.any():
            plain = plain.when("comma").then(sign + digits.str.replace_many([".", " ", "'", ","], ["", "", "", "."]))
        plain = plain.when("point").then(sign + digits.str.replace_many([",", " ", "'"], [""]))
        columns = {"text": self.text, "digits": self.digits, "negative": self.negative, "comma": comma, "point": point}
        text = pl.DataFrame(columns | {"as_is": self.typed | self.infinite}).select(plain).to_series()
        return exact(text.cast(pl.Float64, strict=False), text)
