"""Parsed JSON rows as a program's inputs, with no table in between. Each value means what `tables.cells` says."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, chain, cycle, pairwise
from operator import itemgetter
from typing import Any, Literal

import msgspec
import numpy as np
import orjson

from fitserve.learning.data import MISSING, named
from fitserve.schemas.datasets import Feature
from fitserve.serving.compiled.inputs import NO_DATE, Inputs, Layout
from fitserve.tables.cells import NotPlain, value_reader

Row = dict[str, Any]
Line = tuple[Any, ...]
Cells = Sequence[Any]
"""The values of some columns, row after row."""
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
NOTHING = np.empty((1, 0))
MOST_TYPED_LEVELS = 1000
MOST_TYPED_COLUMNS = 500
"""msgspec searches its fields for each key that comes out of order."""
UNNAMEABLE = re.compile(r'["\\\x00-\x1f]')
"""What msgspec refuses in a field's name."""


def matrix(cells: Cells, dtype: type, rows: int) -> np.ndarray:
    return np.fromiter(cells, dtype, len(cells)).reshape(rows, -1)


def typed_decoder(types: dict[str, Any]) -> Callable[[bytes], Any]:
    fields = [(f"c{place}", kind, msgspec.field(name=name)) for place, (name, kind) in enumerate(types.items())]
    row: Any = msgspec.defstruct("Row", fields, gc=False)
    return msgspec.json.Decoder(msgspec.defstruct("Body", [("rows", list[row])], forbid_unknown_fields=True)).decode


def typed_decoders(layout: Layout, flags: Collection[str]) -> list[Callable[[bytes], Any]]:
    """Each parses a body straight into its rows' values. The first takes known levels only, and so makes no strings."""
    types: dict[str, Any] = {name: (bool if name in flags else float) | None for name in layout.numbers}
    types |= dict.fromkeys(layout.categories + layout.dates + layout.texts, Any)
    if len(types) > MOST_TYPED_COLUMNS or any(UNNAMEABLE.search(name) for name in types):
        return []
    levels = {name: Literal[(None, *codes)] for name, codes in layout.codes.items() if len(codes) <= MOST_TYPED_LEVELS}
    return [typed_decoder(types | levels), typed_decoder(types)] if levels else [typed_decoder(types)]


def rows_of(body: bytes) -> list[Row]:
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError:
        raise NotPlain from None
    if type(document) is not dict or len(document) != 1 or type(rows := document.get("rows")) is not list:
        raise NotPlain
    return rows


class RowReader:
    def __init__(self, features: Sequence[Feature], layout: Layout) -> None:
        self.layout, self.readers = layout, {feature.name: value_reader(feature) for feature in features}
        self.decoders = typed_decoders(layout, set(named(features, "boolean")))
        self.codes: list[dict[Any, int]] = [{None: codes[MISSING], **codes} for codes in layout.codes.values()]
        ends = list(accumulate(map(len, (layout.numbers, layout.categories, layout.dates, layout.texts)), initial=0))
        self.parts = [itemgetter(slice(start, end)) for start, end in pairwise(ends)]

    def lines(self, given: bytes | list[Row]) -> list[Line]:
        """Each row's values in the layout's order, with the numbers read. `given` is a request's body, or its rows."""
        if isinstance(given, bytes):
            for decode in self.decoders:
                try:
                    return list(map(msgspec.structs.astuple, decode(given).rows))
                except (ValueError, RecursionError):
                    continue  # Such as for an unseen level, or a number that is sent as text.
        layout, rows = self.layout, rows_of(given) if isinstance(given, bytes) else given
        numbers = [(name, self.readers[name]) for name in layout.numbers]
        others = layout.categories + layout.dates + layout.texts
        try:
            return [(*[read(row[name]) for name, read in numbers], *[row[name] for name in others]) for row in rows]
        except (KeyError, TypeError):
            raise NotPlain from None

    def read(self, lines: list[Line]) -> tuple[Inputs, dict[str, set[str]]]:
        """The inputs of one or more rows, and each column's unseen levels. Anything unusual raises `NotPlain`."""
        rows, unseen = len(lines), dict[str, set[str]]()
        if rows == 1:
            nothing, cells = NOTHING, [part(lines[0]) for part in self.parts]
        else:
            nothing, cells = np.empty((rows, 0)), [list(chain.from_iterable(map(part, lines))) for part in self.parts]
        numbers, categories, dates, texts = cells
        inputs = Inputs(
            matrix(numbers, float, rows) if numbers else nothing,
            matrix(self.encode(categories, rows, unseen), np.intp, rows) if categories else nothing,
            matrix(self.moments(dates), np.int64, rows) if dates else nothing,
            matrix([text or "" for text in self.each(self.layout.texts, texts)], object, rows) if texts else nothing,
        )
        return inputs, unseen

    def each(self, names: list[str], cells: Cells) -> list[Any]:
        return [self.readers[name](cell) for name, cell in zip(cycle(names), cells)]

    def moments(self, cells: Cells) -> list[int]:
        moments = self.each(self.layout.dates, cells)
        return [NO_DATE if moment is None else (moment - EPOCH) // MICROSECOND for moment in moments]

    def encode(self, cells: Cells, rows: int, unseen: dict[str, set[str]]) -> list[int]:
        try:
            codes: list[Any] = list(map(dict.get, self.codes * rows, cells))
        except TypeError:
            raise NotPlain from None
        # No level has the code 0, so `all` is a quick look for None.
        for place in () if all(codes) else [place for place, code in enumerate(codes) if code is None]:
            column = place % len(self.codes)
            name = self.layout.categories[column]
            level = self.readers[name](cells[place])
            codes[place] = self.codes[column].get(level, self.layout.unseen[name])
            if codes[place] == self.layout.unseen[name]:
                unseen.setdefault(name, set()).add(level)
        return codes
