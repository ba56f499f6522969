"""The folds that `auto` chooses on: all the rows, or as many as a timed fit says that the budget allows."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fitserve.catalogue.entry import Params
from fitserve.errors import InvalidSpec
from fitserve.learning.auto.attempts import Attempt, Bench, run_attempt
from fitserve.learning.auto.portfolio import Portfolio
from fitserve.learning.auto.views import Shape
from fitserve.learning.data import Problem, Rows
from fitserve.learning.estimators.blend import some_rows
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split, make_splits, usual_kind
from fitserve.schemas.spec import CrossValidation

FOLDS, MOST_FOLDS = 5, 10
CELLS_TIMED, FEWEST_CELLS_TIMED, ROUNDS_TIMED = 400_000, 40_000, (3, 6, 9, 12)
# The folds are sized so that each has time for this many rounds of boosting, and for preparing this many views.
ROUNDS_WANTED, VIEWS_WANTED = 400, 3
SAMPLE_SHARE = 0.5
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


@dataclass(frozen=True)
class Pace:
    """Seconds on this machine, as busy as it is now. A small table is not timed."""

    preparing_a_row: float = 0.0
    boosting_a_row: float = 0.0
    """For one round."""
    a_round: float = 0.0
    """What a round takes however few the rows, which sampling cannot save."""


def round_seconds(times: list[float]) -> float:
    """The median ignores one stall. A fit that stopped at its first stage has spent most of that on binning."""
    return float(np.median(np.diff(times)) if len(times) > 1 else times[0] / 5) / ROUNDS_TIMED[0]


def measure_pace(brief: Brief, shape: Shape, runner: Runner) -> Pace:
    cells = shape.width * shape.outputs
    if len(brief.rows) * cells < FEWEST_CELLS_TIMED:
        return Pace()
    many = some_rows(brief.problem, brief.rows, int(np.clip(CELLS_TIMED // cells, 400, 30_000)))
    samples = many, some_rows(brief.problem, many, max(2, len(many) // 4))
    candidate = replace(Portfolio(shape, brief.preprocessing).boosting(), values=ROUNDS_TIMED)
    bench = Bench(brief.problem, [Split(rows, rows[:1], rows) for rows in samples], brief.metric)
    attempts = [Attempt(candidate, fold, (brief.end - time.time()) / 8) for fold in range(len(samples))]
    outcomes = {attempt.fold: outcome for attempt, outcome in runner.map(run_attempt, bench, attempts)}
    if not (outcomes[0].times and outcomes[1].times):
        return Pace()
    large, small = (round_seconds(outcomes[fold].times) for fold in range(2))
    # Noise may hide the difference between the samples, but a row is never free.
    boosting = float(np.clip((large - small) / 0.75, large / 5, large)) / len(many)
    return Pace((outcomes[0].preparing + outcomes[0].times[0]) / len(many), boosting, large - boosting * len(many))


def plan(brief: Brief, runner: Runner) -> tuple[list[Split], Portfolio]:
    shape = Shape.of(brief.problem, brief.rows, brief.metric)
    pace = measure_pace(brief, shape, runner)
    folds = max(2, len(brief.splits) or FOLDS)
    a_fold = max(brief.end - time.time(), 0) * runner.cores / folds
    a_row = (1 - 1 / folds) * (VIEWS_WANTED * pace.preparing_a_row + ROUNDS_WANTED * pace.boosting_a_row)
    affordable = a_fold / a_row if a_row else np.inf
    if affordable < 0.5 * len(brief.rows):
        affordable, a_fold = SAMPLE_SHARE * affordable, SAMPLE_SHARE * a_fold
    else:
        affordable = len(brief.rows)
    most = max(min(affordable, MOST_PREDICTIONS / shape.outputs), FEWEST_ROWS_SAMPLED, 10 * shape.outputs)
    rows = some_rows(brief.problem, brief.rows, int(most))
    splits = (brief.splits if len(rows) == len(brief.rows) else []) or folds_of(brief, rows)
    shape.rows = round(np.mean([len(split.training()) for split in splits])) if splits else len(rows)
    shape.sampled = len(rows) < len(brief.rows)
    rounds = max(1, a_fold / (pace.a_round + pace.boosting_a_row * shape.rows)) if a_row else np.inf
    return splits, Portfolio(shape, brief.preprocessing, rounds, brief.budget, brief.problem.seed)
