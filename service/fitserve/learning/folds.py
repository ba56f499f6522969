"""The tasks that a runner hands out: fit a recipe on some rows and score it on others."""

import time
import warnings
from dataclasses import dataclass, field

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Problem, Rows
from fitserve.learning.fitting import Fitted, fit_recipe
from fitserve.learning.metrics import measure
from fitserve.learning.output import Output
from fitserve.learning.splits import Split
from fitserve.schemas.common import Metrics

MOST_TRAINING_ROWS_SCORED = 20_000


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    split: Split
    final: bool = False
    """Keep the model, and score it on its training rows too."""
    threads: int = 1


@dataclass
class Fold:
    """How a trial went."""

    output: Output | None = None
    """For the split's test rows."""
    metrics: Metrics = field(default_factory=dict)
    seconds: float = 0.0
    converged: bool = True
    error: str | None = None
    fitted: Fitted | None = None
    train_rows: Rows | None = None
    """The training rows that were scored: all, or an even sample of a large table's."""
    train_output: Output | None = None


def evenly(rows: Rows, most: int) -> Rows:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def reason(error: Exception) -> str:
    return " ".join(str(error).split())[:500] or type(error).__name__


def run_trial(problem: Problem, trial: Trial) -> Fold:
    fold, started = Fold(), time.perf_counter()
    train, test = trial.split.training(), trial.split.test
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            fitted = fit_recipe(trial.recipe, Fit(problem, train, trial.final, trial.threads))
            if len(test):
                fold.output = fitted.output(problem.columns, test)
                fold.metrics = measure(problem.take(test), fold.output)
            if trial.final:
                fold.fitted, fold.train_rows = fitted, evenly(train, MOST_TRAINING_ROWS_SCORED)
                fold.train_output = fitted.output(problem.columns, fold.train_rows)
        except MemoryError:
            raise
        except Exception as error:  # A library may refuse data or parameters with any class of error.
            fold.error = reason(error)
    fold.converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    fold.seconds = time.perf_counter() - started
    return fold
