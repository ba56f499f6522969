"""Splits inside one fit, as places in its matrix. They obey `group` and `order_by` as the outer splits do."""

from dataclasses import replace

import numpy as np

from fitserve.errors import InvalidSpec
from fitserve.learning.context import Fit
from fitserve.learning.data import Problem
from fitserve.learning.splits import hold_out, labels_of, lone, make_splits, usual_kind
from fitserve.schemas.spec import CrossValidation

Places = np.ndarray


def narrowed(fit: Fit) -> Problem:
    """The fit's rows alone, for splitting."""
    problem = fit.problem
    groups, order = (None if ranks is None else ranks[fit.rows] for ranks in (problem.groups, problem.order))
    return replace(problem, truth=problem.take(fit.rows), groups=groups, order=order)


def library_can_split(fit: Fit, fraction: float) -> bool:
    """Whether scikit-learn's own random, stratified split of these rows is both honest and possible."""
    if fit.problem.constrained:
        return False
    labels = labels_of(fit.problem, fit.rows)
    if labels is None:
        return True
    sizes = np.unique_counts(labels).counts
    return sizes.min() > 1 and min(fraction, 1 - fraction) * len(labels) >= len(sizes)


def validation_split(fit: Fit, fraction: float) -> tuple[Places, Places]:
    """Rows to learn from and rows to watch, if any can be spared. A class that would only be watched is learned."""
    problem, places = narrowed(fit), np.arange(len(fit.rows))
    try:
        train, watched = hold_out(problem, places, fraction)
    except InvalidSpec:
        return places, places[:0]
    labels = labels_of(problem, places)
    if labels is None:
        return train, watched
    known = np.isin(labels[watched], labels[train])
    return np.concatenate([train, watched[~known]]), watched[known]


def inner_folds(fit: Fit, folds: int, shuffle: bool) -> list[tuple[Places, Places]]:
    """Up to `folds` splits. Under `order_by`, the earliest rows are in no fold's scored part."""
    problem, places = narrowed(fit), np.arange(len(fit.rows))
    grouped, ordered = problem.groups is not None, problem.order is not None
    labels = labels_of(problem, places)
    free = places[~lone(labels, len(places))]
    most = min(len(np.unique(ranks)) for ranks in (free, problem.groups, problem.order) if ranks is not None) - ordered
    if most < 2:
        raise InvalidSpec(
            f"The {len(places)} rows of a fit have too few rows of a class, groups or moments for inner folds."
        )
    cv = CrossValidation(kind=usual_kind(labels is not None, grouped, ordered), folds=min(folds, most), shuffle=shuffle)
    return [(split.training(), split.test) for split in make_splits(cv, problem, places)]
