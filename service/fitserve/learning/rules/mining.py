"""Frequent sets of items by FP-growth, and the strongest rules among them."""

import heapq
import math
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, count, pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fitserve.catalogue.entry import Params
from fitserve.errors import JobFailed

# The library changes the process's warning filters as it loads.
with warnings.catch_warnings():
    from mlxtend.frequent_patterns.fpcommon import FPTree
    from mlxtend.frequent_patterns.fpgrowth import fpg_step

MOST_CANDIDATE_RULES = 2_000_000
Items = tuple[int, ...]
Rule = tuple[float, float, float, Items, Items]
"""Lift, confidence, support, the items held, and those that follow."""


@dataclass(frozen=True)
class Mined:
    rules: dict[str, Any]
    """`if` and `then` as 0/1 matrices of rules by items; `support`, `confidence` and `lift` as arrays."""
    itemsets: int
    found: int
    """The rules that met the thresholds, kept or not."""
    shortened_to: int | None
    """Where there were too many sets of items to go through, the size of the largest that were."""


def grow(baskets: csr_matrix, least: int) -> FPTree:
    """The library's own way in wants a dense frame, and gives no chance to stop when the sets multiply."""
    counts = np.bincount(baskets.indices, minlength=baskets.shape[1])
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
    ranked = baskets[:, commonest].sorted_indices()
    held, tree = commonest[ranked.indices].tolist(), FPTree()
    for basket, times in Counter(tuple(held[a:b]) for a, b in pairwise(ranked.indptr.tolist())).items():
        tree.insert_itemset(basket, times)
    return tree


def itemsets(tree: FPTree, least: int, longest: int | None) -> dict[Items, int] | None:
    """How many baskets hold each frequent set; None where the sets make too many rules to go through."""
    found, candidates = {}, 0
    for baskets, items in fpg_step(tree, least, None, longest, 0):
        found[tuple(sorted(items))] = baskets
        candidates += 2 ** len(items) - 2
        if candidates > MOST_CANDIDATE_RULES:
            return None
    return found


def rules_among(sets: dict[Items, int], baskets: int, params: Params) -> Iterator[Rule]:
    confident, lifted = params["min_confidence"], params["min_lift"]
    for items, both in sets.items():
        for size in range(1, len(items)):
            # The complements of combinations in order are the combinations of the other size in reverse order.
            rests = reversed(list(combinations(items, len(items) - size)))
            for held, rest in zip(combinations(items, size), rests, strict=True):
                confidence = both / sets[held]
                if confidence >= confident and (lift := both * baskets / (sets[held] * sets[rest])) >= lifted:
                    yield lift, confidence, both / baskets, held, rest


def as_matrix(sides: list[Items], items: int) -> csr_matrix:
    places, ends = [item for side in sides for item in side], np.cumsum([0, *map(len, sides)])
    return csr_matrix((np.ones(len(places), np.int32), np.array(places, int), ends), (len(sides), items))


def mine(baskets: csr_matrix, params: Params) -> Mined:
    rows, items = baskets.shape
    # Rounding keeps a share such as 0.07 of 100 from asking for 8 baskets.
    least = max(1, math.ceil(round(params["min_support"] * rows, 9)))
    tree, shortened = grow(baskets, least), None
    sets = itemsets(tree, least, params["max_len"])
    if sets is None:
        for longest in count(2):
            if (longer := itemsets(tree, least, longest)) is None:
                break
            sets, shortened = longer, longest
    if sets is None:
        raise JobFailed(f"Over {MOST_CANDIDATE_RULES // 2:,} pairs of items are frequent. Raise `min_support`.")
    tally = count()
    counted = (rule for rule, _ in zip(rules_among(sets, rows, params), tally, strict=False))
    best = heapq.nlargest(params["max_rules"], counted, key=lambda rule: (*rule[:3], -len(rule[3]) - len(rule[4])))
    figures = {name: np.array([rule[i] for rule in best]) for i, name in enumerate(("lift", "confidence", "support"))}
    sides = {name: as_matrix([rule[3] if name == "if" else rule[4] for rule in best], items) for name in ("if", "then")}
    return Mined(sides | figures, len(sets), next(tally), shortened)
