"""Incremental PCA on a table that does not fit in the job's memory."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from fitserve.learning.data import Problem, as_pandas
from fitserve.learning.fitting import Single
from fitserve.learning.folds import Trial
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split
from fitserve.learning.study import Choice, Run, Study, recipe_of
from fitserve.learning.task import Order
from fitserve.learning.unsupervised.resolving import most_columns
from fitserve.learning.unsupervised.rows import complete, needed_columns, study_of
from fitserve.learning.unsupervised.running import succeeded
from fitserve.learning.unsupervised.trials import Judge, fit_trial, try_recipe
from fitserve.learning.unsupervised.view import drawn
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable
from fitserve.tables.streams import batches, rows_at

COPIES_IN_MEMORY = 10
"""A fit in memory is tried only where this many copies of its matrix would fit."""
SAMPLE_SHARE, BATCH_SHARE = 1 / 50, 1 / 200
MOST_SAMPLE_ROWS, MOST_BATCH_BYTES = 50_000, 4 * 2**20


def row_bytes(spec: TrainSpec, table: StoredTable) -> int:
    return 8 * most_columns(recipe_of(spec), spec.features or [], table)


def is_large(spec: TrainSpec, table: StoredTable, memory_bytes: int) -> bool:
    return COPIES_IN_MEMORY * table.dataset.rows * row_bytes(spec, table) > memory_bytes


def batch_rows(order: Order, runner: Runner) -> int:
    return int(min(MOST_BATCH_BYTES, BATCH_SHARE * runner.memory_bytes)) // row_bytes(order.spec, order.table) + 1


def sample_study(order: Order, runner: Runner) -> Study:
    """A study of randomly drawn rows, on which the preprocessing is fitted."""
    spec, table = order.spec, order.table
    most = min(MOST_SAMPLE_ROWS, int(SAMPLE_SHARE * runner.memory_bytes) // row_bytes(spec, table) + 2)
    return study_of(order, rows_at(table, needed_columns(spec), drawn(table.dataset.rows, most, spec.seed)))


def fit_streaming(study: Study, runner: Runner, problem: Problem, trial: Trial) -> tuple[Single, Any]:
    """The fit on the sample settles the preprocessing and the number of components; then every row is learned."""
    single, matrix = fit_trial(problem, trial)
    spec, table, model = study.spec, study.order.table, single.model
    prepare = single.export(as_pandas(study.frame.head(2)))[:-1].transform
    size = trial.recipe["estimator"]["params"]["batch_size"] or batch_rows(study.order, runner)
    single.model = clone(model).set_params(n_components=model.n_components_)
    waiting, read = matrix[:0], 0
    for batch in batches(table, needed_columns(spec), size):
        read, batch = read + batch.height, batch[complete(batch, spec)]
        if batch.height:
            waiting = np.vstack([waiting, prepare(as_pandas(batch))])
        if len(waiting) >= max(2, model.n_components_) or (read == table.dataset.rows and len(waiting)):
            single.model.partial_fit(waiting)
            waiting = waiting[:0]
        runner.report(0.15 + 0.8 * read / table.dataset.rows, "streaming")
    return single, matrix


def stream(judge: Judge, study: Study, choice: Choice, runner: Runner) -> Run:
    """This runs in the job's own process, which alone can read the table."""
    trial = Trial(choice.recipe, Split(study.training, study.holdout, study.training), final=True)
    outcome = succeeded(try_recipe((judge, study.problem), trial, partial(fit_streaming, study, runner)), choice.recipe)
    return Run(study, choice, [], outcome, outcome)
