"""The one reader: a file becomes a typed table, or rows in a model's column types."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fitserve.errors import InvalidTable
from fitserve.schemas.datasets import ColumnType, Feature, Profile, ReadOptions
from fitserve.settings import Settings
from fitserve.tables.cells import match_columns
from fitserve.tables.column import Cells, compact, joined
from fitserve.tables.formats import read_batches
from fitserve.tables.inference import impose, infer
from fitserve.tables.profile import profile_column
from fitserve.tables.source import BATCH_CELLS, Batch, Body, Reading, absent_column, is_text
from fitserve.tables.spelling import Spelling
from fitserve.tables.values import DTYPES, convert

__all__ = ["Body", "Part", "Table", "conform", "read_parts", "read_rows", "read_table", "whole"]


@dataclass(frozen=True)
class Table:
    packed: Any
    """An Arrow table in which a column of repeating values is a dictionary."""
    profile: Profile

    @cached_property
    def schema(self) -> Any:
        return pa.schema(
            (column.name, getattr(column.type, "value_type", column.type)) for column in self.packed.schema
        )

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.packed.cast(self.schema))

    def write(self, path: Path) -> None:
        """As Parquet, unpacking one row group at a time."""
        rows = min(max(4 * BATCH_CELLS // len(self.schema), 2048), 2**18)
        coded = [column.name for column in self.packed.schema if pa.types.is_dictionary(column.type)]
        # Arrow writes a dictionary of strings as it is. Without Arrow's own schema, readers see plain strings.
        pairs = zip(self.packed.schema, self.schema, strict=True)
        schema = pa.schema(packed if is_text(plain) else plain for packed, plain in pairs)
        with pq.ParquetWriter(path, schema, use_dictionary=coded, store_schema=False) as writer:
            for start in range(0, len(self.packed), rows):
                writer.write_table(self.packed.slice(start, rows).cast(schema))


@dataclass(frozen=True)
class Part:
    """Some rows of a request."""

    frame: pl.DataFrame
    kept: dict[str, Any]
    """Arrow arrays of the columns to be copied, as the file had them."""
    notes: list[str]
    """What has been left out of the file so far."""


def read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Each batch is parsed in another thread while the one before is being used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while batch := coming.result():
            coming = pool.submit(next, batches, None)
            yield batch


def read_table(
    body: Body, options: ReadOptions, settings: Settings, types: Mapping[str, ColumnType] | None = None
) -> Table:
    """Read a file, deciding each column's type from the whole column unless `types` has it."""
    reading = Reading(options, settings)
    parts = read_batches(body, reading)
    first = next(parts)
    batches = [
        Batch({name: compact(cells) for name, cells in batch.columns.items()}, batch.places)
        for batch in chain([first], read_ahead(parts))
    ]
    starts = [0, *accumulate(len(batch.places) for batch in batches)]
    names = list(batches[-1].columns)
    if not starts[-1] or not names:
        hint = " If its only row is data, give `header=false`." if reading.form.header else ""
        raise InvalidTable(f"The file has no data rows.{hint}")

    def locate(row: int) -> str:
        batch = bisect_right(starts, row) - 1
        return reading.place(batches[batch].places[row - starts[batch]])

    matched = match_columns(list(types or ()), names)
    for name in set(types or ()) - set(matched):
        raise absent_column(name, names)
    imposed = {matched[name]: kind for name, kind in (types or {}).items()}
    spelling, columns, arrays = Spelling(reading, first), [], {}
    for name in names:
        if starts[-1] > BATCH_CELLS // 8:
            pa.default_memory_pool().release_unused()
        array = joined([batch.columns.pop(name, None) or pa.nulls(len(batch.places)) for batch in batches])
        cells = Cells(name, array, locate)
        del array
        feature, values = impose(cells, imposed[name], spelling) if name in imposed else infer(cells, spelling)
        column = profile_column(feature, values, cells.counts)
        if column.distinct or name not in reading.unnamed:
            columns.append(column)
            arrays[name] = cells.packed(values)
    if not columns:
        raise InvalidTable("The file has no data rows.")
    for column in columns:
        if reading.form.decimal == "," and column.type in ("integer", "number"):
            column.decimal = ","
    return Table(pa.table(arrays), Profile(**dict(reading.form), notes=reading.notes, columns=columns))


def conform_batch(batch: Batch, features: Sequence[Feature], spelling: Spelling) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The features in their types, and every wanted column as it was sent."""
    reading, rows = spelling.reading, len(batch.places)
    matched = match_columns(reading.wanted or (), batch.columns)
    for name in reading.required if rows or reading.form.format else ():
        if name not in matched:
            spare = set(batch.columns) - set(matched.values())
            raise absent_column(name, [given for given in batch.columns if given in spare or not spare])
    sent = {n: batch.columns[matched[n]] if n in matched else pa.nulls(rows, pa.string()) for n in reading.wanted or ()}

    def typed(feature: Feature) -> pl.Series:
        if (array := sent[feature.name]).null_count == rows:
            return pl.Series(feature.name, [None] * rows, DTYPES[feature.type])
        return convert(Cells(feature.name, array, lambda row: reading.place(batch.places[row])), feature, spelling)

    return pl.DataFrame([typed(feature) for feature in features]) if features else pl.DataFrame(height=rows), sent


def reading_for(
    features: Sequence[Feature],
    options: ReadOptions,
    settings: Settings,
    absent_as_null: bool,
    keep: Sequence[str] = (),
) -> Reading:
    names = [feature.name for feature in features]
    return Reading(options, settings, list(dict.fromkeys([*names, *keep])), [*([] if absent_as_null else names), *keep])


def read_parts(
    body: Body,
    features: Sequence[Feature],
    options: ReadOptions,
    settings: Settings,
    absent_as_null: bool = False,
    keep: Sequence[str] = (),
) -> Iterator[Part]:
    """Read a file by a model's column types, a few megabytes at a time. There is always a first part."""

    def whole_column(name: str) -> Iterator[Any]:
        for batch in read_batches(body, reading_for(features, options, settings, absent_as_null, keep)):
            yield batch.columns[match_columns([name], batch.columns)[name]]

    reading = reading_for(features, options, settings, absent_as_null, keep)
    batches = read_batches(body, reading)
    spelling = Spelling(reading, next(batches), whole_column)
    for batch in chain([spelling.first], batches):
        frame, sent = conform_batch(batch, features, spelling)
        yield Part(frame, {name: sent[name] for name in keep}, reading.notes)


def whole(parts: Iterator[Part]) -> tuple[pl.DataFrame, list[str]]:
    """All the rows, and the notes on what was left out."""
    read = list(parts)
    frame = read[0].frame if len(read) == 1 else pl.concat([part.frame for part in read], how="vertical_relaxed")
    return frame, read[-1].notes


def read_rows(
    body: Body, features: Sequence[Feature], options: ReadOptions, settings: Settings, absent_as_null: bool = False
) -> pl.DataFrame:
    """Read a whole file by a model's column types."""
    return whole(read_parts(body, features, options, settings, absent_as_null))[0]


def conform(frame: pl.DataFrame, features: Sequence[Feature], absent_as_null: bool = False) -> pl.DataFrame:
    """The columns named by `features`, in their order and types."""
    reading = reading_for(features, ReadOptions(), Settings.model_construct(), absent_as_null)
    used = set(match_columns(reading.wanted or (), frame.columns).values())
    batch = Batch({c.name: c.to_arrow() if c.name in used else pa.nulls(0) for c in frame}, range(1, frame.height + 1))
    return conform_batch(batch, features, Spelling(reading, batch))[0]
