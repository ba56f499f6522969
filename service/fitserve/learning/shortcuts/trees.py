"""Forests and boosting: with one seed, a smaller ensemble is the start of the largest."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from fitserve.learning.estimators import fit_part
from fitserve.learning.output import Output, widen
from fitserve.learning.shortcuts import Family, Outputs, Shortcut

Stages = Callable[[Any, Any, list[int]], Iterator[np.ndarray]]
"""A fitted ensemble's probabilities or numbers for a matrix, at each of some rising sizes."""


def averaged(model: Any, asked: Any, sizes: list[int]) -> Iterator[np.ndarray]:
    asked, total, used = asked.astype(np.float32), 0, 0
    for size in sizes:
        for tree in model.estimators_[used:size]:
            total = total + getattr(tree, "predict_proba", tree.predict)(asked, check_input=False)
        used = size
        yield np.divide(total, size)


def staged(model: Any, asked: Any, sizes: list[int]) -> Iterator[np.ndarray]:
    """A model that stopped early has its last stage for all larger sizes."""
    stages, used, stage = getattr(model, "staged_predict_proba", model.staged_predict)(asked), 0, np.empty(0)
    for size in sizes:
        for _ in range(size - used):
            stage = next(stages, stage)
        used = size
        yield stage.copy()


def truncated(model: Any, asked: Any, sizes: list[int]) -> Iterator[np.ndarray]:
    return (getattr(model, "predict_proba", model.predict)(asked, num_iteration=size) for size in sizes)


def prefixes(name: str, stages: Stages, family: Family) -> Outputs:
    places, classes = family.rising(name), family.fit.classes
    model = fit_part("estimator", family.part(places[-1]), family.matrix, family.fit)
    sizes = [family.variants[place][name] for place in places]
    for place, stage in zip(places, stages(model, family.asked, sizes), strict=True):
        if classes is None:
            yield place, Output(stage)
        else:
            proba = widen(stage, model.classes_, len(classes), 0.0)
            yield place, Output(proba.argmax(axis=1), proba)


def growing(name: str, stages: Stages) -> Shortcut:
    return Shortcut((name,), partial(prefixes, name, stages))


SHORTCUTS = {
    "random_forest": growing("n_estimators", averaged),
    "extra_trees": growing("n_estimators", averaged),
    "adaboost": growing("n_estimators", staged),
    "gradient_boosting": growing("n_estimators", staged),
    "hist_gradient_boosting": growing("max_iter", staged),
    "lightgbm": growing("n_estimators", truncated),
}
