"""Frames, files and rows as request bodies."""

import io
import math
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

import httpx
from pydantic_core import to_json

CHUNK_BYTES = 2**20


class Frame(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any: ...


Table = Frame | str | os.PathLike[str] | bytes | Sequence[Any] | Mapping[str, Any]
"""A frame, a file's path or content, a list of rows, or one row."""


class FileStream(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A file that is read afresh for each try."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self:
            yield chunk


def as_json(document: Any) -> bytes:
    """NumPy's scalars and arrays go as the plain values that they hold."""
    return to_json(document, fallback=lambda value: value.tolist())


def is_gap(value: Any) -> bool:
    """NaN, and pandas' NA and NaT."""
    return type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, Real) and math.isnan(value))


def with_nulls(row: Any) -> Any:
    return {name: None if is_gap(value) else value for name, value in row.items()} if isinstance(row, Mapping) else row


def parquet_of(frame: Any) -> bytes:
    buffer = io.BytesIO()
    if hasattr(frame, "write_parquet"):
        frame.write_parquet(buffer)
        return buffer.getvalue()
    from pandas.api.types import infer_dtype

    frame = (frame.reset_index() if all(name is not None for name in frame.index.names) else frame).rename(columns=str)
    # Parquet has one type a column. The service reads the text of a mixed one as it would read a CSV file.
    mixed = [
        name for name, kind in frame.dtypes.items() if kind == "O" and infer_dtype(frame[name]).startswith("mixed")
    ]
    (frame.astype(dict.fromkeys(mixed, "str")) if mixed else frame).to_parquet(buffer, index=False)
    return buffer.getvalue()


def content_of(table: Table) -> bytes | Path:
    if isinstance(table, bytes):
        return table
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        return path if path.is_file() else path.read_bytes()
    if hasattr(table, "columns"):
        return parquet_of(table)
    rows = [table] if isinstance(table, Mapping) else table
    return as_json({"rows": [with_nulls(row) for row in rows]})
