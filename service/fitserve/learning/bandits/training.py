"""Choosing, cross-validating and fitting a bandit's model of the rewards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitserve.catalogue.entry import REGRESSION
from fitserve.errors import JobFailed
from fitserve.learning.bandits.log import Log
from fitserve.learning.bandits.rewards import Rewards
from fitserve.learning.bandits.value import Replay
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Rows
from fitserve.learning.folds import MOST_TRAINING_ROWS_SCORED, attempt, evenly
from fitserve.learning.preparation import Preparation, prepare
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.runner import Runner
from fitserve.learning.search import Scored, run_search
from fitserve.learning.splits import Split, hold_out
from fitserve.learning.study import Choice, recipe_of
from fitserve.schemas.spec import TrainSpec

TREES = {"min_child_samples": 30, "reg_lambda": 5.0, "max_bin": 63}
CONTENDERS: dict[str, Any] = {
    "ridge": {"kind": "ridge", "params": {"alpha": 10.0}},
    "lightgbm_small": {"kind": "lightgbm", "params": TREES | {"num_leaves": 5, "n_estimators": 60}},
    "lightgbm": {"kind": "lightgbm", "params": TREES | {"num_leaves": 24, "learning_rate": 0.07}},
}
MOST_ROWS_TO_CHOOSE_BY = 100_000


@dataclass(frozen=True)
class Attempt:
    recipe: Recipe
    train: Rows
    test: Rows
    exploration: float
    final: bool = False


@dataclass
class Outcome:
    replay: Replay | None = None
    error: str | None = None
    preparation: Preparation | None = None
    rewards: Rewards | None = None
    train: Replay | None = None


def run_attempt(log: Log, given: Attempt) -> Outcome:
    columns, fit = log.problem.columns, Fit(log.problem, given.train, given.final)

    def replay(rows: Rows) -> Replay:
        context = preparation.transform(columns, rows) if preparation else np.empty((len(rows), 0))
        return Replay.of(log, rows, rewards, rewards.expected(context), given.exploration)

    with attempt() as fold:
        preparation, context = prepare(given.recipe, fit) if columns.features else (None, np.empty((len(fit.rows), 0)))
        fit = Fit(log.problem, given.train, categorical=preparation.categorical() if preparation else ())
        rewards = Rewards.fit(given.recipe["estimator"], context, log.actions[given.train], len(log.labels), fit)
        outcome = Outcome(replay(given.test) if len(given.test) else None)
        if given.final:
            outcome.preparation, outcome.rewards = preparation, rewards
            outcome.train = replay(evenly(given.train, MOST_TRAINING_ROWS_SCORED))
        return outcome
    return Outcome(error=fold.error)


def run_attempts(log: Log, attempts: list[Attempt], runner: Runner, start: float, end: float) -> list[Outcome]:
    done = {}
    for given, outcome in runner.map(run_attempt, log, attempts):
        done[id(given)] = outcome
        runner.report(start + (end - start) * len(done) / len(attempts), "fitting")
    return [done[id(given)] for given in attempts]


def choose(log: Log, spec: TrainSpec, training: Rows, splits: list[Split], runner: Runner) -> Choice:
    pairs = [(split.training(), split.test) for split in splits]

    def score(recipes: Sequence[Recipe], share: float, metric: str = str(spec.metric)) -> list[Scored]:
        cut = [(evenly(train, max(2, round(share * len(train)))), test) for train, test in pairs]
        attempts = [Attempt(recipe, *pair, spec.exploration or 0) for recipe in recipes for pair in cut]
        outcomes = run_attempts(log, attempts, runner, 0.1, 0.6)
        return [
            Scored(
                [outcome.replay.metrics()[metric] if outcome.replay else None for outcome in own],
                error=next((outcome.error for outcome in own if outcome.error), None),
            )
            for own in (outcomes[start : start + len(cut)] for start in range(0, len(outcomes), len(cut)))
        ]

    if spec.search:
        recipe, search = run_search(spec.search, recipe_of(spec), REGRESSION, spec.seed, str(spec.metric), score)
        return Choice(recipe, biased=True, search=search)
    if spec.estimator.kind != "auto":
        return Choice(recipe_of(spec))
    # The rewards' error uses every row, so it tells models apart far better than the policy's value does.
    if not pairs or len(training) > MOST_ROWS_TO_CHOOSE_BY / 5:
        pairs = [hold_out(log.problem, evenly(training, MOST_ROWS_TO_CHOOSE_BY), 0.25)]
    recipes = {
        name: resolve_recipe(recipe_of(spec) | {"estimator": part}, REGRESSION) for name, part in CONTENDERS.items()
    }
    tried = dict(zip(recipes, score(list(recipes.values()), 1, "rmse"), strict=True))
    errors = {name: float(np.mean(np.array(each.folds))) for name, each in tried.items() if not each.error}
    if not errors:
        raise JobFailed(f"No model of the rewards could be fitted: {tried['ridge'].error}")
    return Choice(recipes[min(errors, key=errors.__getitem__)], biased=True, details={"reward_rmse": errors})
