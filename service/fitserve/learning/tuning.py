"""A supervised spec's search, and the nested cross-validation around it."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fitserve.learning.context import Recipe
from fitserve.learning.data import Rows
from fitserve.learning.feasible import check_feasible
from fitserve.learning.folds import Fold, Trial, run_trials
from fitserve.learning.metrics import measure
from fitserve.learning.runner import Runner
from fitserve.learning.search import run_search
from fitserve.learning.splits import Split, make_splits
from fitserve.learning.study import Choice, Study, recipe_of
from fitserve.learning.sweeps import Swept, sweep

FEWEST_ROWS, FEWEST_ROWS_OF_A_CLASS, FEWEST_SCORED_ROWS = 100, 10, 2000
"""In the early rounds of a halving search."""
SEARCHED = 0.8
"""The job's progress when the search ends."""


def sampled(rows: Rows, share: float, fewest: int, seed: int) -> Rows:
    """A random share of the rows, in their order. A larger share holds every smaller one."""
    chosen = np.random.default_rng(seed).permutation(len(rows))[: max(fewest, math.ceil(share * len(rows)))]
    return rows[np.sort(chosen)]


def thinned(study: Study, split: Split, share: float) -> Split:
    truth, seed = study.problem.truth, study.problem.seed
    classes = 0 if truth is None or truth.classes is None else len(truth.classes)
    train = sampled(split.training(), share, max(FEWEST_ROWS, FEWEST_ROWS_OF_A_CLASS * classes), seed)
    return Split(split.pool, sampled(split.test, share, FEWEST_SCORED_ROWS, seed), train)


def search_on(study: Study, splits: list[Split], runner: Runner, progress: tuple[float, float], keep: bool) -> Choice:
    spec, metric, (start, end) = study.spec, str(study.spec.metric), progress
    assert spec.search is not None
    last: dict[int, Swept] = {}

    def score(recipes: list[Recipe], share: float) -> list[Swept]:
        nonlocal start
        whole = share == 1
        used = splits if whole else [thinned(study, split, share) for split in splits]
        span = start, end if whole else start + (end - start) / 3
        results = sweep(study.problem, recipes, used, metric, runner, keep=keep and whole, progress=span)
        last.update(zip(map(id, recipes), results, strict=True))
        start = span[1]
        return results

    check = partial(check_feasible, spec=spec, table=study.order.table, memory=runner.memory_bytes)
    best, result = run_search(spec.search, recipe_of(spec), str(spec.task), spec.seed, metric, score, check)
    return Choice(best, last[id(best)].trials, biased=True, search=result)


def completed(study: Study, choice: Choice, runner: Runner) -> list[Fold]:
    """The winner's folds with all their metrics. One whose predictions were left behind is fitted again."""
    assert choice.folds is not None
    missing = [place for place, fold in enumerate(choice.folds) if fold.output is None]
    trials = [Trial(choice.recipe, study.splits[place]) for place in missing]
    again = dict(zip(missing, run_trials(study.problem, trials, runner, (SEARCHED, SEARCHED)), strict=True))
    return [
        again[place]
        if fold.output is None
        else replace(fold, metrics=measure(study.problem.take(split.test), fold.output))
        for place, (fold, split) in enumerate(zip(choice.folds, study.splits, strict=True))
    ]


def choose_by_search(study: Study, runner: Runner) -> Choice:
    cv = study.spec.cv
    assert cv is not None
    if not cv.nested:
        choice = search_on(study, study.splits, runner, (0, SEARCHED), keep=True)
        return replace(choice, folds=completed(study, choice, runner))
    marks, trials = np.linspace(0, SEARCHED, len(study.splits) + 2).tolist(), []
    for place, split in enumerate(study.splits):
        inner = make_splits(cv, study.problem, split.training())
        trials.append(Trial(search_on(study, inner, runner, (marks[place], marks[place + 1]), False).recipe, split))
    choice = search_on(study, study.splits, runner, (marks[-2], SEARCHED), keep=False)
    return replace(choice, folds=run_trials(study.problem, trials, runner, (SEARCHED, SEARCHED)), biased=False)
