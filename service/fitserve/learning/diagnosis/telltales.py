"""How nearly each column, taken alone, gives the target away.

Rows are sorted by the column, and each is guessed to have its neighbour's target. That finds a link of any shape,
in numbers, levels or mere absence, and gives nothing to a column that only names its rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from fitserve.learning.data import DATE_PARTS, Columns, Problem, Rows, named

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 1500, 100, 1_000_000
FEWEST_MISSES = 12


@dataclass(frozen=True)
class Telltales:
    """Errors are shares of those of a guess from a random row, and each array has a value a column."""

    names: list[str]
    errors: np.ndarray
    errors_among_equals: np.ndarray
    """Counting only neighbours that have the same value; 1 where too few do."""
    distinct: np.ndarray


def sampled(problem: Problem, rows: Rows) -> Rows:
    """In random order, so that a table sorted by its target proves nothing. Rare classes keep their rows."""
    most = np.clip(MOST_CELLS // len(problem.columns.features), FEWEST_ROWS, MOST_ROWS)
    random, truth = np.random.default_rng(0), problem.take(rows)
    if len(rows) > most:
        sizes = None if truth.classes is None else np.bincount(truth.y)
        chance = most / len(rows) if sizes is None else most / np.count_nonzero(sizes) / sizes[truth.y]
        rows = rows[random.random(len(rows)) < chance]
    return random.permutation(rows)


def as_numbers(columns: Columns, rows: Rows) -> tuple[list[str], np.ndarray]:
    """A line for each column: dates as days, levels as codes, and of text only whether there is any."""
    plain, dates = named(columns.features, "integer", "number", "boolean"), named(columns.features, "datetime")
    places = [*range(len(plain)), *range(len(plain), columns.numbers.shape[1], len(DATE_PARTS))]
    lines = [columns.numbers[rows][:, places].T, columns.codes[rows].T, *(text[rows] == "" for text in columns.texts)]
    names = plain + dates + named(columns.features, "category") + named(columns.features, "text")
    return names, np.nan_to_num(np.vstack(lines), nan=np.inf)


def telltales(problem: Problem, rows: Rows) -> Telltales | None:
    """None where the rows are too few to tell."""
    rows = sampled(problem, rows)
    truth, (names, values) = problem.take(rows), as_numbers(problem.columns, rows)
    order = np.argsort(values, axis=1)
    values = np.take_along_axis(values, order, axis=1)
    if truth.classes is None:
        ranks = rankdata(truth.y)
        misses, usual, unavoidable = np.diff(ranks[order], axis=1) ** 2, 2 * ranks.var(), 0
        enough = len(rows) >= 3 * FEWEST_MISSES and bool((ranks != np.median(ranks)).sum() >= FEWEST_MISSES)
    else:
        shares = np.bincount(truth.y) / len(rows)
        misses, usual = np.diff(truth.y[order], axis=1) != 0, 1 - shares @ shares
        unavoidable = int(np.count_nonzero(shares)) - 1
        enough = bool(usual * len(rows) >= FEWEST_MISSES + 2 * unavoidable)
    if not enough:
        return None
    equal = values[:, 1:] == values[:, :-1]
    pairs = equal.sum(axis=1)
    among_equals = np.where(pairs * usual > 0, (misses * equal).sum(axis=1) / (pairs * usual), 1)
    errors = (misses.sum(axis=1) - unavoidable) / (usual * (len(rows) - 1) - unavoidable)
    return Telltales(names, errors, np.where(pairs >= max(60, len(rows) / 3), among_equals, 1), len(rows) - pairs)
