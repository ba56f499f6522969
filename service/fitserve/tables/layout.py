"""Where a table starts in a sheet or a text file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

from fitserve.errors import InvalidTable
from fitserve.tables.cells import SPACES, match_columns
from fitserve.tables.dates import is_date
from fitserve.tables.numbers import MISSING, UNIT, is_number
from fitserve.tables.source import TYPED, Reading

HEAD_ROWS = 120
"""The rows that are looked at to find the table."""
VALUES = "number", "date", "boolean"
UNIT_CELL = re.compile(rf"(?:in )?(?:{UNIT})(?:/\w+)?|\(.*\)|\[.*\]|:?-+:?|[–—]|[YMD]{{2,4}}[-/.][-/.YMD]+")


def kind_of(cell: str) -> str:
    """`empty`, `missing`, `word` or one of `VALUES`."""
    if not (cell := cell.strip(SPACES)):
        return "empty"
    if (folded := cell.lower()) in MISSING:
        return "missing"
    if folded in ("true", "false"):
        return "boolean"
    return "number" if is_number(cell) else "date" if is_date(cell) else "word"


@dataclass
class Row:
    line: int
    end: int
    """Its last line."""
    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip(SPACES))]

    @cached_property
    def kinds(self) -> list[str]:
        return [kind_of(cell) for cell in self.cells]

    @property
    def has_values(self) -> bool:
        return any(kind in VALUES for kind in self.kinds)

    def over(self, kinds: Sequence[str]) -> list[tuple[str, str, str]]:
        """Each cell that stands in a column of values, with its own kind and the column's."""
        cells = zip(self.cells, self.kinds, kinds, strict=False)
        return [(cell.strip(SPACES), own, kind) for cell, own, kind in cells if kind in VALUES]

    def quoted(self, reading: Reading) -> str:
        gap = reading.form.delimiter or ","
        return repr((gap + " ").join(self.filled).replace(TYPED, "")[:200])

    def leave_out(self, what: str, reading: Reading) -> None:
        reading.note(f"Left out {reading.place(self.line)}, {what}: {self.quoted(reading)}.")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]
    """The header's cells as written; none where there is no header."""
    kinds: list[str]
    """The commonest kind of cell in each column's first rows."""
    start: int
    """The table's first line."""
    end: int
    """The last line before the data."""
    stride: int
    """The cells in a usual row, with any empty ones after the last column."""


def column_kinds(rows: Sequence[Row]) -> list[str]:
    kinds, sample = [], rows[: 20 if rows and len(rows[0].cells) < 1000 else 5]
    for column in zip_longest(*(row.kinds for row in sample), fillvalue="empty"):
        counts = {kind: column.count(kind) for kind in (*VALUES, "word")}
        kinds.append(max(counts, key=counts.__getitem__) if any(counts.values()) else "empty")
    return kinds


def usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (width > 1 or counts[1] > len(rows) - 2, counts[width], width))


def plain_numbers(cells: Sequence[str]) -> list[float]:
    return [
        float(cell) for cell in (c.removeprefix(TYPED) for c in cells) if re.fullmatch(r"-?\d+(\.\d+)?", cell, re.A)
    ]


def rising(numbers: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers))


def is_header(row: Row, below: Sequence[Row]) -> bool | None:
    """None where it could as well be data."""
    if not row.has_values:
        return True
    cells = row.over(column_kinds(below))
    unlike = [cell for cell, own, kind in cells if own not in (kind, "empty", "missing")]
    alike = [cell for cell, own, kind in cells if own == kind]
    numbers = plain_numbers(row.filled)
    if len(unlike) >= max(len(alike), 1):
        return True
    # Years, wavelengths or the places 0, 1, 2 as names: they rise along the row, as the data does not.
    if numbers and rising(numbers) and len(numbers) == len(alike):
        places = [place for place, cell in enumerate(row.cells) if plain_numbers([cell.strip()])]
        under = [plain_numbers([r.cells[p].strip() for p in places if p < len(r.cells)]) for r in below[:20]]
        years = all(1800 <= number <= 2100 and number.is_integer() for number in numbers)
        if unlike:
            return True if years or len(numbers) > 1 else None
        if years and not any(1700 <= number <= 2200 for part in under for number in part):
            return True if len(numbers) > 1 and numbers[-1] - numbers[0] <= 10 * len(numbers) else None
        counted = numbers == list(range(len(numbers))) and len(numbers) > 1
        if counted and all(cell.isdigit() for cell in alike) and any(n % 1 for part in under for n in part[:2]):
            return True
        if len(numbers) >= 8 and under and not any(map(rising, under)):
            return True
    return None if unlike else False


def is_ragged(rows: Sequence[Row]) -> bool:
    return sum(len(row.cells) != len(rows[0].cells) for row in rows) >= len(rows) / 3


def find_start(rows: list[Row]) -> int:
    """The place of the header, or of the first data row where there is none. Blank rows are not among `rows`."""
    width, fullest = usual_width(rows), max(len(row.filled) for row in rows)

    def is_title(place: int) -> bool:
        row, following = rows[place], rows[place + 1]
        if 2 * len(row.filled) <= fullest:
            return True
        if row.filled[0].endswith(":") and len(row.filled) == 2 and not rows[-1].filled[0].endswith(":"):
            return not row.filled[1].endswith(":")
        if len(row.filled) < fullest and following.line > row.end + 1:
            return not following.has_values and len(following.filled) == fullest
        if len(row.cells) != width and row.filled[0].startswith("#"):
            return True
        names_follow = not following.has_values and len(set(following.filled)) == fullest
        groups = len(row.cells) < width or (len(set(row.filled)) < fullest and not row.has_values)
        return (
            names_follow and names_values(place + 1, 1 if groups else 2) and not is_units(following, rows[place + 2 :])
        )

    def names_values(place: int, fewest: int = 1) -> bool:
        """Whether a row has a word over each column of values."""
        cells = rows[place].over(column_kinds(rows[place + 1 :]))
        return len(cells) >= fewest and all(own == "word" for _, own, _ in cells)

    start = next((place for place in range(len(rows) - 1) if not is_title(place)), len(rows) - 1)
    if rows[start].has_values and is_header(rows[start], rows[start + 1 :]) is False:
        # That is data, and so are the sparse rows that join on to it, up to one that can be the header.
        while start and rows[start - 1].end + 1 == rows[start].line and not rows[start - 1].filled[0].startswith("#"):
            start -= 1
            if not rows[start].has_values:
                break
    elif start and not names_values(start) and not rows[start].has_values:
        if len(rows[0].cells) == 1 and rows[start].line == rows[0].line + start and is_ragged(rows[start:]):
            return 0  # One column of words, some of which hold the delimiter.
        above = rows[start - 1]
        lone_title = len(above.filled) == 1 and (above.kinds[0] != "empty" or fullest > 2)
        start -= above.end + 1 == rows[start].line and len(above.cells) == width and not lone_title
    return start


def find_named(rows: list[Row], wanted: Sequence[str]) -> int | None:
    """The place of the first row that has most of these names."""
    best, most = None, len(set(wanted)) // 2
    for place, row in enumerate(rows):
        if (count := len(match_columns(wanted, row.filled))) > most:
            best, most = place, count
        if most == len(set(wanted)) or (best is not None and place > best + 1):
            break
    return best


def is_units(row: Row, below: Sequence[Row]) -> bool:
    if row.has_values:
        return False
    if not (cells := [cell for cell, _, kind in row.over(column_kinds(below)) if cell and kind == "number"]):
        return len(row.filled) > 1 and all(re.fullmatch(":?---+:?", cell) for cell in row.filled)
    named = [cell for cell in cells if UNIT_CELL.fullmatch(cell) and cell not in MISSING]
    return 2 * len(named) >= len(cells) or all(UNIT_CELL.fullmatch(cell) for cell in row.filled)


def find_layout(head: list[Row], reading: Reading) -> Layout:
    rows, options, wanted = [row for row in head if row.filled], reading.options, reading.wanted
    if not rows:
        raise InvalidTable("The file is empty, or starts with too many blank lines for `skip_rows` to be left unset.")
    reading.check_width(max(len(row.cells) - (not row.cells[-1]) for row in rows))
    named = find_named(rows[:1] if options.skip_rows is not None else rows, wanted) if wanted else None
    start = 0 if options.skip_rows is not None else find_start(rows) if named is None else named
    top, data = rows[start], rows[start + 1 :]
    header = options.header
    if header is None:
        numbered = wanted and all(re.fullmatch(r"column_\d+", name) for name in reading.required or wanted)
        header = named is not None or (not numbered and is_header(top, data))
    if header is None:
        detail = f"{reading.place(top.line).capitalize()} could be the column names or data: {top.quoted(reading)}."
        raise InvalidTable(f"{detail} Give `header=true` or `header=false`.", loc=("query", "header"))
    reading.form.header = header
    for row in rows[:start]:
        row.leave_out("above the table", reading)
    if not header:
        width = max(usual_width(rows[start:]), len(top.cells))
        names = reading.name_columns([""] * width)
        if wanted is None:
            reading.note("The first row is data, so the columns were numbered. `header=true` takes it for their names.")
        return Layout(names, [], column_kinds(rows[start:]), top.line, top.line - 1, width)
    names, end = reading.name_columns(top.cells), top.end
    if data and is_units(data[0], data[1:]):
        data[0].leave_out("a row of units", reading)
        end, data = data[0].end, data[1:]
    stride = max(usual_width(data), len(names)) if data else len(names)
    return Layout(names, top.cells, column_kinds(data), top.line, end, min(stride, len(names) + 100))
