"""Splits inside one fit, as places in its matrix. They obey `group` and `order_by` as the outer splits do."""

from dataclasses import replace

import numpy as np

from fitserve.learning.context import Fit
from fitserve.learning.data import Problem
from fitserve.learning.splits import hold_out, labels_of, make_splits, usual_kind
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
    """Rows to learn from and rows to watch. A class that would only be watched stays in training."""
    problem, places = narrowed(fit), np.arange(len(fit.rows))
    train, watched = hold_out(problem, places, fraction)
    labels = labels_of(problem, places)
    if labels is None:
        return train, watched
    known = np.isin(labels[watched], labels[train])
    return np.concatenate([train, watched[~known]]), watched[known]


def inner_folds(fit: Fit, folds: int, shuffle: bool) -> list[tuple[Places, Places]]:
    """Up to `folds` splits. Under `order_by`, the earliest rows are in no fold's scored part."""
    problem, places = narrowed(fit), np.arange(len(fit.rows))
    grouped, ordered = problem.groups is not None, problem.order is not None
    units = min(len(np.unique(ranks)) for ranks in (places, problem.groups, problem.order) if ranks is not None)
    kind = usual_kind(labels_of(problem, places) is not None, grouped, ordered)
    cv = CrossValidation(kind=kind, folds=max(2, min(folds, units - ordered)), shuffle=shuffle)
    return [(split.training(), split.test) for split in make_splits(cv, problem, places)]
