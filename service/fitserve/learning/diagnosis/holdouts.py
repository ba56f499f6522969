"""Which rows a model was kept from, and how often they have been used."""

from typing import Any

import polars as pl

from fitserve.learning.task import Order
from fitserve.schemas.evaluations import Check
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.streams import rows_at

NOTED_VERSIONS, HARMFUL_VERSIONS = 5, 10


def held_out(order: Order, predictions: pl.DataFrame | None) -> pl.DataFrame:
    """The holdout's rows with all their columns, found from the model's row-by-row record."""
    if order.holdout is not None:
        return order.holdout.read()
    rows = pl.Series([]) if predictions is None else predictions.filter(split="holdout")["row"]
    if rows.is_empty():
        return order.table.scan().head(0).collect()
    return rows_at(order.table, list(order.table.columns), rows.sort().to_numpy())


def holdout_of(spec: TrainSpec) -> Any:
    """Equal for specs that hold out the same rows."""
    return spec.holdout_dataset or (spec.dataset, spec.holdout, spec.seed, spec.group, spec.order_by)


def reuse_check(earlier: int) -> Check | None:
    """A holdout that has scored many versions has, through their maker's choices, become training data.

    `earlier` counts the name's versions that the same rows scored, and may stop at `HARMFUL_VERSIONS`.
    """
    if earlier < NOTED_VERSIONS:
        return None
    harmful = earlier >= HARMFUL_VERSIONS
    return Check(
        code="holdout_reused",
        severity="warning" if harmful else "info",
        message=f"The same holdout rows have scored {'at least ' * harmful}{earlier} earlier versions. "
        "The best of many scores is partly luck, so a version picked by it will do worse on new rows.",
        advice="Choose between versions by `cv`, and confirm the winner on fresh rows with POST /evaluate.",
    )
