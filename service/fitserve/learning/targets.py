"""Checking a supervised spec's target, weights and metric against the table."""

from typing import Any

import polars as pl

from fitserve import catalogue
from fitserve.errors import InvalidSpec, listing, suggest
from fitserve.learning import metrics
from fitserve.learning.estimators import spelled
from fitserve.schemas.common import Label
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable

MOST_CLASSES = 1000
YES_AND_NO = ({"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"})


def check_target(name: str, task: str | None, table: StoredTable) -> None:
    column = table.column(name, ("target",))
    fault = None
    if column.distinct < 2:
        fault = "has only one value" if column.distinct else "is empty"
    elif task == "regression" and column.type not in ("integer", "number", "boolean"):
        fault = f"is of type {column.type}, but regression needs numbers"
    elif task == "classification" and column.type in ("number", "datetime"):
        fault = f"is of type {column.type}; use regression, or upload it with types={name}:category"
    elif task == "classification" and column.distinct > MOST_CLASSES:
        fault = f"has {column.distinct:,} classes, and the limit is {MOST_CLASSES:,}"
    elif task == "classification" and column.distinct == table.dataset.rows - column.missing > 2:
        fault = "has a different class in every row"
    if fault:
        raise InvalidSpec(f"Target {name!r} {fault}.", loc=("target",))


def check_weight(spec: TrainSpec, table: StoredTable) -> None:
    if spec.weight is None:
        return
    column = table.column(spec.weight, ("weight",))
    if column.type not in ("integer", "number") or column.missing or float(column.min or 0) < 0 or not column.max:
        raise InvalidSpec(f"Weight {column.name!r} must be a number from 0 in every row.", loc=("weight",))
    if not catalogue.find("estimator", spec.estimator.kind, str(spec.task)).weights:
        raise InvalidSpec(f"{spec.estimator.kind!r} cannot use weights. Remove `weight`.", loc=("weight",))


def resolve_positive_label(spec: TrainSpec, table: StoredTable) -> Label | None:
    name, loc = spec.targets[0], ("positive_label",)
    if spec.task != "classification" or len(spec.targets) > 1 or table.column(name).distinct != 2:
        if spec.positive_label is not None:
            raise InvalidSpec(f"`positive_label` needs a target with two classes; {name!r} is not one.", loc=loc)
        return None
    counts = table.scan([name]).select(label=pl.first()).drop_nulls().group_by("label").len().sort("label").collect()
    labels: dict[str, Any] = {spelled(label): label for label in counts["label"]}
    if spec.positive_label is not None:
        wanted = spelled(spec.positive_label)
        if wanted not in labels:
            raise InvalidSpec(f"{name!r} has no class {wanted!r:.80}. {suggest(wanted, labels)}", loc=loc)
        return labels[wanted]
    if {label.lower() for label in labels} in YES_AND_NO:
        return labels[max(labels, key=str.lower)]
    return counts["label"][int(counts["len"][1] <= counts["len"][0])]


def resolve_metric(spec: TrainSpec) -> str:
    """The spec's estimator is resolved already."""
    names: tuple[str, ...] = metrics.REGRESSION_METRICS
    if spec.task == "classification":
        names = metrics.LABEL_METRICS + metrics.RANKING_METRICS
        if catalogue.find("estimator", spec.estimator.kind, spec.task).probabilities(spec.estimator.params):
            names = metrics.PROBABILITY_METRICS + names
        elif spec.metric in metrics.PROBABILITY_METRICS:
            detail = f"{spec.estimator.kind!r} gives no probabilities, so choose `metric` from {listing(names)}."
            raise InvalidSpec(detail, loc=("metric",))
    if spec.metric not in (None, *names):
        detail = f"There is no {spec.task} metric {spec.metric!r:.80}. {suggest(str(spec.metric), names)}"
        raise InvalidSpec(detail, loc=("metric",))
    return spec.metric or names[0]
