"""An update's rows, and the version that is made from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from fitserve.errors import InvalidTable, listing
from fitserve.learning.data import Columns, Problem, Truth, as_pandas, encode
from fitserve.learning.findings.levels import LEVELS
from fitserve.learning.folds import MOST_TRAINING_ROWS_SCORED, evenly
from fitserve.learning.metrics import as_loss
from fitserve.learning.output import Output, class_arrays, output_of
from fitserve.learning.results import SAMPLE_ROWS
from fitserve.learning.splits import hold_out
from fitserve.learning.study import ranks, usable
from fitserve.learning.targets import check_weight
from fitserve.learning.task import Loaded, Order, Trained, find_task
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Check, Evaluation, HoldoutScores
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.updates import Updated
from fitserve.tables.cells import match_columns
from fitserve.tables.reader import conform
from fitserve.tables.stored import StoredTable

ROWS_CHECKED = 1000
NOTABLE_LOSS = 0.03


def read_batch(info: ModelInfo, table: StoredTable, most: int | None = None, fitted_on: bool = True) -> pl.DataFrame:
    """The table in a model's column types, with the columns that weigh and split rows where it is `fitted_on`."""
    spec = info.spec
    columns = {column.name: column for column in find_task(spec.task).scored_columns(info)}
    if fitted_on and spec.weight:
        columns.setdefault(spec.weight, Feature(name=spec.weight, type="number"))
    for name in filter(None, (spec.group, spec.order_by)) if fitted_on else ():
        if name not in columns:
            columns[name] = table.column(name).feature()
    return conform(table.scan().slice(0, most).collect(), list(columns.values()))


def check_batch(info: ModelInfo, table: StoredTable) -> None:
    """Refuse rows that the model could not learn from."""
    spec = info.spec
    read_batch(info, table, ROWS_CHECKED)
    if spec.weight:
        check_weight(spec, table)
    if not spec.targets:
        return
    names = list(match_columns(spec.targets, table.columns).values())
    if info.classes is None and all(table.column(name).mean is not None for name in names):
        return
    values = conform(table.scan(names).unique().collect(), info.targets).drop_nulls()
    if values.is_empty():
        raise InvalidTable(f"No row has a value for the target {spec.target!r}.", column=spec.targets[0])
    classes = [] if info.classes is None else [info.classes] if len(spec.targets) == 1 else info.classes
    for column, known in zip(values, classes, strict=False):
        if new := sorted(set(column.to_list()) - set(known)):
            detail = f"Target {column.name!r} has classes that the model lacks: {listing(new)}. Train it afresh."
            raise InvalidTable(detail, column=column.name)


@dataclass(frozen=True)
class Batch:
    order: Order
    training: pl.DataFrame
    holdout: pl.DataFrame
    splits: np.ndarray
    """The split of each row of the table."""


def open_batch(parent: Loaded, order: Order) -> Batch:
    spec, frame = order.spec, read_batch(parent.info, order.table)
    rows = training = usable(frame, spec) if spec.targets else np.arange(frame.height)
    if not len(rows):
        raise InvalidTable(f"No row of {spec.dataset} has all that training needs.")
    held, splits = rows[:0], np.full(frame.height, "unused", object)
    if spec.holdout and spec.holdout.fraction:
        kept, truth = frame[rows], None
        if parent.info.classes and len(spec.targets) == 1:
            classes, codes = encode(kept[spec.targets[0]])
            truth = Truth(codes, classes)
        problem = Problem(
            str(spec.task), Columns.of(kept, []), truth, spec.seed, ranks(kept, spec.group), ranks(kept, spec.order_by)
        )
        training, held = (
            np.sort(rows[part]) for part in hold_out(problem, np.arange(len(rows)), spec.holdout.fraction)
        )
    splits[training], splits[held] = "train", "holdout"
    holdout = frame[held] if order.holdout is None else read_batch(parent.info, order.holdout, fitted_on=False)
    return Batch(order, frame[training], holdout, splits)


@dataclass
class Successor:
    """A new version before it is stored."""

    parent: Loaded
    info: ModelInfo
    artifact: Any
    ref: str = "The new version"

    def file(self, name: str) -> bytes | None:
        return self.parent.file(name)

    def output(self, frame: pl.DataFrame) -> Output:
        rows = as_pandas(pl.DataFrame([frame[feature.name] for feature in self.info.features]))
        return output_of(self.artifact, rows, class_arrays(self.info.classes))


def worse_than_parent(update: Updated, metric: str) -> Check | None:
    old, new = (update.before or {}).get(metric), (update.after or {}).get(metric)
    if old is None or new is None or as_loss(metric, new - old) <= NOTABLE_LOSS * abs(old):
        return None
    return Check(
        code="worse_than_parent",
        severity="warning",
        message=f"On the held-out rows its {metric} is {new:.4g}, and that of {update.parent} is {old:.4g}.",
        advice="Look for faults in the new rows, or update with a lower `learning_rate`.",
    )


def next_version(parent: Loaded, batch: Batch, model: Loaded) -> Trained:
    """`model` is the parent after it has learned the batch. Both are scored on the batch's held-out rows."""
    spec, task = batch.order.spec, find_task(batch.order.spec.task)
    changed = {"spec": spec, "requested_spec": batch.order.requested, "coefficients": None, "std_error_method": None}
    info = model.info.model_copy(update=changed, deep=True)
    seen = batch.training[evenly(np.arange(batch.training.height), MOST_TRAINING_ROWS_SCORED)]
    evaluation = Evaluation(
        task=task.name, metric=spec.metric, positive_label=spec.positive_label, train=task.score(model, seen)
    )
    update = Updated(parent=parent.ref, rows=batch.training.height)
    if batch.holdout.height:
        evaluation.holdout = HoldoutScores(**dict(task.score(model, batch.holdout)))
        update.holdout_rows, update.after = evaluation.holdout.rows, evaluation.holdout.metrics
        update.before = task.score(parent, batch.holdout).metrics
        evaluation.checks += filter(None, [worse_than_parent(update, str(spec.metric))])
    evaluation.details["update"] = update.model_dump()
    sample = pl.DataFrame([seen[column.name] for column in info.features or info.targets])
    record = pl.DataFrame({"row": np.arange(len(batch.splits)), "split": pl.Series(batch.splits, dtype=pl.String)})
    trained = Trained(model.artifact, info, evaluation, sample[evenly(np.arange(seen.height), SAMPLE_ROWS)], record)
    # The preprocessing is kept, so a level that is new in this batch stays unknown.
    trained.files[LEVELS] = parent.file(LEVELS) or orjson.dumps({})
    return trained
