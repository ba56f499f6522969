"""Other servers' protocols, as ways to spell the rows and options of `/predict` and its answer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isfinite, isnan
from typing import Any

from fitserve.errors import InvalidInput, listing
from fitserve.serving.compiled.rows import Row


def cell(value: Any) -> Any:
    """Python's clients write NaN for a missing value. Other numbers that JSON lacks go to the reader as text."""
    if type(value) is float and not isfinite(value):
        return None if isnan(value) else str(value)
    if type(value) in (list, dict):
        raise InvalidInput("A list or an object stands where one value of a column belongs.")
    return str(value) if type(value) is int and abs(value) >= 2**63 else value


def from_lines(names: Sequence[str], lines: Sequence[Sequence[Any]]) -> list[Row]:
    if len(set(names)) < len(names):
        raise InvalidInput(f"The column {Counter(names).most_common(1)[0][0]!r:.80} is sent twice.")
    for number, line in enumerate(lines, 1):
        if len(line) != len(names):
            raise InvalidInput(f"Row {number} has {len(line)} values for the {len(names)} columns {listing(names)}.")
    return [dict(zip(names, map(cell, line), strict=True)) for line in lines]


def from_columns(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> list[Row]:
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise InvalidInput(f"{name!r:.80} has {len(column)} values, but {names[0]!r:.80} has {len(columns[0])}.")
    return from_lines(names, list(zip(*columns, strict=True)))


def from_records(records: Sequence[Mapping[str, Any]]) -> list[Row]:
    return [{name: cell(value) for name, value in record.items()} for record in records]
