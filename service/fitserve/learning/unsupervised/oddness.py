"""How odd rows are, and which columns make them so."""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from fitserve.learning.columns import Term
from fitserve.learning.unsupervised.view import View, drawn

ORDINARY_ROWS, CELLS_AT_A_TIME = 256, 4_000_000


def oddness(view: View) -> np.ndarray:
    if view.training_places is not None:
        return view.model.training_scores_[view.training_places]
    return -view.model.score_samples(view.matrix)


def threshold(model: Any) -> float:
    """Rows that score above this are outliers."""
    return float(model.threshold_ if hasattr(model, "threshold_") else -np.ravel(model.offset_)[0])


def layout_of(view: View, scores: np.ndarray, terms: list[Term], names: list[str]) -> dict[str, Any]:
    """Ordinary rows to compare odd ones with, and the feature that each encoded column comes from."""
    ordinary = np.flatnonzero(scores <= min(np.quantile(scores, 0.75), max(threshold(view.model), scores.min())))
    rows, places = (
        view.source[ordinary[drawn(len(ordinary), ORDINARY_ROWS)]],
        dict(zip(names, range(len(names)), strict=True)),
    )
    spread = view.source[drawn(len(view), 10 * ORDINARY_ROWS)].std(axis=0)
    owners = np.array([places[name] for name, _ in terms])
    return {"ordinary_rows": rows, "spread": np.where(spread > 0, spread, 1), "owners": owners}


def contributions(view: View, layout: dict[str, Any], features: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's base value, which is the score of the nearest ordinary row, and what each feature adds to it.

    That row is turned into this one a feature at a time, once from the most changed and once from the least, and the
    steps in the score are averaged. They add up exactly.
    """
    ordinary, spread, owners = layout["ordinary_rows"], layout["spread"], layout["owners"]
    starts = ordinary[pairwise_distances_argmin(view.source / spread, ordinary / spread, metric="manhattan")]
    changes = np.zeros((features, len(view)))
    np.maximum.at(changes, owners, (np.abs(view.source - starts) / spread).T)
    turns = np.argsort(np.argsort(-changes.T, axis=1), axis=1)
    shape = len(view), 2, features + 1
    scores, size = np.empty(np.prod(shape)), max(1, CELLS_AT_A_TIME // len(owners))
    for first in range(0, len(scores), size):
        row, backwards, step = np.unravel_index(np.arange(first, min(first + size, len(scores))), shape)
        turned = (turns[row][:, owners] < step[:, None]) ^ backwards[:, None].astype(bool)
        mixed = np.where(turned, view.source[row], starts[row])
        scores[first : first + size] = oddness(View.through(mixed, view.steps, view.model))
    paths = scores.reshape(shape)
    return paths[:, 0, 0], np.take_along_axis(np.diff(paths[:, 0] - paths[:, 1]) / 2, turns, axis=1)
