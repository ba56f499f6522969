"""Nearest neighbours: one query for the most neighbours answers every smaller number, weighted either way."""

from functools import lru_cache

import numpy as np

from fitserve.learning.estimators import fit_part
from fitserve.learning.output import Output
from fitserve.learning.shortcuts import Family, Outputs, Shortcut


def inverse(distances: np.ndarray) -> np.ndarray:
    """A row that coincides with some neighbours listens to them alone."""
    same = distances == 0
    return np.where(same.any(axis=1, keepdims=True), same, 1 / np.where(same, 1, distances))


def neighbours(family: Family) -> Outputs:
    fit, rows = family.fit, family.matrix.shape[0]
    places = [place for place in family.rising("n_neighbors") if family.variants[place]["n_neighbors"] <= rows]
    if not places:
        return
    model = fit_part("estimator", family.part(places[-1]), family.matrix, fit)
    all_distances, all_found = model.kneighbors(family.asked)
    assert fit.y is not None
    y = fit.y

    @lru_cache(1)
    def nearest(count: int) -> np.ndarray:
        """Their targets. Which of several equally distant rows comes last depends on the count, so those ask again."""
        targets = y[all_found[:, :count]]
        if count < model.n_neighbors:
            level = np.isclose(all_distances, all_distances[:, count - 1, None], rtol=1e-12, atol=0)
            mixed = (level & (y[all_found] != targets[:, -1:])).any(axis=1)
            tied = np.flatnonzero(level[:, count] & (mixed | level[:, -1]))
            if len(tied):
                targets[tied] = y[model.kneighbors(family.asked[tied], count, return_distance=False)]
        return targets

    for place in places:
        count, weighted = family.variants[place]["n_neighbors"], family.variants[place]["weights"] == "distance"
        targets = nearest(count)
        weights = inverse(all_distances[:, :count]) if weighted else np.ones(targets.shape)
        totals = weights.sum(axis=1)
        if fit.classes is None:
            yield place, Output((weights * targets).sum(axis=1) / totals)
        else:
            cells = np.arange(len(targets))[:, None] * len(fit.classes) + targets
            votes = np.bincount(cells.ravel(), weights.ravel(), len(targets) * len(fit.classes)).reshape(
                len(targets), -1
            )
            yield place, Output(votes.argmax(axis=1), votes / totals[:, None])


SHORTCUTS = {"knn": Shortcut(("n_neighbors", "weights"), neighbours)}
