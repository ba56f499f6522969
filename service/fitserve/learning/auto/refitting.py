"""Fitting the chosen members on all the training rows. One that runs out of time stops, and says at what size."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from lightgbm.callback import EarlyStopException

from fitserve.catalogue.entry import Params
from fitserve.learning.auto.stages import unfitted
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Problem, Rows
from fitserve.learning.estimators import fit_part
from fitserve.learning.estimators.averaged_mlp import Committee
from fitserve.learning.estimators.blend import Member, fit_member
from fitserve.learning.fitting import Single
from fitserve.learning.folds import attempt
from fitserve.learning.preparation import prepare

# However late it is, a growing model reaches this share of its planned size.
LEAST_SHARE = 0.2


@dataclass(frozen=True)
class Ground:
    problem: Problem
    rows: Rows
    scored: list[Rows]
    """The sets of rows that each member then predicts."""


@dataclass(frozen=True)
class Refit:
    member: Params
    seconds: float
    """For growing the model, but not past `deadline`."""
    deadline: float
    threads: int


@dataclass
class Refitted:
    member: Params
    """With the size that it reached, so that it can be fitted again without a clock."""
    fitted: Member | None = None
    said: list[np.ndarray] = field(default_factory=list)
    error: str | None = None


def boost_until(deadline: float, estimator: Params, matrix: Any, fit: Fit) -> tuple[Any, Params]:
    def watch(progress: Any) -> None:
        if time.time() > deadline and progress.iteration >= LEAST_SHARE * progress.end_iteration:
            raise EarlyStopException(progress.iteration, [])

    model, arguments = unfitted(estimator, fit)
    model.set_params(n_jobs=fit.threads).fit(matrix, fit.y, callbacks=[watch], **arguments)
    reached = {"n_estimators": model.best_iteration_ or model.n_estimators}
    return model.set_params(n_jobs=1, **reached), reached


def train_until(deadline: float, estimator: Params, matrix: Any, fit: Fit) -> tuple[Any, Params]:
    committee = Committee(estimator["params"], matrix, fit)
    for step in committee.train():
        if time.time() > deadline and step >= LEAST_SHARE * estimator["params"]["steps"]:
            break
    return committee.model(), {"steps": step}


STOPPABLE = {"lightgbm": boost_until, "averaged_mlp": train_until}


def fit_until(deadline: float, result: Refitted, recipe: Recipe, fit: Fit) -> Single:
    preparation, matrix = prepare(recipe, fit)
    fit, estimator = replace(fit, categorical=preparation.categorical()), recipe["estimator"]
    if estimator["kind"] not in STOPPABLE:
        return Single(preparation, fit_part("estimator", estimator, matrix, fit), fit.classes)
    model, reached = STOPPABLE[estimator["kind"]](deadline, estimator, matrix, fit)
    result.member = result.member | {"estimator": estimator | {"params": estimator["params"] | reached}}
    return Single(preparation, model, fit.classes)


def run_refit(ground: Ground, refit: Refit) -> Refitted:
    result, fit = Refitted(refit.member), Fit(ground.problem, ground.rows, final=True, threads=refit.threads)
    fitter = partial(fit_until, min(time.time() + refit.seconds, refit.deadline), result)
    with attempt() as guard:
        fitted = fit_member(refit.member, fit, fitter)
        result.said = [fitted.says(ground.problem.columns, rows) for rows in ground.scored]
        result.fitted = fitted
    result.error = guard.error
    return result
