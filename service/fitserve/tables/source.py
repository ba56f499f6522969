"""What every format hands over: batches of cells that have no column type yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from fitserve.errors import InvalidTable, TooLarge, listing, suggest
from fitserve.schemas.datasets import Form, ReadOptions
from fitserve.settings import Settings
from fitserve.tables.cells import EXACT, tidy

Body = bytes | Path
"""A request's file: in memory where it is small, else on disk."""

TYPED = "\ufdd0"
"""Put before a fraction that the file held as a number, so that no decimal comma applies to it.

Unicode sets this character aside for a program's own use.
"""
BATCH_BYTES = 4 * 2**20
BATCH_CELLS = 2**20
FREE_CELLS = 20_000_000
"""A table may have this many cells more than its file has bytes."""
MOST_NOTES = 50


@dataclass
class Batch:
    columns: dict[str, Any]
    """Arrow arrays: text, or values in the type that the file gave them."""
    places: Sequence[int]
    """Each row's line or row number in the file."""


@dataclass
class Reading:
    """One pass over a file: what is asked of it, and what it finds."""

    options: ReadOptions
    settings: Settings
    wanted: Sequence[str] | None = None
    """The columns that will be used, if not all."""
    required: Sequence[str] = ()
    form: Form = field(default_factory=Form)
    notes: list[str] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)

    def note(self, text: str) -> None:
        if len(self.notes) < MOST_NOTES and text not in self.notes:
            self.notes.append(text)

    def place(self, number: int) -> str:
        return f"{'line' if self.form.format == 'csv' else 'row'} {number}"

    def check_width(self, columns: int) -> None:
        if columns > self.settings.max_columns:
            raise InvalidTable(f"The table has {columns:,} columns, and the limit is {self.settings.max_columns:,}.")

    def check_unpacked(self, size: int) -> None:
        if size > (most := 4 * self.settings.max_upload_bytes):
            raise TooLarge(f"Unpacked, the file is over the limit of {most:,} bytes.")

    def name_columns(self, given: Sequence[str]) -> list[str]:
        """Distinct names without outer spaces or line breaks. A column that has none is named after its place."""
        self.check_width(len(given))
        plain = [" ".join(tidy(name.removeprefix(TYPED)).splitlines()) for name in given]
        taken, names, repeated = set(plain), [], []
        uses: dict[str, int] = {}
        for place, original in enumerate(plain, 1):
            name = stem = original or f"column_{place}"
            if not original or stem in uses:
                while name in taken:
                    uses[stem] = uses.get(stem, 1) + 1
                    name = f"{stem}_{uses[stem]}"
                repeated.append(name) if original else self.unnamed.add(name)
            uses.setdefault(stem, 1)
            taken.add(name)
            names.append(name)
        if repeated:
            self.note(f"Repeated column names were numbered: {listing(repeated)}.")
        return names


def open_body(body: Body) -> BinaryIO:
    return BytesIO(body) if isinstance(body, bytes) else body.open("rb")


def check_filled(cells: int, size: int) -> None:
    """Refuse a small file that describes a huge, almost empty table."""
    if cells > FREE_CELLS + size:
        raise InvalidTable(
            f"The table has {cells:,} cells or more, nearly all empty. Remove the stray rows or columns."
        )


def absent_column(name: str, given: Sequence[str], where: str = "The table") -> InvalidTable:
    hint = suggest(name, given) if given else ""
    hint = hint if hint.startswith("Did") else f"It has {listing(given) or 'none'}."
    return InvalidTable(f"{where} has no column {name!r:.200}. {hint}", column=name)


def cell_text(value: Any) -> str | None:
    """A JSON or spreadsheet value as a cell."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        if value != value:
            return None
        return str(int(value)) if value.is_integer() and abs(value) < EXACT else TYPED + repr(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)


def is_text(cells: Any) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def as_text(cells: Any) -> Any:
    """An array of single values as an array of cells."""
    if is_text(cells):
        return cells
    if pa.types.is_floating(cells.type) or pa.types.is_duration(cells.type):
        return pa.array(map(cell_text, cells.to_pylist()), pa.string())
    if pa.types.is_decimal(cells.type):
        return pa.array([None if v is None else f"{TYPED}{v:f}" for v in cells.to_pylist()], pa.string())
    return cells.cast(pa.large_string())
