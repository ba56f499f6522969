"""A quick, smooth model that shows what can be had from the columns: ridge regression on ramps, levels and products.

It takes a few milliseconds whatever the table's size, since it sees only a sample of the rows and columns.
"""

from itertools import combinations

import numpy as np

from fitserve.learning.data import Problem, Rows
from fitserve.learning.output import Output

FOLDS = 5
MOST_COLUMNS, MOST_LEVELS, MOST_TERMS = 60, 15, 100
KNOTS = 0.1, 0.25, 0.4, 0.6, 0.75, 0.9
MOST_CROSSED = 10
LINEAR_PENALTY, BENT_PENALTY = 3.0, 15.0


def standardised(values: np.ndarray) -> np.ndarray:
    known = np.isfinite(values)
    centred = np.where(known, values - np.where(known, values, 0).sum(axis=0) / known.sum(axis=0), 0)
    spread = centred.std(axis=0)
    return centred[:, spread > 1e-12] / spread[spread > 1e-12]


def terms(problem: Problem, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The rows' terms, and the penalty on each. Neither looks at the target."""
    columns = problem.columns
    numbers = standardised(columns.numbers[rows, :MOST_COLUMNS]).clip(-4, 4)
    straight, bent, count = [numbers], [np.empty((len(rows), 0))], numbers.shape[1]
    for codes in columns.codes[rows, :MOST_COLUMNS].T:
        sizes = np.bincount(codes)
        straight.append(codes[:, None] == np.argsort(-sizes)[: min(MOST_LEVELS, np.count_nonzero(sizes))])
    if 0 < count <= MOST_COLUMNS // 3:
        knots = np.sort(numbers, axis=0)[(np.array(KNOTS) * len(rows)).astype(int)]
        bent += [np.abs(numbers - knot) for knot in (knots if count <= MOST_CROSSED else knots[1::3])]
    if count <= MOST_CROSSED:
        bent += [numbers[:, [first]] * numbers[:, [second]] / 2 for first, second in combinations(range(count), 2)]
    parts = np.hstack(straight)[:, :MOST_TERMS], np.hstack(bent)
    penalties = np.repeat([LINEAR_PENALTY, min(BENT_PENALTY, count**2 / 4)], [part.shape[1] for part in parts])
    return np.column_stack([np.ones(len(rows)), *parts]), np.append(1e-9, penalties)


def folds_of(problem: Problem, rows: Rows) -> np.ndarray:
    if problem.order is not None:
        return np.searchsorted(np.sort(problem.order[rows]), problem.order[rows]) * FOLDS // len(rows)
    return (np.arange(len(rows)) if problem.groups is None else problem.groups[rows]) % FOLDS


def probe(problem: Problem, rows: Rows, extra: Rows) -> Output:
    """Out-of-fold predictions for `rows`. Every fold also learns from the `extra` rows."""
    everything = np.append(rows, extra)
    truth, (design, penalties) = problem.take(everything), terms(problem, everything)
    targets = truth.y[:, None] if truth.classes is None else truth.y[:, None] == np.arange(len(truth.classes))
    roots = np.ones(1) if truth.weights is None else np.sqrt(truth.weights / truth.weights.mean())[:, None]
    weighted, targets = design * roots, targets * roots
    folds = np.append(folds_of(problem, rows), np.full(len(extra), -1))
    parts = {fold: (weighted[folds == fold], targets[folds == fold]) for fold in np.unique(folds)}
    sums = {fold: (x.T @ x, x.T @ y) for fold, (x, y) in parts.items()}
    predicted = np.zeros(targets.shape)
    for fold in np.unique(folds[: len(rows)]):
        used = [sums[other] for other in sums if (other != fold if problem.order is None else other < fold)]
        if used:
            gram, moments = (sum(part) for part in zip(*used, strict=True))
            predicted[folds == fold] = design[folds == fold] @ np.linalg.solve(gram + np.diag(penalties), moments)
    predicted = predicted[: len(rows)]
    if truth.classes is None:
        return Output(predicted[:, 0])
    chances = predicted.clip(0.01 / len(truth.classes))
    return Output(predicted.argmax(axis=1), chances / chances.sum(axis=1, keepdims=True))
