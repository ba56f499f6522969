"""Column types, and how values are read as each."""

import polars as pl

from fitserve.errors import InvalidTable
from fitserve.schemas.datasets import ColumnType

DTYPES: dict[ColumnType, pl.DataType] = {
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "datetime": pl.Datetime("us", "UTC"),
    "category": pl.String(),
    "text": pl.String(),
}


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise InvalidTable(f"Column {column.name!r} holds lists, objects or bytes. Flatten it.", column=column.name)
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return column.cast(pl.String).str.strip_chars().replace("", None)


def attempt(text: pl.Series, kind: ColumnType) -> pl.Series:
    """Text read as one type, with null where it cannot be."""
    if kind == "boolean":
        return text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None).cast(pl.Boolean)
    if kind == "datetime":
        forms = "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d"
        iso = pl.first().str.replace(" ", "T")
        return text.to_frame().select(
            pl.coalesce(iso.str.to_datetime(f, time_zone="UTC", strict=False) for f in forms)
        )[:, 0]
    values = text.cast(DTYPES[kind], strict=False)
    return values.set(~values.is_finite().fill_null(True), None) if kind == "number" else values


def infer_type(column: pl.Series) -> ColumnType:
    text = as_text(column).drop_nulls()
    kinds: tuple[ColumnType, ...] = ("integer", "number", "boolean", "datetime")
    if not text.str.contains(r"^0\d+$").any():
        for kind in kinds:
            if not attempt(text, kind).has_nulls():
                return kind
    wordy = text.str.count_matches(" ", literal=True).sum() >= 2 * len(text)
    return "text" if wordy and text.n_unique() > len(text) / 2 else "category"


def convert(column: pl.Series, kind: ColumnType) -> pl.Series:
    text = as_text(column)
    values = attempt(text, kind)
    if kind == "integer" and values.null_count() > text.null_count():
        values = attempt(text, "number")
    unread = (values.is_null() & text.is_not_null()).arg_true()
    if len(unread):
        detail = f"Column {column.name!r} is of type {kind}, but row {unread[0] + 1} has {text[unread[0]]!r:.80}."
        raise InvalidTable(detail, column=column.name)
    return values
