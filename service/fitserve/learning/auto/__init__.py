"""`auto`: the best of a few recipes by cross-validation."""

import numpy as np

from fitserve.errors import InvalidSpec, JobFailed
from fitserve.learning.context import Recipe
from fitserve.learning.folds import Fold, Trial, run_trial
from fitserve.learning.metrics import as_loss
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.runner import Runner
from fitserve.learning.study import Choice, Study
from fitserve.schemas.evaluations import Contender
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable


def resolve_auto(spec: TrainSpec, table: StoredTable) -> TrainSpec:
    """Fill in what `auto` decides at submit. Its preprocessing stays as it was asked for."""
    if spec.cv is None or spec.search is not None:
        raise InvalidSpec("`auto` chooses by cross-validation: it needs `cv`, and takes no `search`.")
    return spec


def choose_auto(study: Study, runner: Runner) -> Choice:
    spec, metric = study.spec, str(study.spec.metric)
    kinds = ["logistic" if spec.task == "classification" else "ridge", "lightgbm", "random_forest"]
    given = spec.preprocessing.model_dump()
    recipes: list[Recipe] = [resolve_recipe({"estimator": k, "preprocessing": given}, str(spec.task)) for k in kinds]
    trials = [Trial(recipe, split) for recipe in recipes for split in study.splits]
    results: dict[int, Fold] = {}
    for trial, fold in runner.map(run_trial, study.problem, trials):
        results[id(trial)] = fold
        runner.report(0.8 * len(results) / len(trials), "choosing")
    board, folds = [], {}
    for kind, recipe in zip(kinds, recipes, strict=True):
        folds[kind] = [results[id(trial)] for trial in trials if trial.recipe is recipe]
        scores = [fold.metrics.get(metric) for fold in folds[kind]]
        mean = None if None in scores else float(np.mean(np.array(scores)))
        board.append(Contender(name=kind, score=mean, seconds=sum(fold.seconds for fold in folds[kind]), weight=0))
    ranked = sorted((row for row in board if row.score is not None), key=lambda row: as_loss(metric, row.score or 0))
    if not ranked:
        raise JobFailed(f"No estimator could be scored by {metric} on every fold.")
    for rank, row in enumerate(ranked, 1):
        row.rank, row.weight = rank, float(rank == 1)
    return Choice(recipes[kinds.index(ranked[0].name)], folds[ranked[0].name], biased=True, leaderboard=board)
