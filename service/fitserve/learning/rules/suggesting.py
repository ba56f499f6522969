"""What rules suggest for baskets, and how often they are right."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fitserve.learning.unsupervised.view import drawn
from fitserve.schemas.common import Metrics

PAIRS_AT_A_TIME, MOST_BASKETS_SCORED = 4_000_000, 1000


def suggest_items(rules: dict[str, Any], baskets: csr_matrix, most: int) -> list[list[int]]:
    """For each basket, the items that it lacks and that its rules lead to, the most confident first."""
    order = np.argsort(-rules["confidence"], kind="stable")
    held, follow = rules["if"][order], rules["then"][order]
    sizes, lengths, by_item = np.diff(held.indptr), np.diff(follow.indptr), held.T.tocsr()
    suggestions, step = [], PAIRS_AT_A_TIME // (len(order) + 1) + 1
    for start in range(0, baskets.shape[0], step):
        some = baskets[start : start + step]
        met = some @ by_item
        met.data[met.data != sizes[met.indices]] = 0
        met.eliminate_zeros()
        met.sort_indices()
        led, ends = follow[met.indices].indices, np.append(0, np.cumsum(lengths[met.indices]))[met.indptr]
        for (first, last), (own, past) in zip(pairwise(ends.tolist()), pairwise(some.indptr.tolist()), strict=True):
            has = set(some.indices[own:past].tolist())
            suggestions.append([item for item in dict.fromkeys(led[first:last].tolist()) if item not in has][:most])
    return suggestions


def measure_rules(rules: dict[str, Any], baskets: csr_matrix, most: int) -> Metrics:
    """`hit_rate` is how often an item hidden from a basket of two or more is among the suggestions for the rest."""
    baskets = baskets[drawn(baskets.shape[0], MOST_BASKETS_SCORED)]
    rest = baskets[np.diff(baskets.indptr) > 1]
    places = np.random.default_rng(0).integers(rest.indptr[:-1], rest.indptr[1:])
    hidden, rest.data[places] = rest.indices[places].tolist(), 0
    rest.eliminate_zeros()
    hits = [item in found for item, found in zip(hidden, suggest_items(rules, rest, most), strict=True)]
    return {
        "rules": len(rules["lift"]),
        "hit_rate": float(np.mean(hits)) if hits else None,
        "coverage": float(np.mean([bool(found) for found in suggest_items(rules, baskets, 1)])),
    }
