"""Refusing, before any fit, a recipe that cannot work on the table at hand."""

import math
from dataclasses import dataclass
from typing import Any

from fitserve import catalogue
from fitserve.catalogue import Impossible, Part
from fitserve.catalogue.entry import Params
from fitserve.errors import Location
from fitserve.learning.context import Recipe
from fitserve.learning.data import DATE_PARTS
from fitserve.learning.limits import check_size
from fitserve.learning.preparation import takes_sparse
from fitserve.learning.splits import fewest_training_rows
from fitserve.schemas.datasets import Column
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable

COPYING = "bagging", "adaboost"
"""These fit their members through the library, whose own splits are random."""
REDUCING = "pca", "whiten", "incremental_pca", "svd", "lle"
MOST_PREPARED_COLUMNS, MOST_COUNTED = 1_000_000, 10**15


@dataclass(frozen=True)
class Shape:
    """Upper bounds, so that nothing is refused that might work."""

    rows: int
    """Of the smallest fit."""
    width: int
    classes: int


def encoded_width(column: Column, settings: dict[str, Any], outputs: int) -> int:
    encode = settings["encode"]
    if column.type == "category" and encode["kind"] == "one_hot":
        return min(column.distinct + bool(column.missing), encode["params"]["max_levels"] or column.distinct + 1)
    if column.type == "category":
        return outputs if encode["kind"] == "target" else 1
    return {"text": settings["text"]["params"]["max_features"], "datetime": len(DATE_PARTS)}.get(column.type, 1)


def width_after(step: Part, shape: Shape) -> int:
    params, width = step["params"], shape.width
    if step["kind"] == "polynomial":
        if params["interaction_only"]:
            return sum(math.comb(width, degree) for degree in range(params["degree"] + 1)) - (
                not params["include_bias"]
            )
        return math.comb(width + params["degree"], params["degree"]) - (not params["include_bias"])
    count = params.get("n_components") or params.get("k") or params.get("max_features")
    if step["kind"] in ("kernel_pca", "rbf_features"):
        return count or (width if params["kernel"] == "linear" else shape.rows)
    return min(count, width) if isinstance(count, int) else width


def faults(part: Part, shape: Shape, spec: TrainSpec, targets: list[Column]) -> dict[str, Any]:
    kind, params = part["kind"], part["params"]

    def over(name: str, most: int) -> bool:
        return type(params.get(name)) is int and params[name] > most

    loss = params.get("objective") or params.get("criterion") or params.get("loss")
    lowest = min(float(target.min or 0) for target in targets) if spec.task == "regression" else 1
    return {
        f"`n_neighbors` is more than the {shape.rows:,} rows of a fit": over(
            "n_neighbors", shape.rows - (kind == "lle")
        ),
        f"`max_samples` is more than the {shape.rows:,} rows of a fit": over("max_samples", shape.rows)
        and not params["bootstrap"],
        f"`n_components` is more than the {shape.width:,} columns": kind in REDUCING
        and over("n_components", shape.width),
        f"`n_components` is more than the {shape.rows:,} rows of a fit": kind in REDUCING
        and kind != "svd"
        and over("n_components", shape.rows),
        f"`max_features` is more than the {shape.width:,} columns": kind == "bagging"
        and over("max_features", shape.width),
        f"`priors` needs a number for each of the {shape.classes} classes": params.get("priors")
        and len(params["priors"]) != shape.classes,
        f"the loss {loss!r} needs a target without negative values": loss in ("poisson", "tweedie") and lowest < 0,
        "the loss 'gamma' needs a target above 0": loss == "gamma" and lowest <= 0,
        f"the {shape.rows} rows of a fit are too few for inner folds": (kind == "stacking" or params.get("probability"))
        and shape.rows < 2 * max(2, shape.classes),
        "only one target can guide the choice": kind == "select_from_model" and len(targets) > 1,
    }


def binary_only(params: Params) -> bool:
    return params.get("solver") == "liblinear" or params.get("loss") == "exponential"


def check_part(
    part: Part, shape: Shape, spec: TrainSpec, targets: list[Column], loc: Location, copied: str = ""
) -> None:
    kind, params = part["kind"], part["params"]
    found = faults(part, shape, spec, targets)
    found["two classes are the most that this solver or loss takes; put it in 'one_vs_rest'"] = (
        shape.classes > 2 and binary_only(params)
    )
    if copied and (spec.group or spec.order_by):
        splits = catalogue.find("estimator", kind, str(spec.task)).splits_rows(params)
        found[f"the inner split cannot obey `group` or `order_by` inside {copied!r}"] = splits
    for fault, present in found.items():
        if present:
            raise Impossible(f"In {kind!r}, {fault}.", loc=loc)
    inner = Shape(shape.rows, shape.width, 2) if kind.startswith("one_vs") else shape
    for member in catalogue.members(params):
        check_part(member, inner, spec, targets, loc, copied or (kind if kind in COPYING else ""))


def check_feasible(recipe: Recipe, spec: TrainSpec, table: StoredTable, memory: int) -> None:
    """The spec is resolved, apart from its search."""
    task, settings, columns = str(spec.task), recipe["preprocessing"], {c.name: c for c in table.dataset.columns}
    targets = [columns[name] for name in spec.targets]
    classes = max(target.distinct for target in targets) if task == "classification" else 0
    rows = table.dataset.rows - max(target.missing for target in targets)
    outputs = len(targets) * (classes if classes > 2 else 1)
    features = [columns[name] for name in spec.features or []]
    width = sum(encoded_width(column, settings, outputs) for column in features)
    unlabelled = catalogue.find("estimator", recipe["estimator"]["kind"], task).unlabelled
    check_size(recipe, task, table.dataset.rows if unlabelled else rows)
    if spec.weight and not catalogue.able("estimator", recipe["estimator"], task, "weights"):
        raise Impossible(f"{recipe['estimator']['kind']!r} cannot use weights.", loc=("weight",))
    widened = catalogue.find("scaler", settings["scale"]["kind"], task).missing
    if unlabelled or widened:
        return
    centred = settings["scale"]["kind"] in ("standard", "center", "robust") and any(
        c.type == "number" for c in features
    )
    if centred and [step["params"].get("score_func") for step in settings["steps"][:1]] == ["chi2"]:
        raise Impossible("'chi2' takes no negative values. Set `scale` to 'min_max'.", loc=("preprocessing", "scale"))
    shape, dense = Shape(fewest_training_rows(spec, rows), width, classes), not takes_sparse(recipe, task)
    loc: Location = ("preprocessing",)
    # A text column's width is known only as a bound, so a table with one is not refused for its size.
    exact = all(column.type != "text" for column in features)
    for place, part in enumerate([*settings["steps"], recipe["estimator"]]):
        if dense and exact and (8 * shape.rows * shape.width > memory or shape.width > MOST_PREPARED_COLUMNS):
            raise Impossible(
                f"{part['kind']!r} would be given {shape.width:,} dense columns, which do not fit in a "
                "job's memory. Lower `degree` or `max_levels`, or select columns first.",
                loc=loc,
            )
        last = place == len(settings["steps"])
        loc = ("estimator",) if last else ("preprocessing", "steps", place)
        check_part(part, shape, spec, targets, loc)
        if not last:
            shape = Shape(shape.rows, min(width_after(part, shape), MOST_COUNTED), classes)
            dense |= catalogue.find("step", part["kind"], task).densifies
            exact &= (
                not isinstance(part["params"].get("n_components"), float | str) and part["kind"] != "select_from_model"
            )
