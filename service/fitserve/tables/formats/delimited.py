"""CSV and its kin. Arrow parses the regular stretches of a file, and the `csv` module the others."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from io import StringIO
from itertools import chain, islice
from operator import add
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fitserve.errors import InvalidTable
from fitserve.tables.grid import Block, tidy_rows
from fitserve.tables.layout import HEAD_ROWS, Layout, Row, find_layout, kind_of
from fitserve.tables.source import BATCH_BYTES, Batch, Reading, check_filled

DELIMITERS = "\t;|,"
"""Where two fit equally well, the earlier is less likely to stand inside a cell."""
LONGEST_LINE = 2**25
csv.field_size_limit(LONGEST_LINE)


def lines_of(file: TextIO) -> Iterator[str]:
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise InvalidTable(f"A line has more than {LONGEST_LINE:,} characters. Is this a table?")
        yield line


def parse_rows(lines: Iterable[str], delimiter: str, before: int, more: Iterable[str] = ()) -> Iterator[Row]:
    """The rows that start in `lines`; the last may run on into `more`. Quotes that do not pair up are kept as text."""
    waiting, taken, further = deque(lines), list[str](), iter(more)
    gap = re.escape(delimiter)
    padded_quote = re.compile(rf'(?<=[^"{gap}])" +(?={gap}|\r?$)')

    def supply() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(further, ""):
            taken.append(line)
            yield padded_quote.sub('"', line) if '" ' in line and delimiter != " " else line

    def start() -> Iterator[list[str]]:
        return csv.reader(supply(), delimiter=delimiter, skipinitialspace=True, strict=True)

    reader = start()
    while waiting:
        try:
            cells = next(reader)
        except csv.Error:
            waiting.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells, reader = taken[0].rstrip("\r\n").split(delimiter), start()
            cells = [cell[1:-1] if re.fullmatch(r'"[^"]*"', cell) else cell for cell in cells]
        yield Row(before + 1, before + len(taken), cells)
        before += len(taken)
        taken.clear()


def find_delimiter(lines: list[str]) -> str:
    """The one that gives the most rows of one width. A single column gets one that splits nothing."""

    def fit(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        widths = [len(row.cells) for row in parse_rows(lines, delimiter, 0) if row.filled]
        wide = [width for width in widths if width > 1]
        if not wide or (widths[0] == 1 and 2 * len(wide) <= len(widths) - widths.index(wide[0]) + 1):
            return 0
        return Counter(wide).most_common(1)[0][1]

    first, *rest = [line.strip() for line in lines if line.strip()] or [""]
    if rest and not set(first) & set(DELIMITERS) and all(kind_of(line) in ("number", "missing") for line in rest):
        return ";" if any("," in line for line in rest) else ","
    fits = {delimiter: fit(delimiter) for delimiter in DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] else ","


def quotes_every_word(lines: list[str], delimiter: str) -> bool:
    """Whether the file is as R writes it, where a bare NA is missing."""
    parts = "".join(lines).split('"')
    bare = set(re.split(f"[\r\n{re.escape(delimiter)}]", "".join(parts[::2])))
    return len(parts) > 1 and all(kind_of(cell) != "word" for cell in bare)


def without_bare_na(text: str, delimiter: str) -> str:
    parts, edge = text.split('"'), f"[^\r\n{re.escape(delimiter)}]"
    parts[::2] = re.sub(f"NA(?<!{edge}NA)(?!{edge})", "\ufdd1", '"'.join(parts[::2])).split('"')
    return '"'.join(parts).replace("\ufdd1", '""')


def parse_regular(text: str, delimiter: str, width: int, stride: int, before: int) -> Block | None:
    """Rows of `stride` cells, of which `width` are used, and whose quotes are as RFC 4180 has them."""
    if delimiter == " ":
        return None
    content = text.encode()
    if '"' in text:
        gap = f"\\x{ord(delimiter):02x}\\r\\n"
        cell = f'(?:"(?:[^"]|"")*"|[^"{gap}]*)'
        if not pc.match_substring_regex(pa.scalar(content), f"^{cell}(?:[{gap}]{cell})*$").as_py():
            return None
    names = [str(place) for place in range(stride)]
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, block_size=len(content) // 2 + 2**16),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values='"' in text, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=width > 1,
                check_utf8=False,
            ),
        )
        if all(extra.null_count == len(table) for extra in table.columns[width:]):
            spans = np.ones(len(table), np.int64)
            if '"' in text and content.count(b"\n") > len(table):
                spans += sum(pc.count_substring(cells, "\n").fill_null(0).to_numpy() for cells in table.columns)
            ends = before + np.cumsum(spans)
            return Block(table.select(range(width)), ends - spans + 1, np.full(len(table), width), int(ends[-1]))
    return None


def stretches(file: TextIO, size: int, start: str = "") -> Iterator[str]:
    """Whole lines of about `size` characters, which end outside quotes where that can be had."""
    while text := start + file.read(size) + next(lines_of(file), ""):
        start, parts = "", [text]
        for line in islice(lines_of(file), 1000 if '"' in text and text.count('"') % 2 else 0):
            parts.append(line)
            if line.count('"') % 2:
                break
        yield "".join(parts)


def read_blocks(file: TextIO, start: str, layout: Layout, delimiter: str, bare_na: bool) -> Iterator[Block]:
    """`start` is what has been read already of the data rows."""
    width, before, size, cells = len(layout.names), layout.end, 0, 0
    # A batch has a fixed cost for each column, so a wide table takes longer ones.
    length = max(BATCH_BYTES, width * 2048)

    def parse_in_pieces(text: str, before: int) -> Iterator[Block]:
        """Only the pieces that are irregular go the slow way."""
        whole = StringIO(text, newline="")
        for piece in stretches(whole, length // 16):
            if not (block := parse_regular(piece, delimiter, width, layout.stride, before)):
                more = chain(lines_of(whole), lines_of(file))
                block = Block.of(list(parse_rows(StringIO(piece, newline=""), delimiter, before, more)), width)
            before = block.end
            yield block

    for text in stretches(file, length, start):
        size, cells = size + len(text), cells + width * max(text.count(end) if end in text else 0 for end in "\r\n")
        check_filled(cells, 3 * size)
        text = without_bare_na(text, delimiter) if bare_na and "NA" in text else text
        block = parse_regular(text, delimiter, width, layout.stride, before)
        block = block or reduce(add, parse_in_pieces(text, before))
        before = block.end
        yield block


def read_delimited(file: TextIO, reading: Reading) -> Iterator[Batch]:
    lines, delimiter = lines_of(file), reading.options.delimiter
    before = sum(1 for _ in islice(lines, reading.options.skip_rows or 0))
    first = next(lines, "")
    if declared := re.fullmatch(r'"?sep=([\t ,;:|])"?[,;]*\s*', first, re.IGNORECASE):
        delimiter, before, first = delimiter or declared[1], before + 1, next(lines, "")
    head, size = list[str](), 0
    for line in chain([first] if first else [], lines):
        head.append(line)
        size += len(line)
        if len(head) >= HEAD_ROWS or (len(head) >= 12 and size > 2**18):
            break
    delimiter = reading.form.delimiter = delimiter or find_delimiter(head)

    def further() -> Iterator[str]:
        for line in lines:
            head.append(line)
            yield line

    rows = list(parse_rows(head, delimiter, before, further()))
    layout = find_layout(rows, reading)
    table = head[layout.start - before - 1 : layout.end - before + 30]
    bare_na = quotes_every_word(table, delimiter)
    blocks = read_blocks(file, "".join(head[layout.end - before :]), layout, delimiter, bare_na)
    yield from tidy_rows(blocks, layout, reading)
