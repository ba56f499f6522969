"""The tasks that a runner hands out: fit a recipe without its target, and measure it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from fitserve.learning.context import Fit
from fitserve.learning.data import Problem, Rows, Truth
from fitserve.learning.estimators import fit_part
from fitserve.learning.fitting import Single
from fitserve.learning.folds import Fold, Trial, attempt
from fitserve.learning.output import Output
from fitserve.learning.preparation import prepare
from fitserve.learning.unsupervised.view import View, drawn
from fitserve.schemas.common import Metrics


@dataclass
class Sketch:
    """What is worked out about a final model while its matrix is at hand. Plain data only."""

    details: dict[str, Any] = field(default_factory=dict)
    """For the evaluation."""
    points: dict[str, Any] = field(default_factory=dict)
    """For the report's map: `x`, `y` and `group` of some training rows."""
    layout: dict[str, Any] = field(default_factory=dict)
    """What answering needs besides the fitted steps; it becomes the pipeline's `layout_`."""


@dataclass
class Outcome(Fold):
    train_metrics: Metrics = field(default_factory=dict)
    sketch: Sketch = field(default_factory=Sketch)


@contextmanager
def watched() -> Iterator[Outcome]:
    outcome = Outcome()
    with attempt() as fold:
        yield outcome
    outcome.error, outcome.converged = fold.error, fold.converged


@dataclass(frozen=True)
class Seen:
    """A fitted model and training rows of it."""

    single: Single
    problem: Problem
    rows: Rows
    view: View
    output: Output


class Judge(Protocol):
    most_rows_seen: int | None

    def apply(self, view: View) -> Output: ...

    def measure(self, view: View, output: Output, truth: Truth) -> Metrics: ...

    def sketch(self, seen: Seen) -> Sketch: ...


def blind(problem: Problem) -> Problem:
    """The problem with its weights but not its target."""
    assert problem.truth is not None
    return replace(problem, truth=Truth(np.zeros(len(problem.truth.y)), weights=problem.truth.weights))


def view_of(single: Single, problem: Problem, rows: Rows) -> View:
    source = replace(single.preparation, steps=[]).transform(problem.columns, rows)
    return View.through(source, [step for _, step in single.preparation.steps], single.model)


def fit_trial(problem: Problem, trial: Trial) -> tuple[Single, Any]:
    """The fitted model and the matrix of its training rows."""
    fit = Fit(blind(problem), trial.split.training(), trial.final, trial.threads)
    preparation, matrix = prepare(trial.recipe, fit)
    return Single(preparation, fit_part("estimator", trial.recipe["estimator"], matrix, fit), None), matrix


def try_recipe(
    shared: tuple[Judge, Problem], trial: Trial, fit: Callable[[Problem, Trial], tuple[Single, Any]] = fit_trial
) -> Outcome:
    """A trial without test rows is measured on its training rows."""
    (judge, problem), test = shared, trial.split.test
    with watched() as outcome:
        single, matrix = fit(problem, trial)
        if len(test):
            view = view_of(single, problem, test)
            outcome.output = judge.apply(view)
            outcome.metrics = judge.measure(view, outcome.output, problem.take(test))
        if trial.final or not len(test):
            rows = trial.split.training()
            places = drawn(len(rows), judge.most_rows_seen or len(rows), problem.seed)
            rows, matrix = (rows, matrix) if len(places) == len(rows) else (rows[places], matrix[places])
            steps = [step for _, step in single.preparation.steps]
            source = replace(single.preparation, steps=[]).transform(problem.columns, rows) if steps else matrix
            view = View(source, steps, matrix, single.model, places)
            output = judge.apply(view)
            outcome.train_metrics = judge.measure(view, output, problem.take(rows))
            outcome.metrics = outcome.metrics or outcome.train_metrics
            if trial.final:
                outcome.fitted, outcome.train_rows, outcome.train_output = single, rows, output
                outcome.sketch = judge.sketch(Seen(single, problem, rows, view, output))
    return outcome
