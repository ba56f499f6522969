"""Answering a file of any size. Rows are read, answered and written a batch at a time."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import polars as pl

from fitserve.errors import InvalidInput, noticing_full_disk
from fitserve.learning.task import Answer
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.columns import answer_columns
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from fitserve.store import Store
from fitserve.tables.reader import Body, read_parts
from fitserve.tables.writer import CsvWriter, JsonWriter, ParquetWriter, as_sent

JSON, CSV, PARQUET = "application/json", "text/csv", "application/vnd.apache.parquet"
BATCH_ROWS = 2**16
IN_MEMORY = 2**20


def kept_names(keep: str | None) -> list[str]:
    """A name that holds a comma is in double quotes."""
    try:
        names = next(csv.reader([keep or ""], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InvalidInput(f"`keep` takes column names with commas between: {error}.", loc=("query", "keep")) from error
    return list(dict.fromkeys(filter(None, names)))


@dataclass
class Scoring:
    model: Predictor
    body: Body
    options: PredictOptions
    settings: Settings
    warnings: list[str] = field(default_factory=list)

    def answer(self, frame: pl.DataFrame) -> Answer:
        answer = self.model.answer(frame, self.options)
        # Each batch may give the same warning with other examples after the colon.
        subjects = {warning.partition(": ")[0] for warning in self.warnings}
        self.warnings += [warning for warning in answer.warnings if warning.partition(": ")[0] not in subjects]
        return answer

    def answers(self) -> Iterator[tuple[Answer, dict[str, pl.Series]]]:
        """Each batch's answer, with the columns to copy."""
        model, options, keep = self.model, self.options, kept_names(self.options.keep)
        if (frame := model.task.read_request(model, self.body, options)) is not None:
            if keep:
                raise InvalidInput(
                    "`keep` copies columns of a table, and this request has none.", loc=("query", "keep")
                )
            yield self.answer(frame), {}
            return
        absent_as_null = options.absent == "null"
        for part in read_parts(self.body, model.info.features, options, self.settings, absent_as_null, keep):
            kept = {name: as_sent(array) for name, array in part.kept.items()}
            for start in range(0, part.frame.height or 1, BATCH_ROWS):
                answer = self.answer(part.frame.slice(start, BATCH_ROWS))
                yield answer, {name: column.slice(start, BATCH_ROWS) for name, column in kept.items()}
        self.warnings += part.notes

    def as_json(self, writer: JsonWriter) -> IO[bytes]:
        for answer, kept in self.answers():
            writer.add(answer.rows | ({"kept": pl.DataFrame(kept).rows(named=True)} if kept else {}))
        return writer.finish({"model": self.model.ref}, answer.shared | {"warnings": self.warnings})

    def as_table(self, writer: CsvWriter | ParquetWriter) -> IO[bytes]:
        started, columns = False, {}
        for answer, kept in self.answers():
            columns = answer_columns(answer, kept, self.model.info)
            # An answer to no rows does not show every column, so it is written only where there is no other.
            if len(answer.rows["predictions"]):
                writer.add(columns)
                started = True
        if not started:
            writer.add(columns)
        return writer.finish()

    def write(self, media_type: str, store: Store) -> IO[bytes]:
        """The whole reply, so that a fault in the last row is still an error and never a reply that stops short.

        The file has no name on disk, and is gone once it is closed.
        """
        new_file: Any = partial(SpooledTemporaryFile, IN_MEMORY, dir=store.presence.folder)
        with noticing_full_disk():
            if media_type == JSON:
                return self.as_json(JsonWriter(new_file))
            return self.as_table(CsvWriter(new_file) if media_type == CSV else ParquetWriter(new_file))
