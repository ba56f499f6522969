"""Turning a linear model's weights on prepared columns into coefficients in the columns' own units."""

import math
from itertools import product

import numpy as np
from scipy import sparse

from fitserve.learning.columns import Term
from fitserve.learning.columns.categories import OneHot
from fitserve.learning.columns.numbers import Numbers
from fitserve.learning.data import MISSING, Columns, Rows
from fitserve.learning.preparation import Preparation

MOST_EXPANDED = 20_000


def term_name(term: Term, level: bool) -> str:
    column, part = term
    if part is None:
        return column
    return f"{column}={'(missing)' if part == MISSING else part}" if level else f"{column}.{part}"


def scaling(block: Numbers, columns: Columns, rows: Rows) -> tuple[np.ndarray, np.ndarray] | None:
    """Each number's slope and offset in the scaler; None for a scaler that bends."""
    values = columns.numbers[rows]
    low, high = (np.nan_to_num(reduce(values, axis=0)) for reduce in (np.fmin.reduce, np.fmax.reduce))
    high = np.where(high > low, high, low + 1)
    points = np.array([low, high, (low + high) / 2])
    first, last, middle = points if block.scaler is None else block.scaler.transform(points)
    if not np.allclose(middle - first, last - middle, rtol=1e-4, atol=1e-9):
        return None
    slopes = (last - first) / (high - low)
    return slopes, first - slopes * low


def expanded(
    powers: np.ndarray, names: list[str], slopes: np.ndarray, offsets: np.ndarray
) -> tuple[list[str], sparse.csr_array] | None:
    """Each product of scaled columns, multiplied out by the binomial theorem."""
    if (powers + 1.0).prod(axis=1).sum() > MOST_EXPANDED:
        return None
    places: dict[str, int] = {"intercept": 0}
    entries = [(1.0, 0, 0)]
    for term, line in enumerate(powers, 1):
        used = np.flatnonzero(line)
        for kept in product(*(range(line[column], -1, -1) for column in used)):
            pairs = list(zip(used, kept, strict=True))
            factor = math.prod(math.comb(line[j], k) * slopes[j] ** k * offsets[j] ** (line[j] - k) for j, k in pairs)
            name = " * ".join(names[j] + f"^{k}" * (k > 1) for j, k in pairs if k) or "intercept"
            entries.append((factor, places.setdefault(name, len(places)), term))
    factors, *where = zip(*entries, strict=True)
    return list(places), sparse.csr_array((factors, where))


def own_units(preparation: Preparation, columns: Columns, rows: Rows) -> tuple[list[str], sparse.csr_array] | None:
    """The coefficients' names, and the matrix that makes them from the intercept and weights.

    None where the preprocessing leaves no such reading.
    """
    blocks, steps = preparation.blocks, preparation.steps
    names = [term_name(term, isinstance(block, OneHot)) for block in blocks for term in block.terms()]
    slopes, offsets = np.ones(len(names)), np.zeros(len(names))
    if isinstance(blocks[0], Numbers):
        if not (found := scaling(blocks[0], columns, rows)):
            return None
        slopes[: len(found[0])], offsets[: len(found[0])] = found
    if steps:
        only_powers = [kind for kind, _ in steps] == ["polynomial"]
        return expanded(steps[0][1].powers_, names, slopes, offsets) if only_powers else None
    places = np.arange(len(names) + 1)
    where = np.append(places, np.zeros(len(names), int)), np.append(places, places[1:])
    return ["intercept", *names], sparse.csr_array((np.concatenate([[1], slopes, offsets]), where))
