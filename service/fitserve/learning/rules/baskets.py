"""Tables as baskets: 0/1 columns, one an item, or one row an item with `group` as the basket."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csc_matrix, csr_matrix

from fitserve.errors import InvalidSpec, InvalidTable, listing
from fitserve.learning.resolving import resolve_features
from fitserve.schemas.datasets import Column
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable


def is_flag(column: Column) -> bool:
    ends = {column.min, column.max}
    return column.type == "boolean" or (
        column.type in ("integer", "number") and column.distinct <= 2 and ends <= {0, 1}
    )


def item_columns(spec: TrainSpec, table: StoredTable) -> list[str]:
    columns = [table.column(name) for name in resolve_features(spec, table)]
    if spec.group is None:
        if others := [column.name for column in columns if not is_flag(column)]:
            raise InvalidSpec(
                f"These columns hold more than 0 and 1: {listing(others)}. Name them in `exclude`; or, if each row "
                "is one item, name the basket's column as `group`.",
                loc=("features",),
            )
        return [column.name for column in columns]
    if missing := table.column(spec.group).missing:
        raise InvalidSpec(f"The basket {spec.group!r} is empty in {missing:,} rows. Fill or drop them.", loc=("group",))
    if len(columns) > 1 and not spec.features:
        columns = [column for column in columns if column.type in ("category", "text")] or columns
    if len(columns) > 1 or columns[0].type not in ("category", "text", "integer") or not columns[0].distinct:
        names = listing([column.name for column in columns])
        detail = f"With `group`, `features` is the one column of items, words or whole numbers; not {names}."
        raise InvalidSpec(detail, loc=("features",))
    return [columns[0].name]


def items_in(frame: pl.DataFrame, spec: TrainSpec) -> list[Any]:
    names = spec.features or []
    return frame[names[0]].drop_nulls().unique().sort().to_list() if spec.group else names


def baskets_in(frame: pl.DataFrame, spec: TrainSpec, items: list[Any]) -> tuple[csr_matrix, np.ndarray]:
    """A 0/1 matrix of baskets by items, and each row's basket. A row that names no basket is one of its own."""
    if spec.group is None:
        held = []
        for name in items:
            values = frame[name].fill_null(strategy="zero").to_numpy()
            held.append(np.flatnonzero(values))
            if len(wrong := held[-1][values[held[-1]] != 1]):
                detail = f"Column {name!r} must be 0 or 1, but row {wrong[0] + 1} has {values[wrong[0]]:g}."
                raise InvalidTable(detail, column=name)
        rows, ends = np.concatenate(held), np.cumsum([0, *map(len, held)])
        matrix = csc_matrix((np.ones(len(rows), np.int32), rows, ends), (frame.height, len(items)))
        return matrix.tocsr(), np.arange(frame.height)
    owners = frame[spec.group].rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
    alone = np.flatnonzero(owners < 0)
    owners[alone] = owners.max(initial=-1) + 1 + np.arange(len(alone))
    column = frame[(spec.features or [])[0]]
    known = pl.Series(items).cast(column.dtype)
    places = column.replace_strict(known, pl.Series(np.arange(len(items))), default=-1).fill_null(-1).to_numpy()
    cells = owners[places >= 0], places[places >= 0]
    matrix = csr_matrix((np.ones(len(cells[0]), np.int32), cells), (owners.max(initial=-1) + 1, len(items)))
    return matrix.sign(), owners
