"""Logged rows, and the chance that each one's action had."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fitserve.catalogue.entry import CLASSIFICATION, REGRESSION
from fitserve.errors import InvalidTable
from fitserve.learning.context import Fit
from fitserve.learning.data import Columns, Problem, Rows, Truth, encode
from fitserve.learning.fitting import fit_recipe
from fitserve.learning.folds import evenly
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.study import ranks
from fitserve.schemas.datasets import Feature
from fitserve.schemas.spec import TrainSpec

FEWEST_ROWS_TO_MODEL, MOST_ROWS_MODELLED, ROWS_JUDGED = 100, 10_000, 4000
LEAST_PROPENSITY = 0.02
"""As a share of an even chance. A lower estimate would let one row decide the value."""
LOGGERS = (
    {"kind": "logistic"},
    {"kind": "lightgbm", "params": {"n_estimators": 40, "num_leaves": 6, "learning_rate": 0.15, "reg_lambda": 3.0}},
)


def complete(frame: pl.DataFrame, spec: TrainSpec) -> np.ndarray:
    """The rows that have both an action and a reward."""
    rows = np.flatnonzero((frame[spec.targets[0]].is_not_null() & frame[str(spec.action)].is_not_null()).to_numpy())
    if not len(rows):
        raise InvalidTable(f"No row has both {spec.action!r} and {spec.target!r}.")
    return rows


def logged_propensities(column: pl.Series) -> np.ndarray:
    values = column.cast(pl.Float64, strict=False).to_numpy()
    if len(wrong := np.flatnonzero(~((values > 0) & (values <= 1)))):
        detail = (
            f"Propensity {column.name!r} must be above 0 and at most 1, but a row has {column[int(wrong[0])]!r:.80}."
        )
        raise InvalidTable(detail, column=column.name)
    return values


def estimate_propensities(problem: Problem, actions: np.ndarray, count: int) -> np.ndarray:
    """The actions' frequencies, or a classifier that predicts them clearly better. No row's own action is fitted on."""
    rows, best = np.arange(len(actions)), (np.bincount(actions) / len(actions))[actions]
    if len(rows) < FEWEST_ROWS_TO_MODEL or not problem.columns.features:
        return best
    problem = replace(problem, task=CLASSIFICATION, truth=Truth(actions, np.arange(count)), groups=None, order=None)
    halves = np.array_split(np.random.default_rng(problem.seed).permutation(rows), 2)
    if min(len(np.unique(actions[evenly(half, MOST_ROWS_MODELLED)])) for half in halves) < 2:
        return best

    def said(fitted: Any, rows: Rows) -> np.ndarray:
        return (
            fitted.output(problem.columns, rows)
            .proba[np.arange(len(rows)), actions[rows]]
            .clip(LEAST_PROPENSITY / count)
        )

    for logger in LOGGERS:
        recipe, judged = resolve_recipe({"estimator": logger}, CLASSIFICATION), halves[1][:ROWS_JUDGED]
        first = fit_recipe(recipe, Fit(problem, evenly(halves[0], MOST_ROWS_MODELLED)))
        gains = np.log(said(first, judged) / best[judged])
        if gains.mean() > gains.std() / np.sqrt(len(gains)):
            second = fit_recipe(recipe, Fit(problem, evenly(halves[1], MOST_ROWS_MODELLED)))
            best[halves[0]], best[halves[1]] = said(second, halves[0]), said(first, halves[1])
    return best


@dataclass(frozen=True)
class Log:
    problem: Problem
    """The contexts, with the rewards as the truth."""
    labels: list[Any]
    actions: np.ndarray
    """Places in `labels`."""
    propensities: np.ndarray

    @classmethod
    def of(cls, frame: pl.DataFrame, spec: TrainSpec, features: Sequence[Feature], known: Sequence[Any] = ()) -> "Log":
        """The frame's rows are `complete`. Actions other than the `known` ones follow them in `labels`."""
        problem, (found, codes) = problem_of(frame, spec, features), encode(frame[str(spec.action)])
        labels = list(dict.fromkeys([*known, *found.tolist()]))
        if spec.propensity:
            propensities = logged_propensities(frame[spec.propensity])
        else:
            propensities = estimate_propensities(problem, codes, len(found))
        return cls(problem, labels, np.array([labels.index(label) for label in found.tolist()])[codes], propensities)


def problem_of(frame: pl.DataFrame, spec: TrainSpec, features: Sequence[Feature]) -> Problem:
    groups, moments = (ranks(frame, name if name in frame.columns else None) for name in (spec.group, spec.order_by))
    rewards = Truth(frame[spec.targets[0]].to_numpy().astype(float))
    return Problem(REGRESSION, Columns.of(frame, features), rewards, spec.seed, groups, moments)
