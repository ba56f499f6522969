"""The pandas calls that turn a table's numbers and dates into a matrix."""

from collections.abc import Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from fitserve.learning.columns.categories import AS_LEVELS
from fitserve.learning.columns.numbers import AS_FLOATS
from fitserve.learning.data import DATE_PARTS, READ_DATE
from fitserve.serving.compiled.families.basic import select
from fitserve.serving.compiled.graph import Frame, Graph, Unsupported, Value
from fitserve.serving.compiled.inputs import NO_DATE

HOUR, DAY = 3_600_000_000, 86_400_000_000
PARTS = "days", "month", "day", "weekday", "day_of_year", "hour"
CYCLE = np.arange("1970-01-01", "2370-01-01", dtype="datetime64[D]")
"""The calendar repeats after 400 years, weekdays included."""
CALENDAR = np.column_stack(
    [
        CYCLE.astype("datetime64[M]").astype(int) % 12 + 1,
        (CYCLE - CYCLE.astype("datetime64[M]")).astype(int) + 1,
        (CYCLE.astype(int) + 3) % 7,
        (CYCLE - CYCLE.astype("datetime64[Y]")).astype(int) + 1,
    ]
).astype(np.int16)


def date_parts(dates: np.ndarray) -> np.ndarray:
    """The PARTS of each date in turn."""
    days, time = np.divmod(dates, DAY)
    parts = np.empty((*dates.shape, len(PARTS)))
    parts[..., 0] = dates / DAY
    parts[..., 1:5] = CALENDAR.take(days % len(CALENDAR), 0)
    parts[..., 5] = time // HOUR
    parts[dates == NO_DATE] = np.nan
    return parts.reshape(len(dates), -1)


def places(x: Frame | Value, names: Sequence[str]) -> list[int]:
    """Where a frame's columns are among the input's columns of one type."""
    known = {name: place for place, name in enumerate(names)}
    if not isinstance(x, Frame) or not all(name in known for name in x.names):
        raise Unsupported("columns are read as another type than their own")
    return [known[name] for name in x.names]


def unchanged(graph: Graph, func: Any, x: Any) -> Any:
    """The program's inputs are in this form already."""
    return x


def as_floats(graph: Graph, func: Any, x: Frame | Value) -> Value:
    return x if isinstance(x, Value) else select(graph, graph.numbers, places(x, graph.layout.numbers))


def date_part(part: str, graph: Graph, func: Any, x: Frame) -> Value:
    """A part's first call gives all of it."""
    columns = [place * len(PARTS) + PARTS.index(part) for place in places(x, graph.layout.dates)]
    return select(graph, graph.add(date_parts, graph.dates), columns)


OPS = [date_parts]
FUNCTIONS: dict[str, Any] = {
    **{repr(call): unchanged for call in (*AS_LEVELS, READ_DATE, methodcaller("to_frame"))},
    **{repr(call): unchanged for part in PARTS for call in DATE_PARTS[part][1:]},
    **{repr(DATE_PARTS[part][0]): partial(date_part, part) for part in PARTS},
    repr(AS_FLOATS): as_floats,
}
