"""JSON and JSON Lines, one object at a time so that the file is never held whole."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, TextIO

import pyarrow as pa

from fitserve.errors import InvalidTable
from fitserve.tables.cells import match_columns
from fitserve.tables.source import BATCH_BYTES, Batch, Reading, absent_column, cell_text, check_filled

PREAMBLE = r"(?:\s|(?:```|//)[^\r\n]*+)*+"
"""Spaces, comment lines and a Markdown fence."""
GAP = re.compile(PREAMBLE)
SHAPES = 'Send a list of objects, {"rows": [...]}, or one object a line.'
Record = dict[str, Any]


class Scanner:
    """Steps through the outer brackets. The standard decoder reads each value."""

    def __init__(self, file: TextIO, reading: Reading) -> None:
        self.file, self.settings = file, reading.settings
        self.decode = json.JSONDecoder(strict=False).raw_decode
        self.rewind()

    def rewind(self) -> None:
        self.file.seek(0)
        self.text, self.at, self.passed, self.lines = "", 0, 0, 0

    def refill(self) -> bool:
        if len(self.text) - self.at > self.settings.max_json_bytes:
            return False
        if more := self.file.read(max(BATCH_BYTES // 4, len(self.text) - self.at)):
            self.passed += self.at
            self.lines += self.text.count("\n", 0, self.at)
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def fault(self, cause: str, at: int) -> InvalidTable:
        line = self.lines + self.text.count("\n", 0, at) + 1
        return InvalidTable(
            f"The JSON is not valid at line {line}, near {self.text[at : at + 30]!r}: {cause}. {SHAPES}"
        )

    def peek(self) -> str:
        """The next character that counts, or nothing at the end."""
        if (mark := self.text[self.at : self.at + 1]) and mark in "{,":
            return mark
        while (end := GAP.match(self.text, self.at).end()) == len(self.text) and self.refill():  # type: ignore[union-attr]
            pass
        self.at = end
        return self.text[end : end + 1]

    def skip(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def value(self) -> Any:
        self.peek()
        too_deep = f"The JSON is nested more than {self.settings.max_json_depth} deep."
        while True:
            try:
                value, end = self.decode(self.text, self.at)
                if end < len(self.text) or not self.refill():
                    break
            except json.JSONDecodeError as error:
                if not self.refill():
                    raise self.fault(error.msg.removesuffix(" at").lower(), error.pos) from error
            except ValueError as error:
                raise self.fault("a number has too many digits", self.at) from error
            except RecursionError as error:
                raise InvalidTable(too_deep) from error
        most = self.settings.max_json_depth - 2
        if self.text.count("{", self.at, end) + self.text.count("[", self.at, end) > most and depth(value) > most:
            raise InvalidTable(too_deep)
        self.at = end
        return value

    def items(self, closing: str) -> Iterator[None]:
        """Stops before each item of a list or object whose opening bracket has been passed."""
        while not self.skip(closing):
            yield
            if not self.skip(",") and self.peek() != closing:
                raise self.fault(f"expecting ',' or {closing!r}", self.at)

    def rows(self) -> Iterator[Any]:
        listed = self.skip("[")
        if listed:
            yield from (self.value() for _ in self.items("]"))
        elif self.skip("{"):
            for _ in self.items("}"):
                key = self.value()
                if not self.skip(":"):
                    raise self.fault("expecting ':'", self.at)
                if key == "rows" and not listed and self.skip("["):
                    listed = True
                    yield from (self.value() for _ in self.items("]"))
                else:
                    self.value()
        if not listed:
            self.rewind()
            while self.peek():
                yield self.value()
                self.skip(",")
        elif self.peek():
            raise self.fault("there is more after the rows", self.at)


def depth(value: Any) -> int:
    levels, level = 0, [value]
    while nested := [part for part in level if isinstance(part, dict | list)]:
        levels += 1
        level = [inner for part in nested for inner in (part.values() if isinstance(part, dict) else part)]
    return levels


def as_array(name: str, values: list[Any], first: int) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        row = first + next(place for place, value in enumerate(values) if isinstance(value, list | dict))
        detail = f"Column {name!r:.200} has a list or object in row {row}, where a single value belongs. {SHAPES}"
        raise InvalidTable(detail, column=name)
    try:
        if len(kinds) == 1 or kinds == {int, float}:
            with suppress(OverflowError, pa.ArrowInvalid):
                return pa.array(values)
        return pa.array(map(cell_text, values), pa.string())
    except UnicodeError as error:
        raise InvalidTable(f"Column {name!r:.200} has a \\u escape that is half a character.", column=name) from error


def wanted_columns(records: list[Record], first: int, reading: Reading) -> dict[str, list[Any]]:
    """Each row's keys are matched on their own, so that a row means the same in any company."""
    wanted = list(reading.wanted or ())
    with suppress(KeyError):
        return {name: [record[name] for record in records] for name in wanted}
    matches: dict[tuple[str, ...], dict[str, str]] = {}
    columns: dict[str, list[Any]] = {name: [] for name in wanted}
    for row, record in enumerate(records, first):
        if (keys := tuple(record)) not in matches:
            matches[keys] = match_columns(wanted, keys)
            for name in reading.required:
                if name not in matches[keys]:
                    raise absent_column(name, [key for key in keys if key not in columns] or keys, f"Row {row}")
        found = matches[keys]
        for name, values in columns.items():
            values.append(record[found[name]] if name in found else None)
    return columns


def read_records(file: TextIO, reading: Reading) -> Iterator[Batch]:
    scanner, keys, done = Scanner(file, reading), dict[str, None](), 0

    def batch(records: list[Record]) -> Batch:
        if reading.wanted is None:
            keys.update(dict.fromkeys(chain.from_iterable(records)))
            reading.unnamed.clear()
            names = reading.name_columns([key.encode(errors="replace").decode() for key in keys])
            check_filled((done + len(records)) * len(names), scanner.passed + scanner.at)
            columns = {name: [record.get(key) for record in records] for name, key in zip(names, keys, strict=True)}
        else:
            check_filled(len(records) * len(reading.wanted), scanner.passed + scanner.at)
            columns = wanted_columns(records, done + 1, reading)
        arrays = {name: as_array(name, values, done + 1) for name, values in columns.items()}
        return Batch(arrays, range(done + 1, done + 1 + len(records)))

    records: list[Record] = []
    start = 0
    for record in scanner.rows():
        if type(record) is not dict:
            raise InvalidTable(f"Row {done + len(records) + 1} is {record!r:.60}, not an object. {SHAPES}")
        records.append(record)
        if scanner.passed + scanner.at - start > BATCH_BYTES:
            yield batch(records)
            done, records, start = done + len(records), [], scanner.passed + scanner.at
    if records or not done:
        yield batch(records)
