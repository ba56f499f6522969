"""The model's metric on training and on unseen rows, as the rows or one setting change."""

from collections.abc import Sequence

import numpy as np

from fitserve.errors import InvalidSpec, JobFailed
from fitserve.learning.analyses import Case, Kind, Result, require_refittable
from fitserve.learning.candidates import with_params
from fitserve.learning.context import Recipe
from fitserve.learning.data import Problem, Rows
from fitserve.learning.folds import Fold
from fitserve.learning.scores import statistics
from fitserve.learning.splits import Split, in_order, labels_of
from fitserve.learning.study import recipe_of
from fitserve.learning.sweeps import sweep
from fitserve.schemas.analyses import LearningCurve, ValidationCurve
from fitserve.schemas.models import ModelInfo

FEWEST_ROWS = 2


def curve(metric: str, points: Sequence[Sequence[Fold]]) -> Result:
    """Means and spreads over the folds of each point. A point at which any fit failed has none, and says why."""
    errors = [next((fold.error for fold in folds if fold.error), None) for folds in points]
    if all(errors):
        raise JobFailed(f"No point of the curve could be fitted: {errors[-1]}")
    result: Result = {"metric": metric}
    for side, name in ("train", "train"), ("validation", metric):
        figures = [
            statistics([] if error else [fold.metrics[name] for fold in folds])
            for folds, error in zip(points, errors, strict=True)
        ]
        result |= {side: [point.mean for point in figures], f"{side}_std": [point.std for point in figures]}
    return result | {"errors": errors}


def in_turn(problem: Problem, rows: Rows) -> Rows:
    """The order in which rows join the sample: newest first, or else at random with the classes in proportion."""
    if problem.order is not None:
        return in_order(problem, rows)[::-1]
    rows = np.random.default_rng(problem.seed).permutation(rows)
    if (labels := labels_of(problem, rows)) is None:
        return rows
    sizes, by_class = np.bincount(labels), np.argsort(labels, kind="stable")
    progress = (np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)) / np.repeat(sizes, sizes)
    return rows[by_class[np.argsort(progress, kind="stable")]]


def first_of(rows: Rows, turns: Rows, count: int) -> Rows:
    """The first `count` of `turns`, in the order that `rows` has them."""
    return rows[np.isin(rows, turns[:count])]


def learning_curve(case: Case, request: LearningCurve) -> Result:
    problem, count = case.study.problem, len(case.splits)
    pools = [(split, split.training(), in_turn(problem, split.training())) for split in case.splits]
    plans = {}
    for fraction in sorted(request.fractions):
        splits = [
            Split(split.pool, split.test, first_of(rows, turns, max(FEWEST_ROWS, round(fraction * len(rows)))))
            for split, rows, turns in pools
        ]
        plans[round(np.mean([len(split.training()) for split in splits]))] = splits
    everything = [split for splits in plans.values() for split in splits]
    (swept,) = sweep(problem, [case.recipe], everything, case.metric, case.runner, on_train=True)
    points = [swept.trials[start : start + count] for start in range(0, len(everything), count)]
    return {"sizes": list(plans)} | curve(case.metric, points)


def variants(info: ModelInfo, request: ValidationCurve) -> list[Recipe]:
    try:
        return [with_params(recipe_of(info.spec), {request.param: v}, str(info.spec.task)) for v in request.values]
    except InvalidSpec as error:
        raise InvalidSpec(error.detail, loc=("param",)) from error


def check_values(info: ModelInfo, request: ValidationCurve) -> None:
    require_refittable(info, request)
    if info.spec.estimator.kind == "blend":
        raise InvalidSpec(
            "A blend has no one setting to vary. Train a single estimator for this curve.", loc=("param",)
        )
    variants(info, request)


def validation_curve(case: Case, request: ValidationCurve) -> Result:
    recipes = variants(case.model.info, request)
    swept = sweep(case.study.problem, recipes, case.splits, case.metric, case.runner, on_train=True)
    return {"param": request.param, "values": request.values} | curve(case.metric, [one.trials for one in swept])


ANALYSES = [Kind("learning_curve", learning_curve), Kind("validation_curve", validation_curve, check_values)]
