"""Trees of any library in one form, which the kernel walks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fitserve.serving.compiled.graph import Graph, Value
from fitserve.serving.compiled.kernel import MOST_ROWS, NODE, walk_categories, walk_numbers


class Trees:
    """`start` plus each tree's leaf, which is added from that tree's place in `columns` on."""

    def __init__(self, start: np.ndarray, features: int, **arrays: np.ndarray) -> None:
        # The kernel gets addresses, so the arrays must live as long as this does.
        self.start, self.features, self.arrays = start, features, arrays
        addresses = (arrays[name].ctypes.data for name in ("nodes", "sides", "leaves", "roots", "columns"))
        sizes = len(arrays["roots"]), arrays["leaves"].shape[1], features, start.shape[1]
        self.walk = partial(walk_categories if len(arrays["sides"]) else walk_numbers, *addresses, *sizes)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        rows, features = x.shape
        if features != self.features or not rows:
            raise ValueError(f"The trees take rows of {self.features} columns, not a matrix of {rows} by {features}.")
        if rows > MOST_ROWS:
            return np.concatenate([self(x[first : first + MOST_ROWS]) for first in range(0, rows, MOST_ROWS)])
        x, out = np.ascontiguousarray(x, float), self.start.repeat(rows, 0)
        self.walk(x.ctypes.data, out.ctypes.data, rows)
        return out


@dataclass
class Tree:
    """Arrays with an entry for each split; the first is the root. A child is a split's place, or `~leaf`."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    missing_left: np.ndarray
    leaves: np.ndarray
    """A line of values for each leaf."""
    column: int = 0
    """The first column of the result that those are added to."""
    sides: Mapping[int, np.ndarray] = field(default_factory=dict)
    """For each split on categories, the side of each code from 0, and last that of any other code."""

    @classmethod
    def of_nodes(cls, is_leaf: np.ndarray, values: np.ndarray, **splits: np.ndarray) -> "Tree":
        """From arrays with an entry for every node, leaves too."""
        inner = ~is_leaf
        places = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(inner) - 1)
        kept: dict[str, Any] = {name: array[inner] for name, array in splits.items()}
        return cls(**kept | {side: places[kept[side]] for side in ("left", "right")}, leaves=values[is_leaf])


def add_trees(graph: Graph, x: Value, trees: Iterable[Tree], start: np.ndarray) -> Value:
    parts, leaves, sides, roots, columns = [], [], [np.empty(0, np.int8)], [], []
    node_count = leaf_count = side_count = 0
    for tree in trees:
        nodes = np.empty(len(tree.feature), NODE)
        nodes["feature"], nodes["threshold"] = tree.feature, tree.threshold
        children = np.array([tree.left, tree.right, np.where(tree.missing_left, tree.left, tree.right)], np.int32).T
        nodes["children"] = np.where(children < 0, children - leaf_count, children + node_count)
        for node, listed in tree.sides.items():
            nodes["feature"][node] = ~nodes["feature"][node]
            nodes["threshold"].view(np.int64)[node] = side_count | (len(listed) - 1) << 32
            sides.append(listed.astype(np.int8))
            side_count += len(listed)
        roots.append(node_count if len(nodes) else ~leaf_count)
        columns.append(tree.column)
        parts.append(nodes)
        leaves.append(tree.leaves)
        node_count, leaf_count = node_count + len(nodes), leaf_count + len(tree.leaves)
    return graph.add(
        Trees,
        x,
        start=np.array(start, float).reshape(1, -1),
        features=x.width,
        nodes=np.concatenate(parts),
        sides=np.concatenate(sides),
        leaves=np.concatenate(leaves, dtype=float),
        roots=np.array(roots, np.int32),
        columns=np.array(columns, np.int32),
    )


OPS = [Trees]
