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
    for part in catalogue.inside(spec.estimator.model_dump()):
        if not catalogue.find("estimator", part["kind"], str(spec.task)).weights:
            raise InvalidSpec(f"{part['kind']!r} cannot use weights. Remove `weight`.", loc=("weight",))


def check_class_weights(spec: TrainSpec, table: StoredTable) -> None:
    given = [part["params"].get("class_weight") for part in catalogue.inside(spec.estimator.model_dump())]
    for name, values in spec.search.space.items() if spec.search else ():
        given += values if name.endswith("class_weight") and isinstance(values, list) else []
    if named := [label for weights in given if isinstance(weights, dict) for label in weights]:
        known = {spelled(label) for column in table.read(spec.targets) for label in column.drop_nulls().unique()}
        for label in named:
            if label not in known:
                detail = f"`class_weight` names {label!r:.80}, which is no class. {suggest(label, sorted(known))}"
                raise InvalidSpec(detail, loc=("estimator", "params", "class_weight"))


def usual_positive(labels: list[Any]) -> int | None:
    """The place of `1`, `true` or `yes`, where the labels are such a pair."""
    words = [spelled(label).lower() for label in labels]
    return words.index(max(words)) if len(words) == 2 and set(words) in YES_AND_NO else None


def resolve_positive_label(spec: TrainSpec, table: StoredTable) -> Label | None:
    name, loc = spec.targets[0], ("positive_label",)
    if spec.task != "classification" or len(spec.targets) > 1 or table.column(name).distinct != 2:
        if spec.positive_label is not None:
            raise InvalidSpec(f"`positive_label` needs one target with two classes, not {spec.target!r:.200}.", loc=loc)
        return None
    counts = table.scan([name]).select(label=pl.first()).drop_nulls().group_by("label").len().sort("label").collect()
    labels: dict[str, Any] = {spelled(label): label for label in counts["label"]}
    if spec.positive_label is not None:
        wanted = spelled(spec.positive_label)
        if wanted not in labels:
            raise InvalidSpec(f"{name!r} has no class {wanted!r:.80}. {suggest(wanted, labels)}", loc=loc)
        return labels[wanted]
    usual = usual_positive(counts["label"].to_list())
    return counts["label"][int(counts["len"][1] <= counts["len"][0]) if usual is None else usual]


def resolve_metric(spec: TrainSpec) -> str:
    """The spec's estimator is resolved already."""
    names: tuple[str, ...] = metrics.REGRESSION_METRICS
    if spec.task == "classification":
        entry, params = catalogue.find("estimator", spec.estimator.kind, spec.task), spec.estimator.params
        names = metrics.LABEL_METRICS + metrics.RANKING_METRICS * entry.ranks(params)
        names += ("hamming_loss",) * (len(spec.targets) > 1)
        if entry.probabilities(params):
            names = metrics.PROBABILITY_METRICS + names
        elif spec.metric in {*metrics.PROBABILITY_METRICS, *metrics.RANKING_METRICS} - set(names):
            detail = f"{spec.estimator.kind!r} gives no probabilities, so choose `metric` from {listing(names)}."
            raise InvalidSpec(detail, loc=("metric",))
    if spec.metric not in (None, *names):
        detail = f"There is no {spec.task} metric {spec.metric!r:.80}. {suggest(str(spec.metric), names)}"
        raise InvalidSpec(detail, loc=("metric",))
    return spec.metric or names[0]
