"""Lets a polars Series have any name.

Most Series methods put the series in a frame and select it with `col(name)`, which takes a name such as `^a$` for a
pattern and finds nothing. Users choose column names, so the `col` that those methods see is made literal. `pl.col`
itself is unchanged: code that has a user's name takes the column with `frame[name]`.
"""

from importlib import import_module
from types import SimpleNamespace

import polars as pl
from polars import functions


def literal_col(name: str) -> pl.Expr:
    return pl.col(f"^{pl.escape_regex(name)}$" if name.startswith("^") and name.endswith("$") else name)


def take_names_literally() -> None:
    literal = SimpleNamespace(**vars(functions) | {"col": literal_col})
    for module in "utils", "series", "string":
        vars(import_module(f"polars.series.{module}"))["F"] = literal
