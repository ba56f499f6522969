"""`auto`: tries, tunes and blends estimators within a budget of time, and resolves to a `blend`."""

import math
import time
from dataclasses import replace

from pydantic import ValidationError

from fitserve import catalogue
from fitserve.catalogue.entry import Params
from fitserve.errors import InvalidSpec, Location
from fitserve.learning.auto.planning import Brief, suits
from fitserve.learning.auto.selection import Selection
from fitserve.learning.auto.several import choose_for_several
from fitserve.learning.fitting import fitters
from fitserve.learning.folds import Fold, Trial, run_trials
from fitserve.learning.limits import check_size
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split
from fitserve.learning.study import Choice, Study
from fitserve.learning.tuning import SEARCHED
from fitserve.schemas.spec import Component, TrainSpec
from fitserve.tables.stored import StoredTable

USUAL_BUDGET, MOST_USUAL_BUDGET = 10, 600
CELLS_IN_USUAL_BUDGET = 1_000_000
# Kept for checking, compiling and storing the model: some seconds, and a multiple of what reading the table took.
STORING_SECONDS, STORING_READS, MOST_FOR_STORING = 0.4, 3, 0.25


def usual_budget(spec: TrainSpec, cells: int) -> float:
    """It grows with the root of the table's size, and nested folds each get as much again."""
    runs = 1 + spec.cv.folds * spec.cv.repeats if spec.cv and spec.cv.nested else 1
    seconds = USUAL_BUDGET * math.sqrt(max(1, cells / CELLS_IN_USUAL_BUDGET)) * runs
    return float(min(round(seconds), MOST_USUAL_BUDGET))


def resolve_member(member: Params, spec: TrainSpec, table: StoredTable, loc: Location) -> Params:
    """What a member leaves unset of its preprocessing comes from the spec's, and else suits its estimator."""
    try:
        own = TrainSpec.model_validate(
            {"dataset": ""} | {name: member[name] for name in ("preprocessing", "estimator")}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidSpec(
            f"A member's {first['loc'][0]} is invalid: {first['msg']}.", loc=(*loc, *first["loc"])
        ) from None
    kind, task = own.estimator.kind, str(spec.task)
    if kind == "auto" or kind in fitters():
        raise InvalidSpec(f"{kind!r} cannot be a member of a blend.", loc=(*loc, "estimator"))
    given = spec.preprocessing.model_dump() | own.preprocessing.model_dump(exclude_unset=True)
    recipe = resolve_recipe({"preprocessing": given, "estimator": own.estimator.model_dump()}, task, loc)
    entry, rows = catalogue.find("estimator", kind, task), member["max_rows"] or table.dataset.rows
    check_size(recipe, task, min(rows, table.dataset.rows))
    drops = recipe["preprocessing"]["impute"] == "drop_rows" != spec.preprocessing.impute
    faults = {
        "cannot use weights": spec.weight and not catalogue.able("estimator", recipe["estimator"], task, "weights"),
        "gives no scores to blend": task == "classification" and not entry.ranks(recipe["estimator"]["params"]),
        "cannot have 'drop_rows' to itself; set it in the spec's `preprocessing`": drops,
    }
    for fault, found in faults.items():
        if found:
            raise InvalidSpec(f"The member {kind!r} {fault}.", loc=loc)
    return member | recipe


def resolve_auto(spec: TrainSpec, table: StoredTable) -> TrainSpec:
    """Check `auto` or a `blend` at submit. The spec's own preprocessing stays as it was asked for."""
    if spec.estimator.kind == "auto":
        columns = len(spec.features or table.columns)
        budget = spec.budget_s or min(
            usual_budget(spec, table.dataset.rows * columns), (spec.timeout_s or math.inf) / 2
        )
        return spec.model_copy(update={"budget_s": budget})
    params, loc = spec.estimator.params, ("estimator", "params")
    if len(spec.targets) > 1:
        raise InvalidSpec("A blend takes one target. Use 'auto', or name an estimator.", loc=("target",))
    if params.get("threshold") is not None and table.column(spec.targets[0]).distinct != 2:
        raise InvalidSpec("`threshold` needs a target with two classes. Use `balance`.", loc=(*loc, "threshold"))
    members = [resolve_member(one, spec, table, (*loc, "members", i)) for i, one in enumerate(params["members"])]
    return spec.model_copy(update={"estimator": Component(kind="blend", params=params | {"members": members})})


def choose_auto(study: Study, runner: Runner) -> Choice:
    spec, problem, now = study.spec, study.problem, time.time()
    assert problem.truth is not None
    budget = spec.budget_s or usual_budget(spec, len(study.training) * len(problem.columns.features))
    storing = STORING_SECONDS + min(STORING_READS * (now - runner.started), MOST_FOR_STORING * budget)
    end = runner.started + budget - storing
    outer = study.splits if spec.cv and spec.cv.nested else []
    again = spec.refit and len(study.holdout) > 0
    own = study.splits if suits(spec.cv) else []
    metric, share = str(spec.metric), budget / (1 + len(outer))
    given = spec.preprocessing.model_dump()
    whole = Brief(problem, metric, given, spec.cv, study.training, study.holdout, own, share, end, again)

    def done() -> float:
        return SEARCHED * min(1.0, (time.time() - runner.started) / budget)

    def report(stage: str) -> None:
        runner.report(done(), stage)

    def choose(brief: Brief) -> Choice:
        if len(spec.targets) > 1:
            return choose_for_several(brief, runner, report)
        return Selection(brief, runner, report).run()

    def choose_inside(split: Split, runs_left: int) -> Fold:
        """The fold's test rows play no part until the blend is fitted."""
        until = time.time() + (end - time.time()) / runs_left
        choice = choose(replace(whole, rows=split.training(), test=split.test, splits=[], end=until, again=False))
        fold = choice.final or run_trials(problem, [Trial(choice.recipe, split)], runner, (done(), done()))[0]
        return Fold(fold.output, fold.metrics)

    nested = [choose_inside(split, 1 + len(outer) - place) for place, split in enumerate(outer)]
    choice = choose(whole)
    chosen_on = len(choice.splits[0].pool) if choice.splits else 0
    choice.details["auto"] = {"rows_chosen_on": chosen_on, "training_rows": len(study.training)}
    if outer:
        return replace(choice, folds=nested, splits=None, biased=False)
    return choice if own and choice.splits else replace(choice, folds=None, splits=None)
