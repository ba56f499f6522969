"""Scoring many recipes on the same splits, with each piece of work that they have in common done once.

On each split, recipes share their encoded columns, then their steps as far as these agree, and then, where the
estimator has a shortcut, the fit itself.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fitserve.learning.candidates import key
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Problem, Rows
from fitserve.learning.fitting import fit_model, fit_recipe, fitters
from fitserve.learning.folds import MOST_TRAINING_ROWS_SCORED, Fold, attempt, batches, evenly, weighed
from fitserve.learning.metrics import as_loss, measure
from fitserve.learning.output import Output, output_of
from fitserve.learning.preparation import fit_step, prepare_columns, takes_sparse
from fitserve.learning.runner import Item, Runner
from fitserve.learning.search import Scored
from fitserve.learning.shortcuts import Family, shortcut_for
from fitserve.learning.splits import Split

KEPT_BYTES = 2**28
"""Of predictions sent back, so that the winner's need not be made again."""
TASKS_PER_CORE = 4


@dataclass(frozen=True)
class Plan:
    problem: Problem
    recipes: list[Recipe]
    splits: list[Split]
    metric: str
    on_train: bool
    kept: float
    """The share of each task's recipes, best first, whose predictions are sent back."""


@dataclass(frozen=True)
class Task:
    splits: range
    families: list[list[int]]
    """Places in the plan's recipes. All encode their columns alike, and each family is fitted as one."""


@dataclass
class Swept(Scored):
    trials: list[Fold] = field(default_factory=list)
    """For each split. Its `metrics` are the one metric, and its `output` may have been left behind."""


def grouped(items: Iterable[Item], by: Callable[[Item], Any]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(by(item))].append(item)
    return list(groups.values())


def encoding_of(recipe: Recipe, task: str) -> Any:
    own = recipe["estimator"]["kind"] in fitters()
    return None if own else [recipe["preprocessing"] | {"steps": None}, takes_sparse(recipe, task)]


def family_of(place: int, recipe: Recipe, problem: Problem) -> Any:
    part = recipe["estimator"]
    shortcut = shortcut_for(part, problem)
    if shortcut is None:
        return place
    return recipe["preprocessing"]["steps"], part["kind"], part["params"] | dict.fromkeys(shortcut.varies)


class Bench:
    """One split's matrices, kept after each step for the next recipe that starts in the same way."""

    def __init__(self, fit: Fit, asked: Rows) -> None:
        self.fit, self.asked = fit, asked
        self.stages: list[tuple[Any, Fit, Any, Any]] = []

    def prepared(self, recipe: Recipe) -> tuple[Fit, Any, Any]:
        """The fit, its matrix and that of the rows asked about."""
        if not self.stages:
            preparation, matrix = prepare_columns(recipe, self.fit)
            fit = replace(self.fit, categorical=preparation.categorical())
            self.stages.append((None, fit, matrix, preparation.transform(fit.problem.columns, self.asked)))
        steps = recipe["preprocessing"]["steps"]
        for depth, part in enumerate(steps, 1):
            if depth >= len(self.stages) or self.stages[depth][0] != key(part):
                *_, matrix, asked = self.stages[depth - 1]
                step, matrix = fit_step(part, matrix, self.fit)
                self.stages[depth:] = [(key(part), self.fit, matrix, step.transform(asked))]
        return self.stages[len(steps)][1:]

    def alone(self, recipe: Recipe) -> Output:
        if recipe["estimator"]["kind"] in fitters():
            return fit_recipe(recipe, self.fit).output(self.fit.problem.columns, self.asked)
        fit, matrix, asked = self.prepared(recipe)
        return output_of(fit_model(recipe["estimator"], matrix, fit), asked, fit.labels)

    def together(self, recipes: list[Recipe]) -> Iterator[tuple[int, Output]]:
        shortcut = shortcut_for(recipes[0]["estimator"], self.fit.problem)
        if shortcut is not None and len(recipes) > 1 and not self.fit.one_class:
            variants = [recipe["estimator"]["params"] for recipe in recipes]
            yield from shortcut.outputs(Family(recipes[0]["estimator"]["kind"], variants, *self.prepared(recipes[0])))

    def folds(self, recipes: list[Recipe]) -> Iterator[tuple[int, Fold]]:
        """What the shortcut leaves undone is fitted alone, so that each recipe fails only by its own fault."""
        shared, waiting = self.together(recipes), dict(enumerate(recipes))
        while waiting:
            with attempt() as fold, suppress(StopIteration):
                place, fold.output = next(shared)
            if fold.output is None:
                place = next(iter(waiting))
                with attempt() as fold:
                    fold.output = self.alone(waiting[place])
            del waiting[place]
            yield place, fold


def run_split(plan: Plan, split: Split, families: list[list[int]]) -> dict[int, Fold]:
    train, metric = split.training(), plan.metric
    seen = evenly(train, MOST_TRAINING_ROWS_SCORED) if plan.on_train else train[:0]
    bench, count = Bench(Fit(plan.problem, train), np.concatenate([split.test, seen])), len(split.test)
    truth, seen_truth = plan.problem.take(split.test), plan.problem.take(seen)
    folds, losses = {}, {}
    room = math.ceil(plan.kept * sum(map(len, families))) if plan.kept else 0
    for family in families:
        for place, fold in bench.folds([plan.recipes[place] for place in family]):
            folds[family[place]] = fold
            if fold.output is None:
                continue
            output, fold.output = fold.output, fold.output.take(slice(count))
            fold.metrics = measure(truth, fold.output, [metric])
            if plan.on_train:
                fold.metrics["train"] = measure(seen_truth, output.take(slice(count, None)), [metric])[metric]
            value = fold.metrics[metric]
            losses[family[place]] = math.inf if value is None else as_loss(metric, value)
            if len(losses) > room:
                worst = max(losses, key=losses.__getitem__)
                folds[worst].output = None
                del losses[worst]
    return folds


def run_task(plan: Plan, task: Task) -> list[dict[int, Fold]]:
    return [run_split(plan, plan.splits[place], task.families) for place in task.splits]


def tasks_of(plan: Plan, cores: int) -> list[Task]:
    """Enough tasks to keep the cores evenly busy, and no more, since each prepares its own matrices."""
    recipes, problem = plan.recipes, plan.problem
    groups = grouped(range(len(recipes)), lambda place: encoding_of(recipes[place], problem.task))
    spans = batches(len(plan.splits), cores)
    pieces = math.ceil(TASKS_PER_CORE * cores / (len(spans) * len(groups)))
    shares = []
    for group in groups:
        families = grouped(group, lambda place: family_of(place, recipes[place], problem))
        families.sort(key=lambda family: key(recipes[family[0]]["preprocessing"]["steps"]))
        shares += [[families[place] for place in span] for span in np.array_split(range(len(families)), pieces)]
    return [Task(span, families) for span in spans for families in shares if families]


def sweep(
    problem: Problem,
    recipes: list[Recipe],
    splits: list[Split],
    metric: str,
    runner: Runner,
    on_train: bool = False,
    keep: bool = False,
    progress: tuple[float, float] = (0.0, 0.95),
) -> list[Swept]:
    """Each resolved recipe's metric on each split. `keep` asks for the predictions too, as far as there is room."""
    assert problem.truth is not None
    width = sum(1 if part.classes is None else 1 + len(part.classes) for part in problem.truth.each)
    size = 8 * width * len(recipes) * sum(len(split.test) for split in splits)
    plan = Plan(problem, recipes, splits, metric, on_train, min(1, KEPT_BYTES / size) if keep else 0)
    tasks = tasks_of(plan, runner.cores)
    trials: list[list[Fold]] = [[Fold()] * len(splits) for _ in recipes]
    for done, (task, results) in enumerate(runner.map(run_task, plan, weighed(tasks, problem, recipes)), 1):
        for split, folds in zip(task.splits, results, strict=True):
            for place, fold in folds.items():
                trials[place][split] = fold
        runner.report(progress[0] + (progress[1] - progress[0]) * done / len(tasks), "searching")
    rows = max(split.size for split in splits)
    return [
        Swept(
            folds=[fold.metrics.get(metric) for fold in folds],
            error=next((fold.error for fold in folds if fold.error), None),
            train=[fold.metrics.get("train") for fold in folds] if on_train else [],
            rows=rows,
            trials=folds,
        )
        for folds in trials
    ]
