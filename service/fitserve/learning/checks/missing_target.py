"""Rows that were left out because they have no target."""

from fitserve import catalogue
from fitserve.errors import listing
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

HARMFUL_SHARE = 0.1


def check(run: Run, trained: Trained) -> Check | None:
    spec, table = run.study.spec, run.study.order.table
    names = [name for name in spec.targets if table.column(name).missing]
    if not names or catalogue.find("estimator", spec.estimator.kind, str(spec.task)).unlabelled:
        return None
    rows = table.dataset.rows
    count = rows - table.scan(spec.targets).drop_nulls().collect().height
    return Check(
        code="missing_target",
        severity="warning" if count >= HARMFUL_SHARE * rows else "info",
        columns=names,
        message=f"{count:,} of the {rows:,} rows have no value for {listing(names)} and were left out.",
        advice="If those rows differ from the rest, the scores do not hold for them. Fill in their targets"
        + (", or use `self_training`, which learns from them too." if spec.task == "classification" else "."),
    )
