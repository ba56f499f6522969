"""Checking a classification or regression spec against its table, and filling in its defaults."""

from functools import partial

from fitserve import catalogue
from fitserve.errors import InvalidSpec
from fitserve.learning.auto import resolve_auto
from fitserve.learning.candidates import resolve_search
from fitserve.learning.feasible import check_feasible
from fitserve.learning.metrics import RANKING_METRICS
from fitserve.learning.resolving import resolve_cv, resolve_features, resolve_recipe, training_rows
from fitserve.learning.splits import count_splits
from fitserve.learning.study import open_study, recipe_of
from fitserve.learning.targets import (
    check_class_weights,
    check_target,
    check_weight,
    resolve_metric,
    resolve_positive_label,
)
from fitserve.learning.task import Order
from fitserve.schemas.spec import Component, Search, TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable

OTHER_TASKS = {"horizon": "forecasting", "season": "forecasting"}
OTHER_TASKS |= {"action": "bandit", "propensity": "bandit", "exploration": "bandit"}
SELF_CHOOSING = "auto", "blend"
MOST_TARGETS = 1000
TINY_TABLE, MOST_ROWS_REHEARSED = 100, 200_000


def check_fields(spec: TrainSpec, table: StoredTable) -> None:
    task = str(spec.task)
    for name, other in OTHER_TASKS.items():
        if getattr(spec, name) is not None:
            raise InvalidSpec(f"`{name}` is not used in {task}. Remove it, or set `task` to {other!r}.", loc=(name,))
    if not 0 < len(set(spec.targets)) == len(spec.targets) <= MOST_TARGETS:
        detail = (
            f"{task.capitalize()} needs a `target`: one column, or a list of up to {MOST_TARGETS:,} different ones."
        )
        raise InvalidSpec(detail, loc=("target",))
    for name in spec.targets:
        check_target(name, task, table)
        for use in "weight", "group":
            if getattr(spec, use) == name:
                raise InvalidSpec(f"{name!r} is the target, so it cannot be the `{use}` too.", loc=(use,))
    if len(spec.targets) > 1 and catalogue.find("estimator", spec.estimator.kind, task, ("estimator",)).unlabelled:
        raise InvalidSpec(f"{spec.estimator.kind!r} takes one target.", loc=("target",))


def checked_search(search: Search, spec: TrainSpec, table: StoredTable, rows: int, settings: Settings) -> Search:
    if spec.cv is None or spec.estimator.kind in SELF_CHOOSING:
        raise InvalidSpec("A search needs `cv`, and an estimator other than 'auto' or 'blend'.", loc=("search",))
    one_row = spec.cv.kind == "leave_one_out" or (spec.cv.kind == "leave_p_out" and spec.cv.p == 1)
    if one_row and spec.metric in (*RANKING_METRICS, "r2"):
        raise InvalidSpec(f"{spec.metric} is undefined on folds of one row. Choose another `metric`.", loc=("metric",))
    splits = count_splits(spec.cv, training_rows(spec, rows))
    most = settings.max_fits // (splits * (splits + 1) if spec.cv.nested else splits)
    check = partial(check_feasible, spec=spec, table=table, memory=settings.job_memory_bytes)
    return resolve_search(search, recipe_of(spec), str(spec.task), spec.seed, most, check)


def rehearse_splits(spec: TrainSpec, table: StoredTable) -> None:
    """Make the splits now where they may well be impossible, and where that is quick."""
    constrained, rows = spec.group or spec.order_by, table.dataset.rows
    many = spec.cv is not None and count_splits(spec.cv, rows) > TINY_TABLE
    if not many and rows <= (MOST_ROWS_REHEARSED if constrained else TINY_TABLE):
        features = spec.features if spec.preprocessing.impute == "drop_rows" else []
        open_study(Order(spec.model_copy(update={"features": features}), {}, table))


def resolve_supervised(spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
    check_fields(spec, table)
    filled = {"features": resolve_features(spec, table), "positive_label": resolve_positive_label(spec, table)}
    recipe = resolve_recipe(recipe_of(spec), str(spec.task))
    plain = spec.estimator.kind not in SELF_CHOOSING
    if not plain:
        spec, recipe = resolve_auto(spec.model_copy(update={"estimator": Component(**recipe["estimator"])}), table), {}
    spec = TrainSpec.model_validate(spec.model_dump() | filled | recipe)
    check_weight(spec, table)
    check_class_weights(spec, table)
    rows = table.dataset.rows - max(table.column(name).missing for name in spec.targets)
    spec = spec.model_copy(update={"metric": resolve_metric(spec), "cv": resolve_cv(spec, rows, settings)})
    if spec.search:
        spec.search = checked_search(spec.search, spec, table, rows, settings)
    elif plain:
        check_feasible(recipe, spec, table, settings.job_memory_bytes)
    rehearse_splits(spec, table)
    return spec
