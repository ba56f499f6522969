"""Columns that were left out because nothing can be learned from them."""

from fitserve.learning.resolving import left_out
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check


def check(run: Run, trained: Trained) -> Check | None:
    order = run.study.order
    reasons = {} if order.requested.get("features") else left_out(order.spec, order.table)
    if not reasons:
        return None
    told = "; ".join(f"{name!r} is {reason}" for name, reason in list(reasons.items())[:10])
    return Check(
        code="dropped_column",
        severity="info",
        columns=list(reasons),
        message=f"Left out: {told}{'; and more' if len(reasons) > 10 else ''}.",
        advice="To use such a column anyway, name it in `features`.",
    )
