"""Parsed JSON rows as a program's inputs, with no table in between. Each value means what `tables.cells` says."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, cycle
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np

from fitserve.learning.data import MISSING
from fitserve.schemas.datasets import Feature
from fitserve.serving.compiled.inputs import NO_DATE, Inputs, Layout
from fitserve.tables.cells import NotPlain, value_reader

Row = dict[str, Any]
NUMBERS, FLAGS = frozenset({int, float, NoneType}), frozenset({bool, NoneType})
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
NOTHING = np.empty((1, 0))


def cells_of(names: Sequence[str]) -> Callable[[list[Row]], Sequence[Any]]:
    """A function that gives these columns' values, row after row."""
    if len(names) < 2:
        return lambda rows: [row[name] for row in rows for name in names]
    values = itemgetter(*names)
    return lambda rows: values(rows[0]) if len(rows) == 1 else list(chain.from_iterable(map(values, rows)))


class RowReader:
    def __init__(self, features: Sequence[Feature], layout: Layout) -> None:
        self.layout, self.readers = layout, {feature.name: value_reader(feature) for feature in features}
        self.number_cells, self.category_cells = cells_of(layout.numbers), cells_of(layout.categories)
        flags = {feature.name for feature in features if feature.type == "boolean"}
        self.flags = [place for place, name in enumerate(layout.numbers) if name in flags]
        self.codes: list[dict[str | None, int]] = [{None: codes[MISSING], **codes} for codes in layout.codes.values()]

    def read(self, rows: list[Row]) -> tuple[Inputs, dict[str, set[str]]]:
        """The inputs of one or more rows, and each column's unseen levels. Anything unusual raises `NotPlain`."""
        layout, unseen = self.layout, dict[str, set[str]]()
        nothing = NOTHING if len(rows) == 1 else np.empty((len(rows), 0))
        try:
            inputs = Inputs(
                self.numbers(rows) if layout.numbers else nothing,
                self.categories(rows, unseen) if layout.categories else nothing,
                self.dates(rows) if layout.dates else nothing,
                self.texts(rows) if layout.texts else nothing,
            )
        except (KeyError, TypeError):
            raise NotPlain from None
        return inputs, unseen

    def numbers(self, rows: list[Row]) -> np.ndarray:
        names, cells = self.layout.numbers, self.number_cells(rows)
        others = list(cells) if self.flags else cells
        for place in self.flags:
            if not FLAGS.issuperset(map(type, cells[place :: len(names)])):
                raise NotPlain
            others[place :: len(names)] = [None] * len(rows)  # type: ignore[index]
        if not NUMBERS.issuperset(map(type, others)):
            cells = [self.readers[name](value) for name, value in zip(cycle(names), cells)]
        return np.array(cells, float).reshape(len(rows), -1)

    def categories(self, rows: list[Row], unseen: dict[str, set[str]]) -> np.ndarray:
        names, cells = self.layout.categories, self.category_cells(rows)
        codes: list[Any] = list(map(dict.get, self.codes * len(rows), cells))
        if not all(codes):
            for place in [place for place, code in enumerate(codes) if code is None]:
                name = names[place % len(names)]
                level = self.readers[name](cells[place])
                codes[place] = self.codes[place % len(names)].get(level, self.layout.unseen[name])
                if codes[place] == self.layout.unseen[name]:
                    unseen.setdefault(name, set()).add(level)
        return np.array(codes, np.intp).reshape(len(rows), -1)

    def dates(self, rows: list[Row]) -> np.ndarray:
        moments = [self.readers[name](row[name]) for row in rows for name in self.layout.dates]
        counts = [NO_DATE if moment is None else (moment - EPOCH) // MICROSECOND for moment in moments]
        return np.array(counts, np.int64).reshape(len(rows), -1)

    def texts(self, rows: list[Row]) -> np.ndarray:
        return np.array([[self.readers[name](row[name]) or "" for name in self.layout.texts] for row in rows], object)
