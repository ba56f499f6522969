"""Stored tables and how a file is read."""

import codecs
import re
from datetime import datetime
from operator import not_
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, field_validator

from fitserve.errors import InvalidInput, listing
from fitserve.schemas.common import Cell, Name, Strict, example

ColumnType = Literal["integer", "number", "boolean", "category", "text", "datetime"]
TYPE_PAIR = re.compile(rf"(.+?):\s*({'|'.join(get_args(ColumnType))})\s*(?:,|$)", re.DOTALL)


class ReadOptions(Strict):
    """Overrides for what is otherwise found from the file."""

    delimiter: str | None = Field(None, description="The character between cells, or `tab`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, for numbers such as `1,234`.")
    dayfirst: bool | None = Field(None, description="Whether `03/04/2024` is in April.")
    encoding: str | None = Field(None, max_length=40, description="A text encoding, such as `cp1250`.")
    header: bool | None = Field(None, description="Whether the table's first row holds the column names.")
    sheet: str | None = Field(None, description="A workbook's sheet, by name or by number from 1.")
    skip_rows: int | None = Field(None, ge=0, le=100_000, description="The number of lines above the table.")
    skip_footer: int | None = Field(None, ge=0, le=100_000, description="The number of lines below the table.")

    @field_validator("delimiter")
    @classmethod
    def one_character(cls, given: str | None) -> str | None:
        given = "\t" if given in ("tab", "\\t") else given
        if given is not None and not re.fullmatch(r"[\x01\t\x1f !#-/:-@\[-`{-~]", given):
            raise ValueError("Give one ASCII punctuation mark other than a quote, a space, or `tab`")
        return given

    @field_validator("encoding")
    @classmethod
    def text_encoding(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            if (name := codecs.lookup(given).name) not in ("idna", "punycode") and "a".encode(name):
                return name
        except (LookupError, ValueError):
            pass
        raise ValueError(f"{given!r} is no text encoding. Give one such as utf-8, utf-16-le or cp1250")


class UploadOptions(ReadOptions):
    name: Name = Field(examples=["my-table"])
    types: str | None = Field(None, max_length=60_000, description="Column types, as in `zip:category,when:datetime`.")

    def column_types(self) -> dict[str, ColumnType]:
        types: dict[str, Any] = {}
        text, start = self.types or "", 0
        while start < len(text):
            if not (pair := TYPE_PAIR.match(text, start)):
                detail = f"`types` takes column:type pairs, not {text[start:]!r:.80}. The types are"
                raise InvalidInput(f"{detail} {listing(get_args(ColumnType))}.", loc=("query", "types"))
            types[pair[1]], start = pair[2], pair.end()
        return types


class Feature(BaseModel):
    """A column as a model reads it. The fields after `type` appear only where the file had such a spelling."""

    name: str
    type: ColumnType
    decimal: Literal[","] | None = Field(None, exclude_if=not_, description="The numbers had decimal commas.")
    unit: str | None = Field(None, exclude_if=not_, description="The numbers' mark, such as `%`, or a date's count.")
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


class Form(BaseModel):
    """How a file was written. A field is null where the format has no such thing, or the file never showed it."""

    format: Literal["csv", "json", "parquet", "xlsx"] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    header: bool | None = None
    sheet: str | None = None


class Profile(Form):
    """What reading a file found."""

    notes: list[str] = Field([], description="What was left out or changed.")
    columns: list[Column]


class Dataset(Profile, DatasetSummary):
    model_config = example(
        SUMMARY
        | {
            "format": "csv",
            "encoding": "utf-8",
            "delimiter": ",",
            "decimal": ".",
            "header": True,
            "notes": [],
            "columns": [{"name": "alcohol", "type": "number", "missing": 0, "distinct": 126, "min": 11.0, "max": 14.8}],
        }
    )


class Rows(BaseModel):
    model_config = example({"rows": [{"alcohol": 13.2, "cultivar": "class_0"}]})
    rows: list[dict[str, Cell]]
