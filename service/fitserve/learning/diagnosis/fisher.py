"""Standard errors of unpenalised linear and logistic fits, from the inverse of the Fisher information."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

SMALLEST_EIGENVALUE, LARGEST_LEAK = 1e-12, 1e-6


def gram(design: Any, weights: np.ndarray) -> np.ndarray:
    if sparse.issparse(design):
        return (design.T @ design.multiply(weights[:, None])).toarray()
    return design.T @ (design * weights[:, None])


def with_intercept(matrix: Any, contrasts: np.ndarray) -> tuple[Any, np.ndarray]:
    """The design and the contrasts. Centring it first saves the digits that a column such as a year would cost."""
    ones = np.ones((matrix.shape[0], 1))
    if sparse.issparse(matrix):
        return sparse.hstack([ones, matrix], "csr"), contrasts
    centre = np.where(np.ptp(matrix, axis=0) > 0, matrix.mean(axis=0), matrix[0])
    return np.hstack([ones, matrix - centre]), contrasts - np.outer(contrasts[:, 0], np.append(0, centre))


def spreads(information: np.ndarray, contrasts: np.ndarray) -> tuple[np.ndarray, int]:
    """Each contrast's standard error, NaN where the rows cannot identify it, and the information's rank."""
    scale = np.sqrt(np.diag(information))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    known, rotated = values > SMALLEST_EIGENVALUE * values.max(), contrasts / scale @ vectors
    identified = np.linalg.norm(rotated[:, ~known], axis=1) <= LARGEST_LEAK * np.linalg.norm(rotated, axis=1)
    return np.where(identified, np.sqrt(rotated[:, known] ** 2 @ (1 / values[known])), np.nan), int(known.sum())


def standard_errors(
    form: np.ndarray, matrix: Any, y: np.ndarray, weights: np.ndarray, contrasts: np.ndarray, intercept: bool
) -> np.ndarray:
    """For each line of a `linear_form`, those of `contrasts @ line`.

    `y` is a column of numbers for each line, or for a logistic fit each row's class number.
    """
    scores = matrix @ form[:, 1:].T + form[:, 0]
    design, contrasts = with_intercept(matrix, contrasts) if intercept else (matrix, contrasts[:, 1:])
    if y.ndim == 2:
        errors, rank = spreads(gram(design, weights), contrasts)
        freedom = np.count_nonzero(weights) - rank
        return np.outer(np.sqrt(weights @ (y - scores) ** 2 / (freedom if freedom > 0 else np.nan)), errors)
    count = len(form)
    chances = expit(scores) if count == 1 else softmax(scores, axis=1)
    # Where the classes can be separated, the likelihood has no maximum.
    if ((scores[:, 0] > 0 if count == 1 else scores.argmax(axis=1)) == y).all():
        return np.full((count, len(contrasts)), np.nan)
    pairs = {
        (i, j): gram(design, weights * chances[:, i] * ((i == j) - chances[:, j]))
        for i in range(count)
        for j in range(i + 1)
    }
    information = np.block([[pairs[max(i, j), min(i, j)] for j in range(count)] for i in range(count)])
    # With more than two classes, each term's coefficients add up to zero.
    across = np.eye(count) - (count > 1) / count
    return spreads(information, np.kron(across, contrasts))[0].reshape(count, -1)
