"""The rows under a header: blank rows, repeated headers, totals and footers are left out, and the rest checked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from fitserve.errors import InvalidTable
from fitserve.tables.cells import SPACES
from fitserve.tables.layout import Layout, Row, kind_of
from fitserve.tables.numbers import Numerals
from fitserve.tables.source import Batch, Reading

FOOTER_ROWS = 40
TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|gesamt(summe)?|合計|合计|итого):?")
REMARK = re.compile(r"(?i)#\s|```|\x1a|©|(sources?|notes?|generated|exported)\b.*:|\(\d+ rows?( affected)?\)")


@dataclass
class Block:
    """Rows of text, all made as wide as the table."""

    table: Any
    lines: np.ndarray
    widths: np.ndarray
    """How many cells each row had."""
    end: int
    """The last line that was read."""

    @classmethod
    def of(cls, rows: list[Row], width: int) -> "Block":
        widths, fitted = np.full(len(rows), width), []
        for place, row in enumerate(rows):
            cells: list[Any] = row.cells
            if len(cells) < width:
                widths[place], cells = len(cells), cells + [None] * (width - len(cells))
            elif len(cells) > width:
                last = ", ".join(cells[width - 1 :])
                extra = any(cell.strip(SPACES) for cell in cells[width:])
                widths[place], cells = len(cells) if extra else width, [*cells[: width - 1], last] if extra else cells
            fitted.append(cells)
        columns = [pa.array([cells[place] for cells in fitted], pa.string()) for place in range(width)]
        if width > 1:
            columns = [pc.if_else(pc.equal(cells, ""), None, cells) for cells in columns]
        table = pa.table(columns, names=[str(place) for place in range(width)])
        return cls(table, np.array([row.line for row in rows], np.int64), widths, rows[-1].end if rows else 0)

    def __getitem__(self, rows: slice | np.ndarray) -> "Block":
        table = self.table[rows] if isinstance(rows, slice) else self.table.filter(rows)
        return Block(table, self.lines[rows], self.widths[rows], self.end)

    def __add__(self, other: "Block") -> "Block":
        table = pa.concat_tables([self.table, other.table])
        return Block(table, np.append(self.lines, other.lines), np.append(self.widths, other.widths), other.end)

    def row(self, place: int) -> Row:
        line = int(self.lines[place])
        return Row(line, line, [cells[place].as_py() or "" for cells in self.table.columns])

    def equal_to(self, texts: Sequence[str]) -> np.ndarray:
        """Which rows have just these cells, outer spaces aside."""
        places = np.arange(len(self.lines))
        for cells, text in zip(self.table.columns, texts, strict=True):
            if not len(places):
                break
            cells = cells if len(places) == len(cells) else cells.take(places)
            places = places[pc.equal(pc.utf8_trim(cells, SPACES), text).fill_null(not text).to_numpy()]
        found = np.zeros(len(self.lines), bool)
        found[places] = True
        return found

    def blank(self) -> np.ndarray:
        blank = self.equal_to([""] * self.table.num_columns)
        if self.table.num_columns == 1 and blank.any():
            # A lone missing value is written as a pair of quotes.
            blank &= ~pc.equal(self.table.column(0), "").fill_null(False).to_numpy()
        return blank


def is_remark(row: Row, layout: Layout, set_off: bool) -> bool:
    """Whether a row at the end is prose. `set_off` says that a blank row stands above it."""
    cells = row.over(layout.kinds)
    if not row.filled or kind_of(row.filled[0]) != "word":
        return False
    lone = len(row.filled) == 1 and len(row.cells) > 1
    if not set_off:
        return bool(REMARK.match(row.filled[0])) and (lone or any(own == "word" for _, own, _ in cells))
    if row.filled[0].endswith(":") and len(row.filled) <= 2:
        return True
    if any(own not in ("word", "empty") for _, own, _ in cells):
        return False
    first = next((place for place, kind in enumerate(layout.kinds) if kind != "empty"), 0)
    prose = lone and "word" in row.kinds[: first + 1] and (" " in row.filled[0] or REMARK.match(row.filled[0]))
    return bool(prose) or any(own == "word" for _, own, _ in cells)


def is_sum(cells: Any, whole: bool, tolerance: float) -> bool:
    """Whether the last cell adds up the others. `whole` says that none of them has been passed on already."""
    numerals = Numerals(pl.Series(cells).str.strip_chars(SPACES))
    for decimal in ".,":
        numbers = np.nan_to_num(numerals.values(decimal).cast(pl.Float64).to_numpy(), posinf=0, neginf=0)
        added, total = numbers[:-1].sum(), numbers[-1]
        if np.count_nonzero(numbers[:-1]) > 1 and (np.isclose(added, total, tolerance) if whole else total > added > 0):
            return True
    return False


def is_total(block: Block, place: int, layout: Layout, whole: bool) -> bool:
    """A row that holds column sums, and no word but a label such as `Total`."""
    row = block.row(place)
    words = [at for at, kind in enumerate(row.kinds) if kind == "word"]
    if len(words) > 1 or "date" in row.kinds or place < 2:
        return False
    labels = [at for at, kind in enumerate(layout.kinds[: len(row.cells)]) if kind in ("word", "date")]
    figures = [block.table.column(at)[: place + 1] for at, kind in enumerate(row.kinds[:50]) if kind == "number"]
    if not words:
        unlabelled = labels and whole and place >= 4 and all(row.kinds[at] == "empty" for at in labels)
        return bool(unlabelled) and len(figures) > 1 and all(is_sum(cells, whole, 1e-9) for cells in figures)
    label, above = row.cells[words[0]], block.table.column(words[0])[:place]
    if not figures or not TOTAL.fullmatch(label.strip(SPACES)) or pc.any(pc.equal(above, label)).as_py():
        return False
    out_of_place = layout.kinds[words[0] : words[0] + 1] != ["word"]
    return out_of_place or len(labels) > 2 or any(is_sum(cells, whole, 1e-3) for cells in figures)


def without_footer(block: Block, layout: Layout, reading: Reading, whole: bool) -> Block:
    blank = block.blank()
    filled = [int(place) for place in np.flatnonzero(~blank)[-FOOTER_ROWS:]]
    end = filled[-1] + 1 if filled else 0
    if reading.options.skip_footer is not None:
        return block[: max(end - reading.options.skip_footer, 0)]
    first_data = int(np.argmin(blank)) if whole and filled else -1
    left_out: list[tuple[Row, str]] = []
    remarks: list[tuple[Row, str]] = []
    for place in reversed(filled):
        row = block.row(place)
        if place == first_data:
            break
        if not remarks and is_total(block, place, layout, whole):
            left_out, end = [*left_out, (row, "a total")], place
        elif not remarks and is_remark(row, layout, set_off=False):
            left_out, end = [*left_out, (row, "a footer")], place
        elif is_remark(row, layout, set_off=True):
            remarks.append((row, "a footer"))
            if place and blank[place - 1]:
                left_out, remarks, end = left_out + remarks, [], place
        else:
            break
    for row, what in reversed(left_out):
        row.leave_out(what, reading)
    while end and blank[end - 1]:
        end -= 1
    return block[:end]


def as_batch(block: Block, layout: Layout, reading: Reading) -> Batch:
    width = len(layout.names)
    unwanted = {"blank": block.blank()}
    if len(layout.header) > 1:
        unwanted["a repeat of the header"] = block.equal_to([cell.strip(SPACES) for cell in layout.header])
    for what, rows in unwanted.items():
        if count := rows.sum():
            others = f", and {count - 1:,} more like it" if count > 1 else ""
            reading.note(f"Left out {reading.place(block.lines[rows.argmax()])}, which is {what}{others}.")
    if (dropped := np.logical_or.reduce(list(unwanted.values()))).any():
        block = block[~dropped]
    if (long := block.widths > width).any():
        row = block.row(int(long.argmax()))
        raise InvalidTable(
            f"Line {row.line} has {block.widths[long.argmax()]} cells, but the table has {width}: "
            f"{row.quoted(reading)}. Put quotes around a cell that holds the delimiter, "
            "or give `delimiter`, `skip_rows` or `skip_footer`."
        )
    needed = max((place for place, name in enumerate(layout.names, 1) if name not in reading.unnamed), default=width)
    if (short := block.widths < needed).any():
        others = f" and {short.sum() - 1:,} more" if short.sum() > 1 else ""
        reading.note(
            f"The last cells of line {block.lines[short.argmax()]}{others} are not there, so they are missing."
        )
    lines: Any = block.lines
    if len(lines) and lines[-1] - lines[0] + 1 == len(lines):
        lines = range(lines[0], lines[-1] + 1)
    return Batch(dict(zip(layout.names, block.table.columns, strict=True)), lines)


def tidy_rows(blocks: Iterable[Block], layout: Layout, reading: Reading) -> Iterator[Batch]:
    """The last rows of each block wait for the next, since they may turn out to be the file's footer."""
    held, kept, whole = None, FOOTER_ROWS + (reading.options.skip_footer or 0), True
    for block in blocks:
        if held is not None and len(held.lines) > kept:
            yield as_batch(held[:-kept], layout, reading)
            held, whole = held[-kept:], False
        held = block if held is None else held + block
    held = held or Block.of([], len(layout.names))
    yield as_batch(without_footer(held, layout, reading, whole), layout, reading)
