"""Parquet."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fitserve.errors import InvalidTable
from fitserve.tables.cells import match_columns
from fitserve.tables.source import BATCH_CELLS, Batch, Body, Reading

UNNAMED_INDEX = "__index_level_"


def read_parquet(body: Body, reading: Reading) -> Iterator[Batch]:
    try:
        with pa.BufferReader(body) if isinstance(body, bytes) else pa.OSFile(str(body)) as file:
            yield from read_groups(file, reading)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InvalidTable(f"The Parquet file is damaged or cut short: {str(error).splitlines()[0]:.200}") from error


def expanded_size(cells: Any) -> int:
    """The bytes that a dictionary of strings will take once every row has its own."""
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def read_groups(file: Any, reading: Reading) -> Iterator[Batch]:
    described = pq.ParquetFile(file)
    metadata, schema = described.metadata, described.schema_arrow
    names = dict(zip(reading.name_columns(schema.names), schema.names, strict=True))
    if len(set(schema.names)) < len(names):
        raise InvalidTable("The Parquet file has two columns of one name. Rename one.")
    reading.check_unpacked(sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)))
    reading.check_unpacked(metadata.num_rows * len(names) * 8)
    if reading.wanted is None:
        for name in [name for name in names if name.startswith(UNNAMED_INDEX)]:
            reading.note(f"Left out the pandas index {names.pop(name)!r}.")
    elif len(found := match_columns(reading.wanted, names)) == len(set(reading.wanted)):
        names = {name: names[name] for name in found.values()}
    strings = [place for place, column in enumerate(described.schema) if column.physical_type == "BYTE_ARRAY"]
    parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=strings, buffer_size=2**16, pre_buffer=False)
    rows, size = 0, 0
    for part in parquet.iter_batches(max(BATCH_CELLS // max(len(names), 8), 1024), columns=list(names.values())):
        part.validate(full=True)
        columns = {name: part.column(stored) for name, stored in names.items()}
        size += sum(map(expanded_size, columns.values()))
        reading.check_unpacked(size)
        plain = {name: c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for name, c in columns.items()}
        yield Batch(plain, range(rows + 1, rows + 1 + len(part)))
        rows += len(part)
    if not rows:
        yield Batch({name: pa.array([], pa.string()) for name in names}, range(0))
