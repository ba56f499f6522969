"""Stored tables and how a file is read."""

from datetime import datetime
from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, Field

from fitserve.schemas.common import Cell, Name, Strict, example

ColumnType = Literal["integer", "number", "boolean", "category", "text", "datetime"]


class ReadOptions(Strict):
    """Overrides for what is otherwise found from the file."""

    delimiter: str | None = Field(None, min_length=1, max_length=1)


class UploadOptions(ReadOptions):
    name: Name = Field(examples=["my-table"])


class Feature(BaseModel):
    """A column as a model reads it. The fields after `type` appear only where the file had such a spelling."""

    name: str
    type: ColumnType
    decimal: Literal[","] | None = Field(None, exclude_if=not_, description="The numbers had decimal commas.")
    unit: str | None = Field(None, exclude_if=not_, description="The mark that the numbers carried, such as `%`.")
    aliases: dict[str, str] = Field(
        {}, exclude_if=not_, description="Categories such as `2.50`, by each spelling that means them, such as `2.5`."
    )


class Column(Feature):
    missing: int
    distinct: int
    min: int | float | str | None = None
    max: int | float | str | None = None
    mean: float | None = None
    std: float | None = None

    def feature(self) -> Feature:
        return Feature.model_validate(self.model_dump())


SUMMARY: dict[str, Any] = {
    "dataset": "wine:1",
    "name": "wine",
    "version": 1,
    "rows": 178,
    "sha256": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "created_at": "2027-01-02T10:00:00Z",
}


class DatasetSummary(BaseModel):
    model_config = example(SUMMARY)
    dataset: str
    name: str
    version: int
    rows: int
    sha256: str = Field(description="Of the file as it was sent.")
    created_at: datetime


class Profile(BaseModel):
    """What reading a file found."""

    notes: list[str] = []
    columns: list[Column]


class Dataset(Profile, DatasetSummary):
    model_config = example(
        SUMMARY
        | {
            "notes": [],
            "columns": [{"name": "alcohol", "type": "number", "missing": 0, "distinct": 126, "min": 11.0, "max": 14.8}],
        }
    )


class Rows(BaseModel):
    model_config = example({"rows": [{"alcohol": 13.2, "cultivar": "class_0"}]})
    rows: list[dict[str, Cell]]
