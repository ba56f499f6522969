"""`auto` for a list of targets: the best of a few plain recipes, with no blending."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from fitserve.errors import InvalidSpec, JobFailed
from fitserve.learning.auto.planning import Brief, folds_of
from fitserve.learning.auto.race import OUT_OF_TIME
from fitserve.learning.auto.selection import ranked
from fitserve.learning.auto.views import one_hot, overridden
from fitserve.learning.context import Recipe
from fitserve.learning.estimators.blend import some_rows
from fitserve.learning.folds import Fold, Trial, run_trial
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.runner import Runner
from fitserve.learning.scores import statistics
from fitserve.learning.study import Choice
from fitserve.schemas.evaluations import Contender

ROWS_A_SECOND = 1000


def recipes(brief: Brief) -> dict[str, Recipe]:
    rows, task = len(brief.rows), brief.problem.task
    dense = {"scale": "standard", "encode": one_hot(100)}
    boosting = {"n_estimators": 200, "learning_rate": 0.06, "colsample_bytree": 0.7, "reg_lambda": 1.0}
    kinds = {
        "logistic" if task == "classification" else "ridge": (dense, {}),
        "lightgbm": ({}, boosting | {"num_leaves": int(np.clip(rows // 150, 4, 63))}),
        "extra_trees": ({}, {"max_features": 0.6, "min_samples_leaf": 2 + rows // 5000}),
        "averaged_mlp": ({}, {"steps": int(np.clip(rows // 4, 200, 20_000))}),
    }
    resolved = {}
    for kind, (view, params) in kinds.items():
        recipe = {"preprocessing": overridden(view, brief.preprocessing), "estimator": {"kind": kind, "params": params}}
        with suppress(InvalidSpec):
            resolved[kind] = resolve_recipe(recipe, task)
    return resolved


def choose_for_several(brief: Brief, runner: Runner, report: Callable[[str], None]) -> Choice:
    rows = some_rows(brief.problem, brief.rows, max(2000, int(ROWS_A_SECOND * brief.budget)))
    splits, options = (brief.splits if len(rows) == len(brief.rows) else []) or folds_of(brief, rows), recipes(brief)
    if not splits:
        return Choice(next(iter(options.values())))
    trials = {kind: [Trial(recipe, split) for split in splits] for kind, recipe in options.items()}
    done: dict[int, Fold] = {}
    last_start = (time.time() + brief.end) / 2

    def timely() -> Iterator[Trial]:
        for place, group in enumerate(trials.values()):
            for trial in group:
                if place and time.time() > last_start:
                    return
                yield trial

    for trial, fold in runner.map(run_trial, brief.problem, timely()):
        done[id(trial)] = fold
        report("choosing")
    folds = {kind: [done.get(id(trial), Fold(error=OUT_OF_TIME)) for trial in group] for kind, group in trials.items()}
    board = []
    for kind, results in folds.items():
        error = next((fold.error for fold in results if fold.error), None)
        score = None if error else statistics([fold.metrics.get(brief.metric) for fold in results]).mean
        board.append(Contender(name=kind, score=score, seconds=sum(f.seconds for f in results), weight=0, error=error))
    board = ranked(board, brief.metric)
    winner = next((row for row in board if not row.error), None)
    if winner is None:
        raise JobFailed(f"No estimator could be fitted: {board[0].error}")
    winner.weight = 1.0
    return Choice(options[winner.name], folds[winner.name], biased=True, leaderboard=board, splits=splits)
