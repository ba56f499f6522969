"""The parts of checking a spec that tasks share: its columns, estimator, preprocessing and splits."""

import math
import re
from typing import Any

from fitserve import catalogue
from fitserve.catalogue.entry import SCALED
from fitserve.errors import InvalidSpec, Location, listing
from fitserve.learning.context import Recipe
from fitserve.learning.preparation import takes_sparse
from fitserve.learning.splits import count_splits, usual_kind
from fitserve.schemas.datasets import Column
from fitserve.schemas.spec import CrossValidation, TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable

MOST_INFERRED_CLASSES = 20
FEWEST_ROWS_OF_AN_IDENTIFIER = 20
IDENTIFIER_NAME = re.compile(r"(^|[\W_])(?i:id|key|no|nr|number|index|code|ref)$|[a-z](Id|ID)$|^Unnamed: 0$")
DENSE_LIMITS = ("encode", "one_hot", "max_levels", 250), ("text", "tfidf", "max_features", 300)
PARTS: dict[str, catalogue.Role] = {"encode": "encoder", "scale": "scaler", "text": "vectoriser"}


def infer_task(spec: TrainSpec, table: StoredTable) -> str:
    if not spec.targets:
        raise InvalidSpec("Name the column to predict as `target`, or give a `task` that needs none.", loc=("target",))
    columns = [table.column(name, ("target",)) for name in spec.targets]
    few = all(c.type != "number" and (c.type != "integer" or c.distinct <= MOST_INFERRED_CLASSES) for c in columns)
    return "classification" if few else "regression"


def is_identifier(column: Column, rows: int) -> bool:
    present = rows - column.missing
    if column.distinct < present or present < FEWEST_ROWS_OF_AN_IDENTIFIER:
        return False
    if column.type == "integer":
        consecutive = int(column.max or 0) - int(column.min or 0) + 1 == present and column.min in (0, 1)
        return consecutive or bool(IDENTIFIER_NAME.search(column.name))
    return column.type == "category"


def left_out(spec: TrainSpec, table: StoredTable) -> dict[str, str]:
    """Each column that would not be a feature unless `features` named it, with the reason."""
    candidates, rows = candidate_columns(spec, table), table.dataset.rows
    reasons = {c.name: "empty" for c in candidates if not c.distinct}
    reasons |= {c.name: "constant" for c in candidates if c.distinct == 1 and not c.missing}
    identifiers = {c.name: "an identifier" for c in candidates if is_identifier(c, rows) and c.name != spec.order_by}
    return reasons | identifiers if len(reasons) + len(identifiers) < len(candidates) else reasons


def reserved(spec: TrainSpec) -> dict[str, str]:
    """The columns that have another use, with the field that names them."""
    uses = [*((name, "target") for name in spec.targets), (spec.weight, "weight"), (spec.group, "group")]
    uses += [(spec.action, "action"), (spec.propensity, "propensity")]
    return {name: use for name, use in uses if name is not None}


def candidate_columns(spec: TrainSpec, table: StoredTable) -> list[Column]:
    unused = {*reserved(spec), *spec.exclude}
    return [column for column in table.dataset.columns if column.name not in unused]


def resolve_features(spec: TrainSpec, table: StoredTable) -> list[str]:
    """The features, in the table's order."""
    uses = reserved(spec)
    named = {"exclude": spec.exclude, "features": spec.features or [], "order_by": [spec.order_by or ""]}
    for name, use in [*uses.items(), *((name, use) for use, names in named.items() for name in names if name)]:
        table.column(name, (use,))
    for name in spec.features or []:
        if name in uses:
            raise InvalidSpec(f"{name!r} is the {uses[name]}, so it cannot be a feature too.", loc=("features",))
    dropped = {} if spec.features else left_out(spec, table)
    wanted = set(spec.features or table.columns) - set(dropped)
    features = [column.name for column in candidate_columns(spec, table) if column.name in wanted]
    if not features:
        why = f" These are empty or constant: {listing(list(dropped))}." if dropped else ""
        raise InvalidSpec(f"No column is left to learn from.{why}", loc=("features",))
    return features


def bound_width(settings: dict[str, Any], given: dict[str, Any]) -> None:
    """Keep a dense matrix narrow, unless the spec sets the limits itself."""
    for name, kind, limit, most in DENSE_LIMITS:
        asked = given[name].get("params", {}) if isinstance(given.get(name), dict) else {}
        if settings[name]["kind"] == kind and limit not in asked:
            settings[name]["params"][limit] = min(settings[name]["params"][limit] or most, most)


def resolve_recipe(recipe: Recipe, task: str, loc: Location = ()) -> Recipe:
    """Check an estimator and its preprocessing, and fill in what suits it."""
    estimator = catalogue.resolve("estimator", recipe["estimator"], task, (*loc, "estimator"))
    entry = catalogue.find("estimator", estimator["kind"], task)
    given = {name: value for name, value in (recipe.get("preprocessing") or {}).items() if value is not None}
    steps, loc = given.get("steps", []), (*loc, "preprocessing")
    settings: dict[str, Any] = (SCALED if steps else entry.preprocessing(estimator["params"])) | given
    settings |= {name: catalogue.resolve(role, settings[name], task, (*loc, name)) for name, role in PARTS.items()}
    gaps = settings["impute"] == "none" and not catalogue.find("scaler", settings["scale"]["kind"], task).missing
    if gaps and (steps or not catalogue.able("estimator", estimator, task, "missing")):
        user = "Steps" if steps else repr(entry.kind)
        raise InvalidSpec(f"{user} cannot take missing values. Choose another `impute`.", loc=(*loc, "impute"))
    settings["steps"] = [catalogue.resolve("step", step, task, (*loc, "steps", i)) for i, step in enumerate(steps)]
    resolved = {"preprocessing": settings, "estimator": estimator}
    if not takes_sparse(resolved, task):
        bound_width(settings, given)
    return resolved


def training_rows(spec: TrainSpec, rows: int) -> int:
    """`rows` counts the usable rows, before the holdout is set aside."""
    return rows - math.ceil(rows * spec.holdout.fraction) if spec.holdout and spec.holdout.fraction else rows


def resolve_cv(spec: TrainSpec, rows: int, settings: Settings, candidates: int = 1) -> CrossValidation | None:
    rows = training_rows(spec, rows)
    if rows < 2:
        raise InvalidSpec("Fewer than two rows are left to train on. Send more, or set `holdout` to null.")
    if spec.cv is None:
        return None
    kind = spec.cv.kind or usual_kind(spec.task == "classification", bool(spec.group), bool(spec.order_by))
    cv = spec.cv.model_copy(update={"kind": kind})
    least = {"leave_one_out": 2, "leave_p_out": cv.p + 1, "time_series": cv.folds + 1, "shuffle_split": 2}
    faults = {
        "`order_by` needs the kind 'time_series'": spec.order_by and kind != "time_series",
        "'group_kfold' needs `group`": kind == "group_kfold" and not spec.group,
        f"{kind!r} would split a `group`": spec.group and kind.startswith("leave"),
        "'stratified_kfold' needs classes": kind == "stratified_kfold" and spec.task != "classification",
        "`repeats` needs shuffled k-fold splits": cv.repeats > 1 and not (cv.shuffle and kind.endswith("kfold")),
        f"{rows} training rows are too few; lower `folds` or set `cv` to null": rows < least.get(kind, cv.folds),
    }
    for fault, found in faults.items():
        if found:
            raise InvalidSpec(f"Cannot cross-validate: {fault}.", loc=("cv",))
    if count_splits(cv, rows) * candidates > settings.max_fits:
        raise InvalidSpec(
            f"This needs more than {settings.max_fits:,} fits. Use fewer splits or candidates.", loc=("cv",)
        )
    return cv
