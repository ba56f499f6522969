"""Checking at submit that a method can do what is asked with this table."""

from fitserve.catalogue import Impossible
from fitserve.errors import InvalidSpec, suggest
from fitserve.learning.context import Recipe
from fitserve.learning.feasible import MOST_PREPARED_COLUMNS, Shape, encoded_width, width_after
from fitserve.learning.limits import check_size
from fitserve.learning.resolving import training_rows
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable

COUNTS_OF_ROWS = "n_clusters", "n_components", "n_neighbors", "min_cluster_size", "min_samples", "perplexity"
BELOW_THE_ROWS = "n_neighbors", "perplexity"
WITHIN_THE_COLUMNS = "auto", "pca", "incremental_pca", "svd", "lle"
MOST_LABELS = 1000


def check_recipe(spec: TrainSpec, table: StoredTable, recipe: Recipe) -> None:
    """Refuse the spec's own recipe, or a candidate of its search, where the table rules it out."""
    rows, settings = training_rows(spec, table.dataset.rows), recipe["preprocessing"]
    check_size(recipe, str(spec.task), table.dataset.rows if spec.refit else rows)
    if settings["encode"]["kind"] == "target":
        detail = f"{spec.task} learns nothing from a target, so it cannot encode by one."
        raise InvalidSpec(detail, loc=("preprocessing", "encode"))
    kind, params = recipe["estimator"]["kind"], recipe["estimator"]["params"]
    unused = "n_neighbors" if params.get("affinity") == "rbf" else None
    for name in COUNTS_OF_ROWS:
        value = params.get(name)
        if name != unused and isinstance(value, int | float) and value + (name in BELOW_THE_ROWS) > rows:
            detail = f"{kind!r} cannot have `{name}` of {value:,g} with {rows:,} training rows. Lower it."
            raise Impossible(detail, loc=("estimator", "params", name))
    count, width = params.get("n_components"), most_columns(recipe, spec.features or [], table)
    for step in settings["steps"]:
        width = width_after(step, Shape(rows, width, 0))
        if width > MOST_PREPARED_COLUMNS:
            detail = f"{step['kind']!r} would make over {MOST_PREPARED_COLUMNS:,} columns. Select columns first."
            raise Impossible(detail, loc=("preprocessing", "steps"))
    if kind in WITHIN_THE_COLUMNS and isinstance(count, int) and count > width:
        detail = f"`n_components` is {count:,}, but the features make only {width:,} columns. Lower it."
        raise Impossible(detail, loc=("estimator", "params", "n_components"))


def most_columns(recipe: Recipe, features: list[str], table: StoredTable) -> int:
    """The most columns that the features can have once encoded."""
    settings = recipe["preprocessing"]
    return sum(encoded_width(table.column(name), settings, 1) for name in features)


def check_labels(spec: TrainSpec, table: StoredTable) -> None:
    """A target here is a column of known groups."""
    if len(spec.targets) > 1:
        raise InvalidSpec(f"{spec.task} takes at most one `target`, which is used only to score.", loc=("target",))
    for column in (table.column(name, ("target",)) for name in spec.targets):
        if column.type in ("number", "datetime") or not 2 <= column.distinct <= MOST_LABELS:
            raise InvalidSpec(
                f"The target of {spec.task} holds known groups, 2 to {MOST_LABELS:,} of them, but {column.name!r} has "
                f"{column.distinct:,} values of type {column.type}. To leave it out, name it in `exclude`.",
                loc=("target",),
            )


def refuse_unused(spec: TrainSpec, *fields: str) -> None:
    for name in (*fields, "horizon", "action", "propensity", "season", "exploration", "budget_s"):
        if getattr(spec, name) is not None:
            raise InvalidSpec(f"`{name}` has no use in this {spec.task} job. Remove it.", loc=(name,))


def choose_metric(spec: TrainSpec, names: list[str]) -> str | None:
    if spec.metric is not None and spec.metric not in names:
        hint = suggest(spec.metric, names) if names else "Name a `target` to score against."
        raise InvalidSpec(f"This {spec.task} job has no metric {spec.metric!r:.80}. {hint}", loc=("metric",))
    if not names and (spec.search or spec.promote == "if_better"):
        detail = f"Choosing between {spec.task} models needs a `target` to score against."
        raise InvalidSpec(detail, loc=("target",))
    return spec.metric or next(iter(names), None)
