"""Writing a reply piece by piece, as CSV, Parquet or JSON."""

import shutil
from collections.abc import Callable, Mapping
from typing import IO, Any

import orjson
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fitserve.tables.profile import iso
from fitserve.tables.source import TYPED, is_text

FORMULA = r"^[=+\-@\t\r]"
SIGNED_NUMBER = r"^[+-][.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?%?$"
NewFile = Callable[[], IO[bytes]]


def as_json(value: Any) -> bytes:
    def plain(other: Any) -> Any:
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return orjson.dumps(value, default=plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def as_sent(array: Any) -> pl.Series:
    """A column of a request, for copying into the reply."""
    return pl.Series(pc.utf8_ltrim(array, TYPED) if is_text(array) else array).alias("")


def defused(text: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    cell = pl.first()
    risky = cell.str.contains(FORMULA) & ~cell.str.contains(SIGNED_NUMBER)
    return text.to_frame("cell").select(pl.when(risky).then("'" + cell).otherwise(cell)).to_series()


def as_cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        column = pl.Series(
            [None if value is None else as_json(value).decode() for value in column.to_list()], dtype=pl.String
        )
    elif column.dtype == pl.Datetime("us", "UTC"):
        return iso(column)
    return defused(column.cast(pl.String)) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else column


class CsvWriter:
    def __init__(self, new_file: NewFile) -> None:
        self.file = new_file()

    def add(self, columns: Mapping[str, pl.Series]) -> None:
        if not self.file.tell():
            names = defused(pl.Series(list(columns)))
            self.file.write(pl.DataFrame([list(names)], orient="row").write_csv(include_header=False).encode())
        frame = pl.DataFrame({str(place): as_cells(column) for place, column in enumerate(columns.values())})
        # A lone missing value must not become a blank line, which readers skip.
        self.file.write(frame.write_csv(include_header=False, null_value='""' if frame.width == 1 else "").encode())

    def finish(self) -> IO[bytes]:
        return self.file


class ParquetWriter:
    def __init__(self, new_file: NewFile) -> None:
        self.new_file, self.file = new_file, new_file()
        self.writer: Any = None
        self.shape = pl.DataFrame()

    def add(self, columns: Mapping[str, pl.Series]) -> None:
        frame = pl.DataFrame(dict(columns))
        if self.writer is None:
            self.start(frame.clear())
        elif frame.schema != self.shape.schema:
            self.widen(pl.concat([self.shape, frame.clear()], how="vertical_relaxed"))
        self.write(frame)

    def start(self, shape: pl.DataFrame) -> None:
        self.shape = shape
        words = [name for name, dtype in shape.schema.items() if not dtype.is_float()]
        self.writer = pq.ParquetWriter(self.file, shape.to_arrow().schema, use_dictionary=words)

    def write(self, frame: pl.DataFrame) -> None:
        self.writer.write_table(pl.concat([self.shape, frame], how="vertical_relaxed").to_arrow())

    def widen(self, shape: pl.DataFrame) -> None:
        """Write the rows so far again, since a column of JSON turned out to need a wider type."""
        if shape.schema != self.shape.schema:
            with self.finish() as earlier:
                self.file = self.new_file()
                self.start(shape)
                for rows in pq.ParquetFile(earlier).iter_batches():
                    self.write(pl.DataFrame(pa.Table.from_batches([rows])))

    def finish(self) -> IO[bytes]:
        self.writer.close()
        return self.file


class JsonWriter:
    """An object whose lists grow side by side, each in a file of its own until the end."""

    def __init__(self, new_file: NewFile) -> None:
        self.new_file = new_file
        self.lists: dict[str, IO[bytes]] = {}

    def add(self, fields: Mapping[str, Any]) -> None:
        for name, values in fields.items():
            file = self.lists[name] = self.lists.get(name) or self.new_file()
            if items := as_json(values)[1:-1]:
                file.write(b"," + items if file.tell() else items)

    def finish(self, before: Mapping[str, Any], after: Mapping[str, Any]) -> IO[bytes]:
        """`before` and `after` hold at least one field each."""
        whole = self.new_file()
        whole.write(as_json(before)[:-1])
        for name, file in self.lists.items():
            with file:
                whole.write(b"," + as_json(name) + b":[")
                file.seek(0)
                shutil.copyfileobj(file, whole)
                whole.write(b"]")
        whole.write(b"," + as_json(after)[1:])
        return whole
