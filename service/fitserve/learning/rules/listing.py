"""The stored list of a model's rules."""

import io
from collections.abc import Callable
from typing import Any

import polars as pl
import pyarrow as pa

from fitserve.schemas.rules import Rule

RULES = "rules.parquet"


def rules_file(rules: dict[str, Any], items: list[Any]) -> bytes:
    names, file = pa.array(items), io.BytesIO()
    sides = {
        side: pa.ListArray.from_arrays(rules[side].indptr, names.take(rules[side].indices)) for side in ("if", "then")
    }
    pl.DataFrame(pa.table(sides | {name: rules[name] for name in ("support", "confidence", "lift")})).write_parquet(
        file
    )
    return file.getvalue()


def read_rules(file: Callable[[str], bytes | None], start: int, count: int) -> list[Rule] | None:
    """Some of them, the highest lift first; None for a model of another task."""
    content = file(RULES)
    if content is None:
        return None
    return [Rule.model_validate(row) for row in pl.read_parquet(content).slice(min(start, 2**31), count).to_dicts()]
