"""The tasks that a runner hands out: fit a recipe on some rows and score it on others."""

import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

import numpy as np
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning

from fitserve.errors import JobFailed
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Problem, Rows
from fitserve.learning.fitting import Fitted, fit_recipe
from fitserve.learning.metrics import measure
from fitserve.learning.output import Output
from fitserve.learning.runner import Item, Light, Runner
from fitserve.learning.splits import Split
from fitserve.schemas.common import Metrics

MOST_TRAINING_ROWS_SCORED = 20_000
BATCHES_PER_CORE = 16
MOST_LIGHT_CELLS, MOST_UNTHREADED_COLUMNS = 50_000, 100
UNTHREADED_KINDS = {"linear", "ridge", "lasso", "elastic_net", "logistic", "naive_bayes", "decision_tree"}
LIGHT_KINDS = UNTHREADED_KINDS | {"knn", "kmeans", "pca", "svd", "incremental_pca"}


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


@contextmanager
def attempt() -> Iterator[Fold]:
    """A fold that records the block's time, its failure to converge, and its error."""
    fold, started = Fold(), time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        # scikit-learn installs every filter anew for each tree of a forest, so few filters are quicker.
        warnings.resetwarnings()
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            yield fold
        except MemoryError:
            raise
        except Exception as error:  # A library may refuse data or parameters with any class of error.
            fold.error = reason(error)
    fold.converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    fold.seconds = time.perf_counter() - started


def run_trial(problem: Problem, trial: Trial) -> Fold:
    train, test = trial.split.training(), trial.split.test
    with attempt() as fold:
        fitted = fit_recipe(trial.recipe, Fit(problem, train, trial.final, trial.threads))
        # Nearest neighbours do their work when asked. A forest's sum would depend on the order of its threads.
        lazy = trial.recipe["estimator"]["kind"] == "knn"
        with parallel_config("threading", n_jobs=trial.threads) if lazy else nullcontext():
            if len(test):
                fold.output = fitted.output(problem.columns, test)
                fold.metrics = measure(problem.take(test), fold.output)
            if trial.final:
                fold.fitted, fold.train_rows = fitted, evenly(train, MOST_TRAINING_ROWS_SCORED)
                fold.train_output = fitted.output(problem.columns, fold.train_rows)
    return fold


def batches(count: int, cores: int) -> list[range]:
    """Many small pieces of work as fewer tasks, so that handing them out costs less than doing them."""
    size = max(1, count // (BATCHES_PER_CORE * cores))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def weighed(items: list[Item], problem: Problem, recipes: Iterable[Recipe]) -> list[Item]:
    """The items, marked as light where they are simple fits of a small table, or one fit that threads cannot help."""
    columns = problem.columns
    small = columns.numbers.size + columns.codes.size <= MOST_LIGHT_CELLS and not columns.texts
    kinds = {recipe["estimator"]["kind"] for recipe in recipes}
    lone = len(items) == 1 and columns.numbers.shape[1] <= MOST_UNTHREADED_COLUMNS and kinds <= UNTHREADED_KINDS
    return Light(items) if lone or (small and kinds <= LIGHT_KINDS) else items


def run_batch(shared: tuple[Problem, list[Trial]], batch: range) -> list[Fold]:
    problem, trials = shared
    return [run_trial(problem, trials[place]) for place in batch]


def run_trials(problem: Problem, trials: list[Trial], runner: Runner, progress: tuple[float, float]) -> list[Fold]:
    """The folds of trials that must all succeed, in order. Cores that the trials leave idle become their threads."""
    if not trials:
        return []
    threads = max(1, runner.cores // len(trials))
    trials, done = [replace(trial, threads=threads) for trial in trials], dict[int, Fold]()
    items = weighed(batches(len(trials), runner.cores), problem, (trial.recipe for trial in trials))
    for batch, folds in runner.map(run_batch, (problem, trials), items, threads):
        for place, fold in zip(batch, folds, strict=True):
            if fold.error:
                raise JobFailed(f"{trials[place].recipe['estimator']['kind']} could not be fitted: {fold.error}")
            done[place] = fold
        runner.report(progress[0] + (progress[1] - progress[0]) * len(done) / len(trials), "fitting")
    return [done[place] for place in range(len(trials))]
