"""Checking the spec of a task that is built on any regressor."""

from collections.abc import Sequence
from typing import Any

from fitserve.catalogue.entry import REGRESSION
from fitserve.errors import InvalidSpec, suggest
from fitserve.learning.candidates import count_candidates, resolve_search
from fitserve.learning.context import Recipe
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.study import recipe_of
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable


def regressor(kind: str, **params: Any) -> Recipe:
    return resolve_recipe({"estimator": {"kind": kind, "params": params}}, REGRESSION)


def check_numeric_target(spec: TrainSpec, table: StoredTable) -> None:
    if len(spec.targets) != 1:
        raise InvalidSpec(f"The task {spec.task!r} needs one `target`.", loc=("target",))
    column = table.column(spec.targets[0], ("target",))
    if not column.distinct or column.type not in ("integer", "number", "boolean"):
        fault = f"is of type {column.type}" if column.distinct else "is empty"
        raise InvalidSpec(f"Target {column.name!r} {fault}, but the task {spec.task!r} needs numbers.", loc=("target",))
    for field in "weight", "positive_label":
        if getattr(spec, field) is not None:
            raise InvalidSpec(f"The task {spec.task!r} takes no `{field}`.", loc=(field,))


def resolve_regressor(spec: TrainSpec, settings: Settings) -> dict[str, Any]:
    """The spec's `preprocessing`, `estimator` and `search`."""
    if spec.estimator.kind == "blend":
        raise InvalidSpec(f"The task {spec.task!r} takes one regressor, or `auto`.", loc=("estimator",))
    recipe = resolve_recipe(recipe_of(spec), REGRESSION)
    if spec.search is None:
        return recipe
    return recipe | {"search": resolve_search(spec.search, recipe, REGRESSION, spec.seed, settings.max_fits)}


def check_fits(spec: TrainSpec, settings: Settings) -> None:
    """The spec is resolved already."""
    if spec.search and spec.cv is None:
        raise InvalidSpec("A `search` needs `cv`, and enough rows for it.", loc=("search",))
    candidates = count_candidates(spec.search) if spec.search else 1
    if spec.cv and spec.cv.folds * spec.cv.repeats * candidates > settings.max_fits:
        raise InvalidSpec(f"That is over {settings.max_fits:,} fits. Use fewer folds or candidates.", loc=("cv",))


def choose_metric(spec: TrainSpec, names: Sequence[str], usual: str) -> str:
    if spec.metric not in (None, *names):
        hint = suggest(str(spec.metric), names)
        raise InvalidSpec(f"The task {spec.task!r} has no metric {spec.metric!r:.80}. {hint}", loc=("metric",))
    return spec.metric or usual
