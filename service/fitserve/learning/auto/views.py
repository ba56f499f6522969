"""The shape of a table, and the forms in which `auto` shows it to its candidates."""

from dataclasses import dataclass

import numpy as np

from fitserve.catalogue.entry import Params
from fitserve.learning.data import Problem, Rows
from fitserve.learning.folds import evenly

LEAST_SKEW = 1.0
WIDE, SCREENED = 500, 100
LARGE_ROWS, LARGE_CELLS = 8000, 1_000_000
# A dense view spends about this many columns on one-hot levels, on ramps and on words.
DENSE_LEVELS, DENSE_RAMPS, DENSE_WORDS = 400, 360, 400
MOST_DENSE_LEVELS, MOST_BINS = 64, 12
TREE_WORDS, SPARSE_COLUMNS = 250, 20_000


@dataclass
class Shape:
    rows: int
    """That one fit learns from."""
    numbers: int
    levels: list[int]
    texts: int
    classes: int | None
    skewed: bool
    """Whether the target is a positive number with a long upper tail."""
    metric: str
    sampled: bool = False
    """Whether the refit will have many more rows."""

    @classmethod
    def of(cls, problem: Problem, rows: Rows, metric: str) -> "Shape":
        columns, truth = problem.columns, problem.take(evenly(rows, 100_000))
        classes = None if truth.classes is None else len(truth.classes)
        skewed = classes is None and truth.y.min() >= 0 and np.ptp(truth.y) > 0
        skewed = skewed and (((truth.y - truth.y.mean()) / truth.y.std()) ** 3).mean() > LEAST_SKEW
        levels = list(map(len, columns.levels))
        return cls(len(rows), columns.numbers.shape[1], levels, len(columns.texts), classes, bool(skewed), metric)

    @property
    def outputs(self) -> int:
        """Trees in a round of boosting."""
        return self.classes if self.classes and self.classes > 2 else 1

    @property
    def width(self) -> int:
        """About how many numbers a tree finds filled in a row."""
        return self.numbers + len(self.levels) + 40 * self.texts

    @property
    def large(self) -> bool:
        """Whether there is time for only a few candidates."""
        return self.sampled or self.rows > LARGE_ROWS or self.rows * self.width > LARGE_CELLS

    @property
    def wide(self) -> bool:
        return self.numbers > WIDE

    @property
    def most_levels(self) -> int:
        """How many levels of each category a dense view has room for."""
        fitting = (most for most in range(MOST_DENSE_LEVELS, 4, -1) if self.one_hot_width(most) <= DENSE_LEVELS)
        return next(fitting, 4)

    def one_hot_width(self, most: int) -> int:
        return sum(min(count, most) for count in self.levels)

    @property
    def many_levels(self) -> bool:
        return max(self.levels, default=0) > self.most_levels

    @property
    def bins(self) -> int:
        bins = min(MOST_BINS, DENSE_RAMPS // max(1, self.numbers))
        return bins if bins > 2 else 0

    @property
    def dense_width(self) -> int:
        return self.numbers + self.one_hot_width(self.most_levels) + DENSE_WORDS * bool(self.texts)


def one_hot(most: int) -> Params:
    return {"kind": "one_hot", "params": {"max_levels": most}}


def words(most: int) -> Params:
    return {"kind": "tfidf", "params": {"max_features": most, "sublinear_tf": True}}


def views(shape: Shape) -> dict[str, Params]:
    text = words(max(20, DENSE_WORDS // max(1, shape.texts)))
    dense = {"impute": "none", "scale": "tempered", "encode": one_hot(shape.most_levels), "text": text}
    binned = dense | {"scale": {"kind": "tempered", "params": {"bins": shape.bins}}}
    everything = SPARSE_COLUMNS // max(1, shape.texts + sum(count > shape.most_levels for count in shape.levels))
    # Target encoding makes a column for each class of each category.
    few = shape.outputs * len(shape.levels) <= DENSE_LEVELS / 4 or shape.outputs == 1
    target = {"encode": "target"} if few and shape.levels else {}
    # A matrix is sparse only once its gaps are filled.
    tree = {"text": words(max(20, TREE_WORDS // shape.texts)), "impute": "median"} if shape.texts else {}
    return {
        "tree": tree,
        "tree_one_hot": tree | {"encode": dense["encode"]},
        "tree_target": tree | target,
        "dense": dense,
        "binned": binned,
        "screened": dense | {"steps": [{"kind": "select_k_best", "params": {"k": SCREENED}}]},
        "binned_target": binned | target,
        "sparse": binned | {"impute": "median", "encode": one_hot(everything), "text": words(everything)},
    }


def overridden(view: Params, given: Params) -> Params:
    """What the spec sets holds for every member. Only a view's own scaler is known to fill gaps."""
    given = {name: value for name, value in given.items() if value}
    if "scale" in view and "scale" in given:
        view = view | {"impute": "median"}
    return view | given
