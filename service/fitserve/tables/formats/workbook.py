"""xlsx workbooks."""

import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fitserve.errors import InvalidTable, listing, suggest
from fitserve.tables.cells import match_columns
from fitserve.tables.grid import Block, tidy_rows
from fitserve.tables.layout import HEAD_ROWS, Row, find_layout
from fitserve.tables.source import BATCH_CELLS, Batch, Body, Reading, cell_text, check_filled, open_body

FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>]*+(?<!/)>""")
SHARED_CELL = re.compile(rb"""\st\s*=\s*["']s["'][^<>]*+>\s*+<(?:\w+:)?v>([0-9]{1,12})""")
SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
ABOUT = re.compile(r"notes?|read ?me|info(rmation)?|about|cover|contents|instructions|metadata|legend", re.IGNORECASE)


def pieces(archive: ZipFile, name: str) -> Iterator[bytes]:
    """A part's XML, cut after rows."""
    with archive.open(name) as part:
        rest = b""
        while more := part.read(max(2**22, len(rest))):
            piece, _, rest = (rest + more).rpartition(b"row>")
            yield piece
        yield rest


def check_size(archive: ZipFile, reading: Reading) -> None:
    """Calamine holds a sheet's whole rectangle, with a copy of a shared string in each cell, so measure those first."""
    size = sum(part.file_size for part in archive.infolist())
    reading.check_unpacked(size)
    names = archive.namelist()
    if "xl/workbook.xml" not in names:
        raise InvalidTable(f"The file is a zip of {listing(names, 3)}, not an xlsx workbook. Send the table itself.")
    shared = [name for name in names if name.lower() == "xl/sharedstrings.xml"]
    lengths = [len(text) for name in shared for text in SHARED_STRING.split(archive.read(name))[1:]]
    copied = 0
    for name in names:
        rows, columns = 0, 0
        for piece in pieces(archive, name):
            if cells := FILLED_CELL.findall(piece):
                letters, numbers = zip(*cells, strict=True)
                rows = max(rows, *map(int, set(numbers)))
                columns = max(columns, *(column_number(text) for text in set(letters)))
            copied += sum(lengths[place] for place in map(int, SHARED_CELL.findall(piece)) if place < len(lengths))
        check_filled(rows * columns, size)
    reading.check_unpacked(copied)


def column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def rows_of(sheet: CalamineSheet) -> Iterator[Row]:
    for number, values in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        yield Row(number, number, [cell_text(value) or "" for value in values])


def choose_sheet(workbook: CalamineWorkbook, reading: Reading) -> CalamineSheet:
    """The sheet that was asked for, or else the first that holds a table rather than notes."""
    described = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in described]
    if (asked := reading.options.sheet) is not None:
        known = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
        if not (found := match_columns([asked], known)):
            raise InvalidTable(f"There is no sheet {asked!r:.80}. {suggest(asked, names)}", loc=("query", "sheet"))
        return workbook.get_sheet_by_name(known[found[asked]], load_merged_cells=False)

    def merit(name: str) -> tuple[int, bool, bool, bool]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        head = [row.cells for row in islice(rows_of(sheet), HEAD_ROWS)] if reading.wanted else []
        named = max((len(match_columns(reading.wanted or (), cells)) for cells in head), default=0)
        return named, sheet.height > 1, not ABOUT.fullmatch(name.strip()), sheet.width > 1

    shown = [sheet.name for sheet in described if sheet.visible == SheetVisibleEnum.Visible]
    if not shown:
        raise InvalidTable(f"The workbook shows no sheet. Name one as `sheet`: {listing(names)}.")
    chosen = max(shown, key=merit) if len(shown) > 1 else shown[0]
    if others := [name for name in names if name != chosen]:
        reading.note(f"Read the sheet {chosen!r}, and left out {listing(others)}. `sheet` chooses another.")
    return workbook.get_sheet_by_name(chosen, load_merged_cells=False)


def read_workbook(body: Body, reading: Reading) -> Iterator[Batch]:
    try:
        with open_body(body) as file:
            check_size(ZipFile(file), reading)
            file.seek(0)
            sheet = choose_sheet(CalamineWorkbook.from_filelike(file), reading)
    except (BadZipFile, CalamineError, EOFError, RuntimeError, ValueError, OSError, zlib.error) as error:
        raise InvalidTable(f"The xlsx workbook is damaged or cut short: {error!s:.200}.") from error
    reading.form.sheet = sheet.name
    reading.check_width(sheet.width)
    rows = islice(rows_of(sheet), reading.options.skip_rows, None)
    head = list(islice(rows, HEAD_ROWS))
    while head and not any(row.filled for row in head):
        head = list(islice(rows, HEAD_ROWS))
    layout = find_layout(head, reading)
    data = chain((row for row in head if row.line > layout.end), rows)
    parts = iter(lambda: list(islice(data, BATCH_CELLS // 4 // len(layout.names) + 100)), [])
    yield from tidy_rows((Block.of(part, len(layout.names)) for part in parts), layout, reading)
