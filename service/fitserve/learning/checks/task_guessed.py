"""Whole numbers can be classes or amounts, and the spec did not say which."""

from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

MOST_LIKELY_CODES = 50


def check(run: Run, trained: Trained) -> Check | None:
    order = run.study.order
    columns = [order.table.column(name) for name in order.spec.targets]
    unclear = [column for column in columns if column.type == "integer" and 2 < column.distinct <= MOST_LIKELY_CODES]
    if order.requested.get("task") or not unclear:
        return None
    classes = order.spec.task == "classification"
    taken, other, task = ("classes", "amounts", "regression") if classes else ("amounts", "classes", "classification")
    return Check(
        code="task_guessed",
        severity="info",
        columns=[column.name for column in unclear],
        message=f"{unclear[0].name!r} has {unclear[0].distinct} different whole numbers, which were taken as {taken}.",
        advice=f"If they are {other}, set `task` to `{task}` under a new `name`.",
    )
