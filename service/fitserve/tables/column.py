"""One column of a file. Where values repeat, each distinct one is read only once."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from fitserve.errors import InvalidTable
from fitserve.tables.cells import SPACES
from fitserve.tables.dates import from_typed
from fitserve.tables.numbers import MISSING, flags
from fitserve.tables.source import TYPED, as_text, is_text

SAMPLE = 2000


def compact(array: Any) -> Any:
    """Text that repeats, as a dictionary."""
    if not is_text(array) or len(array) <= SAMPLE or len(array[:SAMPLE].unique()) > SAMPLE * 0.95:
        return array
    encoded = pc.dictionary_encode(array)
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return with_codes(encoded.dictionary, encoded.indices)


def with_codes(values: Any, codes: Any) -> Any:
    narrow = pa.from_numpy_dtype(np.min_scalar_type(-len(values) - 1))
    return pa.DictionaryArray.from_arrays(codes.cast(narrow), values, safe=False)


def joined(pieces: list[Any]) -> Any:
    """One column from its batches, which may be compact and in JSON may differ in type."""
    if len(pieces) == 1:
        return pieces[0]
    filled = [piece for piece in pieces if piece.null_count < len(piece)]
    kinds = {getattr(piece.type, "value_type", piece.type) for piece in filled}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    coded = 2 * sum(len(piece) for piece in filled if pa.types.is_dictionary(piece.type)) > sum(map(len, filled))

    def fitted(piece: Any) -> Any:
        if pa.types.is_dictionary(piece.type):
            return piece.cast(pa.dictionary(pa.int32(), kind) if coded else kind)
        if piece.type != kind:
            piece = pa.nulls(len(piece), kind) if piece.null_count == len(piece) else as_text(piece).cast(kind)
        return piece.dictionary_encode() if coded else piece

    whole = pa.chunked_array([chunk for piece in map(fitted, pieces) for chunk in getattr(piece, "chunks", [piece])])
    return whole.combine_chunks() if coded else whole


class Cells:
    """`array` has the values to read. `codes`, where it is set, has each row's place among them."""

    def __init__(self, name: str, array: Any, locate: Callable[[int], str]) -> None:
        self.name, self.locate = name, locate
        self.codes: np.ndarray | None = None
        array = compact(array)
        if pa.types.is_dictionary(array.type):
            codes, array = array.indices, array.dictionary
            self.codes = codes.fill_null(len(array)).to_numpy()
            array = pa.concat_arrays([array, pa.nulls(min(codes.null_count, 1), array.type)])
        self.array = self.single_values(array)

    def single_values(self, array: Any) -> Any:
        kind = array.type
        try:
            if pa.types.is_floating(kind):
                return array.cast(pa.float64())
            if pa.types.is_integer(kind) and (kind != pa.uint64() or (pc.max(array).as_py() or 0) < 2**63):
                return array.cast(pa.int64())
            return array if pa.types.is_timestamp(kind) or pa.types.is_date(kind) else as_text(array)
        except pa.ArrowException as error:
            raise self.fault(f"holds {kind!s:.80}, not single values. Flatten it or leave it out") from error

    @cached_property
    def typed(self) -> pl.Series | None:
        """The values, where the file itself held them as numbers or dates."""
        if is_text(self.array):
            return None
        return (from_typed(self.array) if pa.types.is_temporal(self.array.type) else pl.Series(self.array)).alias("")

    @cached_property
    def raw(self) -> pl.Series:
        return pl.Series(as_text(self.array)).alias("")

    @cached_property
    def trimmed(self) -> Any:
        text = pc.utf8_trim(as_text(self.array), SPACES)
        return pc.if_else(pc.equal(text, ""), None, text)

    @cached_property
    def words(self) -> pl.Series:
        """The cells as they are in a column of words."""
        words = pl.Series(self.trimmed).alias("")
        if pc.all(pc.string_is_ascii(self.trimmed)).as_py() is False:
            return words.str.strip_prefix(TYPED).str.normalize("NFC")
        return words

    @cached_property
    def stated(self) -> pl.Series:
        """The cells as they are in any other column, where `NA` and the like are missing."""
        missing = pc.is_in(pc.ascii_lower(self.trimmed), pa.array(MISSING, self.trimmed.type))
        return pl.Series(pc.if_else(missing, None, self.trimmed)).alias("")

    @cached_property
    def present(self) -> np.ndarray:
        return flags(self.stated.is_not_null())

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows each value stands for."""
        if self.codes is None:
            return np.ones(len(self.array), np.int64)
        pieces = np.array_split(self.codes, len(self.codes) // 2**20 + 1)
        return np.sum([np.bincount(piece, minlength=len(self.array)) for piece in pieces], axis=0)

    def rows(self, chosen: np.ndarray) -> int:
        return int(self.counts[chosen].sum())

    def quote(self, chosen: np.ndarray) -> str:
        """The first of these values, and where it stands."""
        row = int((chosen if self.codes is None else chosen[self.codes]).argmax())
        place = row if self.codes is None else int(self.codes[row])
        text = as_text(self.array[place : place + 1])[0].as_py() or ""
        return f"{text.strip(SPACES).removeprefix(TYPED)[:80]!r} in {self.locate(row)}"

    def fault(self, text: str) -> InvalidTable:
        return InvalidTable(f"Column {self.name!r:.200} {text}.", column=self.name)

    def spread(self, values: pl.Series) -> pl.Series:
        """A value for each row."""
        return (values if self.codes is None else values[self.codes]).alias(self.name)

    def packed(self, values: pl.Series) -> Any:
        """The same as an Arrow array, in little memory."""
        array = values.to_arrow()
        if self.codes is None:
            return array
        places = np.cumsum(present := flags(values.is_not_null()), dtype=np.int32) - 1
        codes = pa.array(places, mask=~present).take(self.codes) if values.has_nulls() else pa.array(self.codes)
        return with_codes(array.drop_null(), codes)
