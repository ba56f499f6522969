"""The folds that `auto` chooses on: all the rows, or as many as a timed fit says that the budget allows."""

import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fitserve.catalogue.entry import Params
from fitserve.errors import InvalidSpec
from fitserve.learning.auto.attempts import Attempt, Bench, Candidate, run_attempt
from fitserve.learning.auto.portfolio import Portfolio
from fitserve.learning.auto.views import Shape
from fitserve.learning.data import Problem, Rows
from fitserve.learning.estimators.blend import some_rows
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split, make_splits, usual_kind
from fitserve.schemas.spec import CrossValidation

FOLDS, MOST_FOLDS = 5, 10
CELLS_TIMED, FEWEST_CELLS_TIMED, ROUNDS_TIMED = 400_000, 40_000, (2, 12)
# The folds are sized so that each has time for this many rounds of boosting, and for preparing this many views.
ROUNDS_WANTED, VIEWS_WANTED = 700, 4
SAMPLE_SHARE = 0.45
FEWEST_ROWS_SAMPLED = 1500
# Every candidate's out-of-fold predictions are kept and compared, which bounds the rows times the classes.
MOST_PREDICTIONS = 400_000


@dataclass(frozen=True)
class Brief:
    """What one run of `auto` is asked for."""

    problem: Problem
    metric: str
    preprocessing: Params
    """As the spec has it. What it sets holds for every member."""
    cv: CrossValidation | None
    rows: Rows
    test: Rows
    """Scored once the blend is fitted, and used for nothing else."""
    splits: list[Split]
    """The spec's own splits of `rows`, or none."""
    budget: float
    end: float
    again: bool = False
    """Whether time must be kept for fitting the blend once more."""


def suits(cv: CrossValidation | None) -> bool:
    """Whether the spec's splits are few enough to run every candidate on."""
    return cv is not None and not str(cv.kind).startswith("leave") and cv.folds * cv.repeats <= MOST_FOLDS


def folds_of(brief: Brief, rows: Rows) -> list[Split]:
    """The spec's kind of splits where they suit, else the usual kind; none where the rows cannot be split."""
    problem = brief.problem
    classes = problem.truth is not None and problem.truth.classes is not None
    kind = usual_kind(classes, problem.groups is not None, problem.order is not None)
    wanted = [brief.cv] if brief.cv and suits(brief.cv) else []
    for cv in *wanted, *(CrossValidation(kind=kind, folds=folds) for folds in (FOLDS, 3, 2)):
        with suppress(InvalidSpec):
            return make_splits(cv, problem, rows)
    return []


def time_a_row(brief: Brief, shape: Shape, runner: Runner) -> tuple[float, float]:
    """The seconds that a row takes to prepare and to boost for one round, on this machine as busy as it is now."""
    cells = shape.width * shape.outputs
    if len(brief.rows) * cells < FEWEST_CELLS_TIMED:
        return 0.0, 0.0
    rows = some_rows(brief.problem, brief.rows, int(np.clip(CELLS_TIMED // cells, 300, 30_000)))
    member = Portfolio(shape, brief.preprocessing).boosting().member
    bench = Bench(brief.problem, [Split(rows, rows[:1], rows)], brief.metric)
    attempt = Attempt(Candidate("timed", member, ROUNDS_TIMED), 0, (brief.end - time.time()) / 20)
    [(_, outcome)] = runner.map(run_attempt, bench, [attempt])
    if not outcome.times:
        return 0.0, 0.0
    first, *later = outcome.times
    a_round = (later[0] - first) / (ROUNDS_TIMED[1] - ROUNDS_TIMED[0]) if later else first / 4
    return (outcome.preparing + first) / len(rows), a_round / len(rows)


def plan(brief: Brief, runner: Runner) -> tuple[list[Split], Portfolio]:
    shape = Shape.of(brief.problem, brief.rows, brief.metric)
    preparing, a_round = time_a_row(brief, shape, runner)
    folds = len(brief.splits) or FOLDS
    a_fold = max(brief.end - time.time(), 0) * runner.cores / folds
    affordable = a_fold / (0.8 * (VIEWS_WANTED * preparing + ROUNDS_WANTED * a_round)) if a_round else np.inf
    if affordable < 0.6 * len(brief.rows):
        affordable, a_fold = SAMPLE_SHARE * affordable, SAMPLE_SHARE * a_fold
    else:
        affordable = len(brief.rows)
    most = max(min(affordable, MOST_PREDICTIONS / shape.outputs), FEWEST_ROWS_SAMPLED, 10 * shape.outputs)
    rows = some_rows(brief.problem, brief.rows, int(most))
    splits = (brief.splits if len(rows) == len(brief.rows) else []) or folds_of(brief, rows)
    shape.rows = round(np.mean([len(split.training()) for split in splits])) if splits else len(rows)
    rounds = a_fold / (a_round * shape.rows) if a_round else np.inf
    return splits, Portfolio(shape, brief.preprocessing, rounds, brief.budget, brief.problem.seed)
