"""The rows and splits of a job whose target, if it has one, serves only to score."""

import numpy as np
import polars as pl

from fitserve.errors import InvalidSpec
from fitserve.learning.data import Columns, Problem, Truth, encode
from fitserve.learning.splits import hold_out, make_splits
from fitserve.learning.study import Study, as_classes, ranks
from fitserve.learning.task import Order
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.reader import conform


def truth_in(frame: pl.DataFrame, spec: TrainSpec) -> Truth:
    """Rows without a label have the place after the last class, and where there is no target all rows have."""
    weights = frame[spec.weight].to_numpy().astype(float) if spec.weight and spec.weight in frame else None
    if not spec.targets or frame[spec.targets[0]].dtype.is_float():
        return Truth(np.zeros(frame.height, np.int32), weights=weights)
    target = frame[spec.targets[0]]
    labels, codes = encode(target.drop_nulls())
    if spec.positive_label is not None and spec.positive_label not in labels.tolist():
        labels = np.array([*labels.tolist(), spec.positive_label])
    y = np.full(frame.height, len(labels))
    y[target.is_not_null().to_numpy()] = codes
    positive = None if spec.positive_label is None else labels.tolist().index(spec.positive_label)
    return Truth(y, as_classes(labels), positive, weights)


def labelled_places(truth: Truth) -> np.ndarray:
    return np.flatnonzero(truth.y < (0 if truth.classes is None else len(truth.classes)))


def needed_columns(spec: TrainSpec) -> list[str]:
    names = *(spec.features or []), *spec.targets, spec.weight, spec.group, spec.order_by
    return list(dict.fromkeys(name for name in names if name))


def complete(frame: pl.DataFrame, spec: TrainSpec) -> np.ndarray:
    """The places of the rows that the spec's `impute` keeps."""
    kept = np.ones(frame.height, bool)
    for name in (spec.features or []) if spec.preprocessing.impute == "drop_rows" else []:
        kept &= frame[name].is_not_null().to_numpy()
    return np.flatnonzero(kept)


def study_of(order: Order, frame: pl.DataFrame) -> Study:
    """`frame` has the `needed_columns` of the order's table, or of a sample of it."""
    spec, table_rows = order.spec, complete(frame, order.spec)
    if len(table_rows) < 2:
        raise InvalidSpec("Fewer than two rows are complete. Choose another `preprocessing.impute`.")
    frames = [frame if len(table_rows) == frame.height else frame[table_rows]]
    if order.holdout is not None:
        other = conform(order.holdout.read(), [order.table.column(name).feature() for name in frame.columns])
        frames.append(other[complete(other, spec)])
    frame = pl.concat(frames, how="vertical_relaxed")
    columns = Columns.of(frame, [order.table.column(name).feature() for name in spec.features or []])
    sides = ranks(frame, spec.group), ranks(frame, spec.order_by)
    problem = Problem(str(spec.task), columns, truth_in(frame, spec), spec.seed, *sides)
    return split_study(order, frame, table_rows, problem, frame.height)


def split_study(order: Order, frame: pl.DataFrame, table_rows: np.ndarray, problem: Problem, count: int) -> Study:
    """Of the problem's `count` rows, those past `table_rows` come from a holdout table."""
    spec = order.spec
    training, holdout = np.split(np.arange(count), [len(table_rows)])
    if spec.holdout and spec.holdout.fraction:
        training, holdout = hold_out(problem, training, spec.holdout.fraction)
    splits = make_splits(spec.cv, problem, training) if spec.cv else []
    return Study(order, frame, table_rows, problem, training, holdout, splits)
