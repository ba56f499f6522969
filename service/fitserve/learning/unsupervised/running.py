"""Searching and fitting through a runner, for any task that has a function for one trial."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitserve.errors import InvalidSpec, JobFailed
from fitserve.learning.candidates import Check, count_candidates, resolve_search
from fitserve.learning.context import Recipe
from fitserve.learning.folds import Trial, weighed
from fitserve.learning.resolving import resolve_cv, resolve_recipe
from fitserve.learning.runner import Runner
from fitserve.learning.search import Scored, run_search
from fitserve.learning.splits import Split
from fitserve.learning.study import Choice, Run, Study, recipe_of
from fitserve.learning.unsupervised.trials import Outcome
from fitserve.learning.unsupervised.view import drawn
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings

Attempt = Callable[[Any, Trial], Outcome]
FEWEST_ROWS_IN_A_ROUND = 200
STAGES = {"halving": (0.05, 0.05), "searching": (0.05, 0.6), "fitting": (0.6, 0.95)}
"""How far the job has come at the start and end of each."""


def with_estimator(spec: TrainSpec, kind: str, params: dict[str, Any]) -> Recipe:
    return resolve_recipe(recipe_of(spec) | {"estimator": {"kind": kind, "params": params}}, str(spec.task))


def resolve_choosing(spec: TrainSpec, rows: int, settings: Settings, check: Check | None = None) -> TrainSpec:
    """Fill in `search` and `cv`. `check` refuses a recipe that the table rules out."""
    search, recipe = spec.search, recipe_of(spec)
    if spec.cv and spec.cv.nested:
        raise InvalidSpec(f"{spec.task} has no nested cross-validation. Use a `holdout`.", loc=("cv", "nested"))
    if search and spec.estimator.kind == "auto":
        raise InvalidSpec("`auto` chooses for itself. To use `search`, name an `estimator`.", loc=("search",))
    if search:
        search = resolve_search(search, recipe, str(spec.task), spec.seed, settings.max_fits, check)
    elif check:
        check(recipe)
    cv = resolve_cv(spec, rows, settings, count_candidates(search) if search else 1)
    return spec.model_copy(update={"search": search, "cv": cv})


def run_all(
    attempt: Attempt, shared: Any, study: Study, trials: list[Trial], runner: Runner, stage: str
) -> list[Outcome]:
    """The outcomes in the order of the trials."""
    done, (start, end) = dict[int, Outcome](), STAGES[stage]
    items = weighed(trials, study.problem, (trial.recipe for trial in trials))
    for trial, outcome in runner.map(attempt, shared, items, trials[0].threads):
        done[id(trial)] = outcome
        runner.report(start + (end - start) * len(done) / len(trials), stage)
    return [done[id(trial)] for trial in trials]


def choose(attempt: Attempt, shared: Any, study: Study, runner: Runner, check: Check | None = None) -> Choice:
    """Without `cv`, candidates are scored on the rows that they were fitted on."""
    spec, metric = study.spec, str(study.spec.metric)
    if spec.search is None:
        return Choice(recipe_of(spec))
    splits = study.splits or [Split(study.training, study.training[:0], study.training)]

    def cut(split: Split, share: float) -> Split:
        rows = split.training()
        size = max(FEWEST_ROWS_IN_A_ROUND, round(share * len(rows)))
        return Split(split.pool, split.test, rows[drawn(len(rows), size, spec.seed)])

    def score(recipes: list[Recipe], share: float) -> list[Scored]:
        parts = splits if share == 1 else [cut(split, share) for split in splits]
        trials = [Trial(recipe, part) for recipe in recipes for part in parts]
        outcomes, scored = run_all(attempt, shared, study, trials, runner, "searching" if share == 1 else "halving"), []
        for start in range(0, len(outcomes), len(parts)):
            folds = outcomes[start : start + len(parts)]
            error = next((fold.error for fold in folds if fold.error), None)
            scored.append(Scored([fold.metrics.get(metric) for fold in folds], error, rows=len(parts[0].training())))
        return scored

    start = resolve_recipe(recipe_of(spec), str(spec.task))
    recipe, result = run_search(spec.search, start, str(spec.task), spec.seed, metric, score, check)
    return Choice(recipe, biased=True, search=result)


def succeeded(outcome: Outcome, recipe: Recipe) -> Outcome:
    if outcome.error:
        raise JobFailed(f"{recipe['estimator']['kind']} could not be fitted: {outcome.error}")
    return outcome


def fit_choice(attempt: Attempt, shared: Any, study: Study, choice: Choice, runner: Runner) -> Run:
    everything = np.union1d(study.training, study.holdout) if len(study.holdout) else study.training
    splits = [Split(everything, study.holdout, study.training)]
    if study.spec.refit and len(study.holdout):
        splits.append(Split(everything, everything[:0], everything))
    finals, splits = len(splits), splits + study.splits
    threads = max(1, runner.cores // len(splits))
    trials = [Trial(choice.recipe, split, place < finals, threads) for place, split in enumerate(splits)]
    done = [succeeded(one, choice.recipe) for one in run_all(attempt, shared, study, trials, runner, "fitting")]
    return Run(study, choice, [*done[finals:]], done[0], done[finals - 1])
