"""A supervised job's rows and splits, and what has been learned from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fitserve import catalogue
from fitserve.errors import InvalidSpec
from fitserve.learning.context import Recipe
from fitserve.learning.data import Columns, Problem, Rows, Truth, encode
from fitserve.learning.folds import Fold
from fitserve.learning.splits import Split, hold_out, make_splits
from fitserve.learning.targets import usual_positive
from fitserve.learning.task import Order
from fitserve.schemas.common import Label
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Contender, SearchResult
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.reader import conform


@dataclass(frozen=True)
class Study:
    order: Order
    frame: pl.DataFrame
    """The usable rows of the table, followed by those of a separate holdout table."""
    table_rows: np.ndarray
    """Where each of the former stands in the table."""
    problem: Problem
    training: Rows
    holdout: Rows
    splits: list[Split]

    @property
    def spec(self) -> TrainSpec:
        return self.order.spec


@dataclass
class Choice:
    """The recipe to serve, and how it was chosen."""

    recipe: Recipe
    folds: list[Fold] | None = None
    """Its results on the study's splits, where choosing has them already."""
    final: Fold | None = None
    """Its final trial, likewise."""
    biased: bool = False
    search: SearchResult | None = None
    leaderboard: list[Contender] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    splits: list[Split] | None = None
    """The splits that `folds` belong to, where they cover only a sample of a large table."""


@dataclass(frozen=True)
class Run:
    """A finished study, as checks and findings see it."""

    study: Study
    choice: Choice
    folds: list[Fold]
    """One for each split."""
    scored: Fold
    """Fitted on the training rows and scored on the holdout."""
    served: Fold
    """The same, unless the spec asks for a refit."""


def recipe_of(spec: TrainSpec) -> Recipe:
    return spec.model_dump(include={"preprocessing", "estimator"})


def as_classes(labels: np.ndarray) -> np.ndarray:
    return labels.astype(str) if labels.dtype == object else labels


def truth_of(frame: pl.DataFrame, spec: TrainSpec, positive_label: Label | None) -> Truth:
    weights = frame[spec.weight].to_numpy().astype(float) if spec.weight else None

    def of(target: pl.Series) -> Truth:
        if spec.task != "classification":
            return Truth(target.to_numpy().astype(float), weights=weights)
        labels, codes = encode(target.cast(pl.Int64) if target.dtype.is_float() else target)
        if len(spec.targets) > 1:
            # Words stay objects, or the artifact would turn the other targets' numbers into words too.
            return Truth(codes, labels, usual_positive(labels.tolist()), weights)
        if positive_label is not None and positive_label not in labels.tolist():
            raise InvalidSpec(f"No usable row has the positive label {positive_label!r}.", loc=("positive_label",))
        positive = None if positive_label is None else labels.tolist().index(positive_label)
        return Truth(codes, as_classes(labels), positive, weights)

    return Truth.stack([of(frame[name]) for name in spec.targets])


def ranks(frame: pl.DataFrame, name: str | None) -> np.ndarray | None:
    """Each row's rank by a column. Missing values share the lowest."""
    return None if name is None else frame[name].rank("dense").fill_null(0).to_numpy().astype(np.int64)


def usable(frame: pl.DataFrame, spec: TrainSpec) -> np.ndarray:
    needed = [*spec.targets, *((spec.features or []) if spec.preprocessing.impute == "drop_rows" else [])]
    return np.flatnonzero(np.logical_and.reduce([frame[name].is_not_null().to_numpy() for name in needed]))


def unlabelled(frame: pl.DataFrame, spec: TrainSpec) -> pl.DataFrame:
    """The rows without a target, for an estimator that learns from them."""
    if not catalogue.find("estimator", spec.estimator.kind, str(spec.task)).unlabelled:
        return frame.clear()
    spare = frame.filter(frame[spec.targets[0]].is_null())
    return spare.drop_nulls(spec.features) if spec.preprocessing.impute == "drop_rows" else spare


def open_study(order: Order) -> Study:
    spec, table = order.spec, order.table
    names = [name for name in (*(spec.features or []), *spec.targets, spec.weight, spec.group, spec.order_by) if name]
    frame = table.read(names)
    table_rows, spare = usable(frame, spec), unlabelled(frame, spec)
    frame = frame if len(table_rows) == frame.height else frame[table_rows]
    if not frame.height:
        raise InvalidSpec("No row is complete. Choose another `preprocessing.impute`.")
    if order.holdout is not None:
        other = conform(order.holdout.read(), [table.column(name).feature() for name in frame.columns])
        frame = pl.concat([frame, other[usable(other, spec)]], how="vertical_relaxed")
    features: list[Feature] = [table.column(name).feature() for name in spec.features or []]
    truth = truth_of(frame, spec, spec.positive_label)
    whole = pl.concat([frame, spare], how="vertical_relaxed") if spare.height else frame
    groups, moments = ranks(whole, spec.group), ranks(whole, spec.order_by)
    columns, spare_rows = Columns.of(whole, features), np.arange(frame.height, whole.height)
    problem = Problem(str(spec.task), columns, truth, spec.seed, groups, moments, spare_rows)
    training, holdout = np.arange(len(table_rows)), np.arange(len(table_rows), frame.height)
    if spec.holdout and spec.holdout.fraction:
        training, holdout = hold_out(problem, training, spec.holdout.fraction)
    splits = make_splits(spec.cv, problem, training) if spec.cv else []
    return Study(order, frame, table_rows, problem, training, holdout, splits)
