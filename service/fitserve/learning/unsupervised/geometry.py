"""Measures of how rows lie. They equal scikit-learn's, at a fraction of the time."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances

from fitserve.learning.unsupervised.view import dense

TRUST_NEIGHBOURS = 5
MOST_POINTS_DRAWN = 1200


def distances(matrix: Any, squared: bool = False) -> np.ndarray:
    """Centring keeps the digits that a large offset would cost."""
    return euclidean_distances(matrix if sparse.issparse(matrix) else matrix - matrix.mean(axis=0), squared=squared)


def silhouette(between: np.ndarray, labels: np.ndarray) -> float | None:
    """`between` has the distances between the rows."""
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(codes):
        return None
    rows = np.arange(len(codes))
    sums = sparse.csr_matrix((np.ones(len(codes)), (codes, rows))) @ between
    inside = sums[codes, rows] / np.maximum(sizes[codes] - 1, 1)
    sums[codes, rows] = np.inf
    outside = (sums / sizes[:, None]).min(axis=0)
    widest = np.maximum(inside, outside)
    return float(
        np.divide(outside - inside, widest, np.zeros(len(rows)), where=(sizes[codes] > 1) & (widest > 0)).mean()
    )


def trustworthiness(source: Any, coordinates: np.ndarray) -> float | None:
    """1 where each row's nearest in `coordinates` are also its nearest in `source`. Ties are not held against it."""
    count = len(coordinates)
    k = min(TRUST_NEIGHBOURS, (count - 1) // 2)
    if k < 1:
        return None
    before, after = distances(source, squared=True), distances(coordinates, squared=True)
    np.fill_diagonal(before, np.inf)
    np.fill_diagonal(after, np.inf)
    rows, excess = np.arange(count), 0
    for _ in range(k):
        nearest = after.argmin(axis=1)
        after[rows, nearest] = np.inf
        ranks = np.count_nonzero(before < before[rows, nearest, None] * (1 - 1e-9), axis=1) + 1
        excess += np.maximum(ranks - k, 0).sum()
    return float(1 - 2 * excess / (count * k * (2 * count - 3 * k - 1)))


def points(matrix: Any, groups: list[Any] | None) -> dict[str, Any]:
    """Rows on a plane: as they are where they have two columns, else along their first principal components."""
    flat, projected = matrix, matrix.shape[1] > 2 and matrix.shape[0] > 2
    if projected:
        flat = PCA(2, svd_solver="arpack" if sparse.issparse(matrix) else "auto", random_state=0).fit_transform(matrix)
    flat = np.column_stack([dense(flat), np.zeros(matrix.shape[0])]).astype(np.float32)
    return {"x": flat[:, 0].copy(), "y": flat[:, 1].copy(), "group": groups, "projected": projected}
