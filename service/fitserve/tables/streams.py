"""Reading a stored table a part at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from fitserve.tables.stored import StoredTable

CELLS_AT_A_TIME = 500_000


def batches(table: StoredTable, names: list[str], rows: int) -> Iterator[pl.DataFrame]:
    with pq.ParquetFile(table.path, buffer_size=2**16, pre_buffer=False) as file:
        for batch in file.iter_batches(rows, columns=names, use_threads=False):
            yield pl.DataFrame(batch.select(names))


def rows_at(table: StoredTable, names: list[str], wanted: np.ndarray) -> pl.DataFrame:
    """`wanted` is sorted."""
    parts, start = [], 0
    for batch in batches(table, names, CELLS_AT_A_TIME // len(names) + 1):
        first, last = np.searchsorted(wanted, [start, start + batch.height])
        parts.append(batch[wanted[first:last] - start])
        start += batch.height
    return pl.concat(parts, rechunk=True)
