"""Squared error, split into what all fits of a recipe get wrong and what changes with the sample."""

from dataclasses import dataclass

import numpy as np

from fitserve.errors import InvalidInput, JobFailed
from fitserve.learning.analyses import Case, Kind, Result, require_refittable
from fitserve.learning.context import Recipe
from fitserve.learning.data import Problem, Rows
from fitserve.learning.folds import Fold, Trial, evenly, run_trial
from fitserve.learning.output import Output
from fitserve.learning.splits import Split, hold_out
from fitserve.schemas.analyses import BiasVariance
from fitserve.schemas.models import ModelInfo

MOST_TEST_ROWS, TEST_FRACTION = 10_000, 0.2


@dataclass(frozen=True)
class Bootstrap:
    problem: Problem
    recipe: Recipe
    train: Rows
    test: Rows


def run_round(plan: Bootstrap, number: int) -> Fold:
    """Fit on rows, or whole groups, drawn with replacement."""
    groups, random = plan.problem.groups, np.random.default_rng([plan.problem.seed, number])
    units = np.arange(len(plan.train)) if groups is None else np.unique(groups[plan.train], return_inverse=True)[1]
    count = units.max() + 1
    drawn = np.repeat(plan.train, np.bincount(random.integers(count, size=count), minlength=count)[units])
    return run_trial(plan.problem, Trial(plan.recipe, Split(drawn, plan.test, drawn)))


def as_points(output: Output, classes: np.ndarray | None) -> np.ndarray:
    """A line for each row, whose squared distance from the truth's is the squared error or the Brier score."""
    if classes is None:
        return output.values[:, None]
    chances = output.values[:, None] == np.arange(len(classes)) if output.proba is None else output.proba
    return chances[:, 1:] * 1.0 if len(classes) == 2 else chances * 1.0


def check(info: ModelInfo, request: BiasVariance) -> None:
    require_refittable(info, request)
    if len(info.targets) > 1:
        raise InvalidInput("`bias_variance` needs a model with one target.", loc=("kind",))


def bias_variance(case: Case, request: BiasVariance) -> Result:
    study, problem = case.study, case.study.problem
    held = len(study.holdout)
    train, test = (study.training, study.holdout) if held else hold_out(problem, study.training, TEST_FRACTION)
    plan = Bootstrap(problem, case.recipe, train, evenly(test, MOST_TEST_ROWS))
    truth = problem.take(plan.test)
    actual = as_points(Output(truth.y), truth.classes)
    total, squares, rounds, fault = np.zeros(actual.shape), np.zeros(actual.shape), 0, None
    for done, (_, fold) in enumerate(case.runner.map(run_round, plan, range(request.rounds)), 1):
        case.runner.report(0.95 * done / request.rounds, "fitting")
        if fold.error or fold.output is None:
            fault = fold.error
            continue
        errors = as_points(fold.output, truth.classes) - actual
        total, squares, rounds = total + errors, squares + errors**2, rounds + 1
    if rounds < 2:
        raise JobFailed(f"The model could not be fitted on bootstrap samples: {fault}")
    bias2, error = (
        float(np.average(part.sum(axis=1), weights=truth.weights)) for part in ((total / rounds) ** 2, squares / rounds)
    )
    figures = {"bias2": bias2, "variance": max(error - bias2, 0.0), "error": error}
    return figures | {"metric": "mse" if truth.classes is None else "brier", "rounds": rounds, "rows": len(plan.test)}


ANALYSES = [Kind("bias_variance", bias_variance, check)]
