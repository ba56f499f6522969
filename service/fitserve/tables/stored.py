"""A table as it is kept: one Parquet file and its profile."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from fitserve.errors import InvalidSpec, Location, suggest
from fitserve.schemas.datasets import Column, Dataset


@dataclass(frozen=True)
class StoredTable:
    dataset: Dataset
    path: Path

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.dataset.columns}

    def column(self, name: str, loc: Location = ()) -> Column:
        if name not in self.columns:
            hint = suggest(name, self.columns)
            raise InvalidSpec(f"Dataset {self.dataset.dataset} has no column {name!r:.80}. {hint}", loc=loc)
        return self.columns[name]

    def scan(self, names: Sequence[str] | None = None) -> pl.LazyFrame:
        table = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        if names is None:
            return table
        # By position, since polars takes a name such as `*` or `^a$` for a pattern.
        places = {name: place for place, name in enumerate(self.columns)}
        return table.select(pl.nth([places[name] for name in dict.fromkeys(names)]))

    def read(self, names: Sequence[str] | None = None) -> pl.DataFrame:
        return self.scan(names).collect()
