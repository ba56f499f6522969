"""Choosing the action that pays, from a log of contexts, actions and rewards."""

from typing import Any

import numpy as np
import polars as pl

from fitserve import catalogue
from fitserve.catalogue.entry import REGRESSION
from fitserve.catalogue.sequential import BANDIT
from fitserve.errors import InvalidSpec
from fitserve.learning.bandits.log import complete, logged_propensities
from fitserve.learning.bandits.policy import Policy, logged_columns
from fitserve.learning.bandits.results import train_bandit, update_bandit
from fitserve.learning.bandits.value import METRICS, chances
from fitserve.learning.limits import check_size
from fitserve.learning.regressors import check_fits, check_numeric_target, choose_metric, resolve_regressor
from fitserve.learning.resolving import candidate_columns, resolve_cv, resolve_features
from fitserve.learning.runner import Runner
from fitserve.learning.task import Answer, Loaded, Order, Task, Trained
from fitserve.learning.updating.versions import open_batch
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Scores
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable

MOST_ACTIONS = 200
EXPLORATION = 0.1


def check_log(spec: TrainSpec, table: StoredTable, fewest_actions: int) -> int:
    """Gives the number of rows that have an action and a reward."""
    if spec.action is None:
        raise InvalidSpec("A bandit needs `action`, the column of logged actions.", loc=("action",))
    action, names = table.column(spec.action, ("action",)), [spec.targets[0], spec.action]
    if spec.propensity:
        names.append(table.column(spec.propensity, ("propensity",)).name)
    if len(set(names)) < len(names):
        raise InvalidSpec("`target`, `action` and `propensity` must be different columns.", loc=("action",))
    if action.type == "datetime" or not fewest_actions <= action.distinct <= MOST_ACTIONS:
        found = "dates" if action.type == "datetime" else f"{action.distinct:,}"
        detail = f"A bandit chooses among 2 to {MOST_ACTIONS} labels, but {action.name!r} has {found}."
        raise InvalidSpec(detail, loc=("action",))
    frame = table.read(names)
    rows = complete(frame, spec)
    if spec.propensity:
        logged_propensities(frame[spec.propensity].gather(rows))
    return len(rows)


class Bandit(Task):
    name = BANDIT

    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        check_numeric_target(spec, table)
        rows, filled = check_log(spec, table, 2), dict[str, Any]()
        if spec.estimator.kind != "auto":
            filled = resolve_regressor(spec, settings)
            check_size(filled, REGRESSION, rows)
        elif spec.search:
            raise InvalidSpec("`auto` takes no `search`. Name a regressor to search.", loc=("search",))
        else:
            catalogue.resolve("estimator", spec.estimator.model_dump(), BANDIT, ("estimator",))
        if spec.features or any(column.distinct > 1 for column in candidate_columns(spec, table)):
            filled["features"] = resolve_features(spec, table)
        for field in "group", "order_by":
            if name := getattr(spec, field):
                table.column(name, (field,))
        filled |= {"metric": choose_metric(spec, METRICS, METRICS[0]), "cv": resolve_cv(spec, rows, settings)}
        filled["exploration"] = EXPLORATION if spec.exploration is None else spec.exploration
        resolved = TrainSpec.model_validate(spec.model_dump() | filled)
        check_fits(resolved, settings)
        return resolved

    def train(self, order: Order, runner: Runner) -> Trained:
        return train_bandit(order, runner)

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        policy = Policy(model.info, model.artifact)
        expected, actions = policy.expected(frame), policy.artifact["actions"]
        spread = chances(policy.rewards, policy.rewards.best(expected), model.info.spec.exploration or 0)
        drawn = np.random.default_rng().multinomial(1, spread).argmax(axis=1)
        chosen = np.arange(len(drawn)), drawn
        rows = {"predictions": np.array(actions, object)[drawn], "propensities": spread[chosen]}
        return Answer(rows | {"expected_rewards": expected[chosen]})

    def probe(self, model: Loaded, frame: pl.DataFrame) -> dict[str, Any]:
        return {"expected_rewards": Policy(model.info, model.artifact).expected(frame)}

    def scored_columns(self, info: ModelInfo) -> list[Feature]:
        return info.features + info.targets + logged_columns(info)

    def score(self, model: Loaded, frame: pl.DataFrame) -> Scores:
        return Policy(model.info, model.artifact).score(frame)

    def check_update(self, spec: TrainSpec, table: StoredTable) -> None:
        if spec.learning_rate is not None:
            detail = "A bandit is fitted again on its whole log, so it takes no `learning_rate`."
            raise InvalidSpec(detail, loc=("learning_rate",))

    def update(self, parent: Loaded, order: Order, runner: Runner) -> Trained:
        return update_bandit(parent, open_batch(parent, order))


TASKS = [Bandit()]
