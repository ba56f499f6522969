"""The one reader: a file becomes a typed table, or rows in a model's column types."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson
import polars as pl

from fitserve.errors import InvalidTable, suggest
from fitserve.schemas.datasets import Feature, Profile, ReadOptions
from fitserve.settings import Settings
from fitserve.tables.profile import profile_columns
from fitserve.tables.values import convert, infer_type

Body = bytes | Path
"""A request's file: in memory where it is small, else on disk."""


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    profile: Profile


def parse(body: Body, options: ReadOptions) -> pl.DataFrame:
    content = body if isinstance(body, bytes) else body.read_bytes()
    try:
        if content.startswith(b"PAR1"):
            return pl.read_parquet(io.BytesIO(content))
        if content.lstrip()[:1] in (b"[", b"{"):
            document = orjson.loads(content)
            rows = document.get("rows") if isinstance(document, dict) else document
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                raise InvalidTable('JSON must be a list of objects, or {"rows": [...]}.')
            return pl.DataFrame(rows, infer_schema_length=None, strict=False)
        return pl.read_csv(content, infer_schema=False, separator=options.delimiter or ",")
    except (pl.exceptions.PolarsError, orjson.JSONDecodeError) as error:
        raise InvalidTable(f"The file is not CSV, JSON or Parquet: {str(error).splitlines()[0]}") from error


def read_table(body: Body, options: ReadOptions, settings: Settings) -> Table:
    """Read a file, deciding each column's type from the whole column."""
    raw = parse(body, options)
    if raw.is_empty():
        raise InvalidTable("The file has no data rows.")
    features = [Feature(name=column.name, type=infer_type(column)) for column in raw]
    frame = conform(raw, features)
    return Table(frame, Profile(columns=profile_columns(frame, features)))


def read_rows(
    body: Body, features: Sequence[Feature], options: ReadOptions, settings: Settings, absent_as_null: bool = False
) -> pl.DataFrame:
    """Read a file by a model's column types."""
    return conform(parse(body, options), features, absent_as_null)


def conform(frame: pl.DataFrame, features: Sequence[Feature], absent_as_null: bool = False) -> pl.DataFrame:
    """The columns named by `features`, in their order and types."""
    columns = []
    for feature in features:
        if feature.name in frame:
            column = frame[feature.name]
        elif absent_as_null or not frame.height:
            column = pl.Series(feature.name, [None] * frame.height, pl.String)
        else:
            hint = suggest(feature.name, frame.columns)
            raise InvalidTable(f"The model needs the column {feature.name!r}. {hint}", column=feature.name)
        columns.append(convert(column, feature.type))
    return pl.DataFrame(columns)
