"""Association rules."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import orjson
import polars as pl
from scipy.sparse import csr_matrix, vstack

from fitserve.catalogue.unlabelled import ASSOCIATION_RULES
from fitserve.errors import InvalidSpec, InvalidTable
from fitserve.learning.checks import dropped_column
from fitserve.learning.data import Columns, Problem
from fitserve.learning.diagnosis.reference import keep_reference
from fitserve.learning.findings.levels import LEVELS
from fitserve.learning.folds import Trial
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.rules.baskets import baskets_in, item_columns, items_in
from fitserve.learning.rules.listing import RULES, rules_file
from fitserve.learning.rules.mining import Mined, mine
from fitserve.learning.rules.suggesting import measure_rules, suggest_items
from fitserve.learning.runner import Runner
from fitserve.learning.study import Choice, Run, Study, recipe_of
from fitserve.learning.task import Answer, Loaded, Order, Task, Trained
from fitserve.learning.unsupervised.resolving import choose_metric, refuse_unused
from fitserve.learning.unsupervised.results import evaluate, model_info
from fitserve.learning.unsupervised.rows import needed_columns, split_study
from fitserve.learning.unsupervised.running import choose, fit_choice, resolve_choosing, with_estimator
from fitserve.learning.unsupervised.trials import Outcome, Sketch, watched
from fitserve.learning.unsupervised.view import drawn
from fitserve.schemas.evaluations import Check, Scores
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.reader import Body, conform, read_rows
from fitserve.tables.stored import StoredTable

SUPPORTS = 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001
ENOUGH_RULES, FEWEST_BASKETS, AUTO_BASKETS = 100, 5, 20_000
reading_limits = cache(Settings)


def try_rules(baskets: csr_matrix, trial: Trial) -> Outcome:
    params = trial.recipe["estimator"]["params"]
    with watched() as outcome:
        training, test = baskets[trial.split.training()], baskets[trial.split.test]
        mined = mine(training, params)
        outcome.metrics = outcome.train_metrics = measure_rules(mined.rules, training, params["max_suggestions"])
        if test.shape[0]:
            outcome.metrics = measure_rules(mined.rules, test, params["max_suggestions"])
        if trial.final:
            details = {"items": baskets.shape[1], "itemsets": mined.itemsets, "rules_found": mined.found}
            outcome.sketch = Sketch(details, layout={"mined": mined})
    return outcome


def automatic(study: Study, baskets: csr_matrix) -> Choice:
    """The highest support that gives enough rules on a sample, or else the highest that gives the most."""
    some, params = baskets[study.training[drawn(len(study.training), AUTO_BASKETS)]], study.spec.estimator.params
    found: dict[float, int] = {}
    for support in [share for share in SUPPORTS if share * some.shape[0] >= FEWEST_BASKETS] or SUPPORTS[:1]:
        mined = mine(some, params | {"min_support": support})
        found[support] = mined.found
        if mined.found >= ENOUGH_RULES or mined.shortened_to:
            break
    return Choice(with_estimator(study.spec, "fp_growth", params | {"min_support": max(found, key=found.__getitem__)}))


def limits_met(mined: Mined) -> Check | None:
    kept, told = len(mined.rules["lift"]), []
    if mined.shortened_to:
        told.append(f"So many sets of items are frequent that only rules of up to {mined.shortened_to} were sought.")
    if mined.found > kept:
        told.append(f"Of {mined.found:,} rules, the {kept:,} with the highest lift were kept.")
    if told:
        advice = "Raise `min_support`, `min_confidence` or `max_rules`, or set `max_len`."
        return Check(code="rules_limited", severity="warning", message=" ".join(told), advice=advice)
    advice = "Lower `min_support`, `min_confidence` or `min_lift`."
    return None if kept else Check(code="no_rules", severity="warning", message="No rule was found.", advice=advice)


def results(run: Run, items: list[Any]) -> Trained:
    study, spec = run.study, run.study.spec
    assert isinstance(run.served, Outcome)
    mined, sample = run.served.sketch.layout["mined"], study.frame[drawn(study.frame.height, 200)]
    info = model_info(run, [study.order.table.column(name).feature() for name in study.frame.columns], sample)
    trained = Trained({"items": items} | mined.rules, info, evaluate(run), sample)
    trained.files[RULES] = rules_file(mined.rules, items)
    keep_reference(trained, pl.DataFrame([study.frame[name] for name in spec.features or []]))
    if spec.group:
        info.example.rows[0][spec.group] = None
        if isinstance(items[0], str):
            trained.files[LEVELS] = orjson.dumps({study.frame.columns[0]: items})
    checks = limits_met(mined), None if spec.group else dropped_column.check(run, trained)
    trained.evaluation.checks = list(filter(None, checks))
    return trained


class AssociationRules(Task):
    name = ASSOCIATION_RULES

    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        refuse_unused(spec, "target", "positive_label", "weight", "order_by")
        if any(spec.preprocessing.model_dump().values()):
            raise InvalidSpec("Baskets take no `preprocessing`. Remove it.", loc=("preprocessing",))
        if spec.promote == "if_better":
            raise InvalidSpec("Rules cannot be promoted `if_better`. Use 'always'.", loc=("promote",))
        filled = {"features": item_columns(spec, table), "metric": choose_metric(spec, ["hit_rate", "coverage"])}
        spec = TrainSpec.model_validate(spec.model_dump() | filled | resolve_recipe(recipe_of(spec), self.name))
        baskets = table.column(spec.group).distinct if spec.group else table.dataset.rows
        # A basket is one row of the matrix, so no split can cut it.
        resolved = resolve_choosing(spec.model_copy(update={"group": None}), baskets, settings)
        return TrainSpec.model_validate(resolved.model_dump() | {"group": spec.group, "preprocessing": {}})

    def train(self, order: Order, runner: Runner) -> Trained:
        spec = order.spec
        frame = order.table.read(needed_columns(spec))
        items = items_in(frame, spec)
        baskets = baskets_in(frame, spec, items)[0]
        own = np.arange(baskets.shape[0])
        if order.holdout is not None:
            other = conform(order.holdout.read(), [order.table.column(name).feature() for name in frame.columns])
            baskets = vstack([baskets, baskets_in(other, spec, items)[0]], "csr")
        problem = Problem(self.name, Columns.of(frame.clear(), []), None, spec.seed)
        study = split_study(order, frame, own, problem, baskets.shape[0])
        choice = (
            automatic(study, baskets) if spec.estimator.kind == "auto" else choose(try_rules, baskets, study, runner)
        )
        run = fit_choice(try_rules, baskets, study, choice, runner)
        return results(replace(run, choice=replace(choice, recipe={"estimator": choice.recipe["estimator"]})), items)

    def read_request(self, model: Loaded, body: Body, options: PredictOptions) -> pl.DataFrame | None:
        """The basket's column may be left out."""
        if model.info.spec.group is None:
            return None
        frame = read_rows(body, model.info.features, options, reading_limits(), True)
        if frame.height and not frame.to_series().count():
            return read_rows(body, model.info.features, options, reading_limits(), options.absent == "null")
        return frame

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        spec, items = model.info.spec, model.artifact["items"]
        baskets, owners = baskets_in(frame, spec, items)
        found = suggest_items(model.artifact, baskets, spec.estimator.params["max_suggestions"])
        named = [[items[item] for item in basket] for basket in found]
        return Answer({"predictions": [named[owner] for owner in owners.tolist()]})

    def score(self, model: Loaded, frame: pl.DataFrame) -> Scores:
        if frame.is_empty():
            raise InvalidTable("There are no rows to score.")
        spec = model.info.spec
        baskets = baskets_in(frame, spec, model.artifact["items"])[0]
        metrics = measure_rules(model.artifact, baskets, spec.estimator.params["max_suggestions"])
        return Scores(rows=baskets.shape[0], metrics=metrics)


TASKS = [AssociationRules()]
