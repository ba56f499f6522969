"""One regressor that predicts the reward from a row's context and its action."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from fitserve.learning.context import Fit
from fitserve.learning.estimators import fit_part

LINEAR = "linear", "ridge", "lasso", "elastic_net", "sgd", "linear_svm"
"""These would rank the actions alike in every context, so each action gets a copy of the columns."""
MOST_CELLS = 4_000_000


def joint(context: Any, actions: np.ndarray, count: int, crossed: bool) -> Any:
    """The context, a 0/1 column for each of `count` actions and, where `crossed`, the context again under each."""
    rows, width = context.shape
    chosen = sparse.csr_matrix((np.ones(rows), actions, np.arange(rows + 1)), (rows, count))
    if not crossed and not sparse.issparse(context):
        return np.hstack([context, chosen.toarray()])
    parts = [context := sparse.csr_matrix(context), chosen]
    if crossed:
        columns = context.indices + np.repeat(actions * width, np.diff(context.indptr))
        parts.append(sparse.csr_matrix((context.data, columns, context.indptr), (rows, count * width)))
    matrix = sparse.hstack(parts, "csr")
    return matrix.toarray() if rows * matrix.shape[1] <= MOST_CELLS else matrix


@dataclass(frozen=True)
class Rewards:
    model: Any
    crossed: bool
    tried: np.ndarray
    """Whether each action was among the rows that it was fitted on. One that was not is never the best."""
    categorical: tuple[int, ...]

    @classmethod
    def fit(cls, estimator: dict[str, Any], context: Any, actions: np.ndarray, count: int, fit: Fit) -> "Rewards":
        crossed = estimator["kind"] in LINEAR
        model = fit_part("estimator", estimator, joint(context, actions, count, crossed), replace(fit, final=True))
        return cls(model, crossed, np.bincount(actions, minlength=count) > 0, fit.categorical)

    def expected(self, context: Any) -> np.ndarray:
        """A row for each context and a column for each action."""
        (rows, width), count = context.shape, len(self.tried)
        size, parts = max(1, MOST_CELLS // (count * (width + count))), [np.empty((0, count))]
        for start in range(0, rows, size):
            taken = np.repeat(np.arange(start, min(start + size, rows)), count)
            matrix = joint(context[taken], np.arange(len(taken)) % count, count, self.crossed)
            parts.append(self.model.predict(matrix).reshape(-1, count))
        return np.concatenate(parts)

    def best(self, expected: np.ndarray) -> np.ndarray:
        return np.where(self.tried, expected, -np.inf).argmax(axis=1)
