"""What `auto` tries: a fixed list in order of worth for the time, and then variations on the leaders."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitserve.catalogue.entry import CLASSIFICATION, REGRESSION, Params
from fitserve.errors import InvalidSpec
from fitserve.learning.auto.attempts import Candidate
from fitserve.learning.auto.standings import Team
from fitserve.learning.auto.variations import RANGES, varied
from fitserve.learning.auto.views import Shape, overridden, views
from fitserve.learning.resolving import resolve_recipe

MOST_KERNEL_ROWS = 5000
TINY_CELLS = 5000
# Tuning on few rows soon fits the folds' noise, so there is one variation for each this many rows times seconds.
ROW_SECONDS_A_VARIATION = 1000
MOST_TREES, MOST_BINS_IN_ALL = 3000, 30_000


def sizes(first: int, last: float) -> tuple[int, ...]:
    """Each about a third more than the one before."""
    count = 1 + max(1, round(math.log(max(last, first) / first, 1.35)))
    return tuple(np.unique(np.geomspace(first, max(last, first), count).round().astype(int)).tolist())


@dataclass
class Portfolio:
    shape: Shape
    given: Params
    """The spec's preprocessing."""
    rounds: float = math.inf
    """How many rounds of boosting a fold would have time for if nothing else were tried."""
    budget: float = 0.0
    seed: int = 0

    @cached_property
    def views(self) -> dict[str, Params]:
        return {name: overridden(view, self.given) for name, view in views(self.shape).items()}

    @property
    def tiny(self) -> bool:
        return self.shape.rows < 500 and self.shape.rows * self.shape.width < TINY_CELLS

    def candidate(self, name: str, view: str, kind: str, values: tuple[float, ...], params: Params) -> Candidate:
        recipe = {"preprocessing": self.views[view], "estimator": {"kind": kind, "params": params}}
        member = resolve_recipe(recipe, CLASSIFICATION if self.shape.classes else REGRESSION) | {"max_rows": None}
        return Candidate(name, member if self.shape.classes else member | {"log_target": False}, values)

    def linear(self, view: str) -> Candidate:
        shape = self.shape
        width = shape.dense_width + (0 if view == "dense" else shape.bins * shape.numbers)
        if shape.classes:
            made = self.candidate(f"logistic_{view}", view, "logistic", (0.05, 0.25, 1.2, 6, 40, 0.01), {"tol": 1e-3})
            return replace(made, work=shape.rows * width * 1500 * math.sqrt(shape.outputs))
        made = self.candidate(f"ridge_{view}", view, "ridge", (8, 1.5, 40, 0.3, 200, 0.03, 1000, 0.003, 1e-4), {})
        return replace(made, work=shape.rows * width * (500 + min(width, shape.rows)))

    def bins(self, most: int) -> int:
        """Every leaf scans every bin of every column, so a wide table gets fewer."""
        return int(np.clip(MOST_BINS_IN_ALL // max(1, self.shape.numbers), 15, most))

    def boosting(self, name: str = "lightgbm", view: str = "tree", pace: float = 1.0, **changes: Any) -> Candidate:
        """Where there is time for few rounds, each takes a longer step."""
        rows = self.shape.rows
        rate = float(np.clip(180 / self.rounds, 0.1 if self.tiny else 0.07, 0.2))
        params = {
            "learning_rate": round(min(pace * rate, 0.25), 3),
            "num_leaves": 8 if self.shape.wide else 31,
            "colsample_bytree": 0.6 if self.shape.width < 100 else 0.4,
            "min_child_samples": int(np.clip(rows // 50, 2, 10)),
            "reg_lambda": 1.0,
            "max_bin": self.bins(255 if rows > 4000 else 63),
        }
        most = 300 if self.tiny else min(2000, MOST_TREES / self.shape.outputs)
        return self.candidate(name, view, "lightgbm", sizes(max(2, 12 // self.shape.outputs), most), params | changes)

    def network(self, view: str, **changes: Any) -> Candidate:
        batch = int(np.clip(self.shape.rows // 20, 32, 256))
        params = {"batch_size": batch, "learning_rate": 0.006, "weight_decay": 0.3} | changes
        values = sizes(max(20, self.shape.rows // batch // 3), 400 if self.tiny else 3000 + self.shape.rows // 4)
        return self.candidate(f"mlp_{view}", view, "averaged_mlp", values, params)

    def kernel(self, name: str, alphas: tuple[float, ...], view: str = "dense", **params: Any) -> Candidate:
        rows = self.shape.rows
        made = self.candidate(f"kernel_{name}", view, "kernel_ridge", alphas, params)
        return replace(made, work=rows * rows * (rows / 4 + 2 * self.shape.dense_width + 400))

    def forest(self) -> Candidate:
        shape = self.shape
        leaf = 1 + shape.rows * (8 + shape.outputs) // 40_000
        share = 0.5 if shape.dense_width < 100 else 0.2
        params = {"max_features": share, "min_samples_leaf": leaf}
        made = self.candidate("extra_trees", "dense", "extra_trees", (8, 32) if self.tiny else (12, 24, 48), params)
        return replace(made, work=shape.rows * shape.dense_width * share * 25_000)

    def logged(self, candidate: Candidate) -> Candidate:
        return replace(candidate, name=f"{candidate.name}_log", member=candidate.member | {"log_target": True})

    def fixed(self) -> Iterator[tuple[float, Callable[[], Candidate]]]:
        """Each candidate that suits the table, with its place in the queue."""
        shape, bagged = self.shape, {"subsample": 0.8, "subsample_freq": 1}
        large, sparse = shape.large, shape.many_levels or shape.texts > 0
        shallow = bagged | {"num_leaves": 6, "colsample_bytree": 0.4, "max_bin": self.bins(1023 if large else 255)}
        # LightGBM's own splits on categories need many rows, and target encoding blurs a category of few levels.
        first = "tree" if large else "tree_target" if shape.many_levels else "tree_one_hot"
        second = "tree_target" if shape.many_levels == large else "tree" if large else "tree_one_hot"
        yield (7 if large else 0), lambda: self.linear("binned")
        yield (0 if large else 2), lambda: self.boosting(view=first)
        yield (5.5 if shape.many_levels or shape.wide else 1), lambda: self.network("binned")
        yield (5 if large else 3.2), lambda: self.boosting("lightgbm_random", "tree", 1.5, extra_trees=True)
        yield (3 if large else 5), lambda: self.boosting("lightgbm_shallow", first if large else second, 1.5, **shallow)
        yield (7.5 if large else 2.5 if shape.dense_width < 40 else 5.2), self.forest
        if shape.bins and shape.numbers:
            yield (9 if large else 3.5), lambda: self.linear("dense")
            yield 8, lambda: self.network("dense")
        if shape.rows > 2000 and not shape.wide:
            deep = bagged | {"num_leaves": 100, "colsample_bytree": 0.5, "min_child_samples": 5}
            yield (2 if large else 10), lambda: self.boosting("lightgbm_deep", second, **deep)
        if shape.rows <= MOST_KERNEL_ROWS and not shape.sampled:
            yield 3, lambda: self.kernel("adapted", (0.1, 0.005, 0.5), adapt=1)
            yield 8.5, lambda: self.kernel("gaussian", (0.3, 2, 0.03), kernel="gaussian", width=1.0)
            yield 9.5, lambda: self.kernel("exponential", (0.005, 0.1))
            if shape.wide:
                yield 1.5, lambda: self.kernel("screened", (0.1, 0.005, 0.5), "screened", adapt=2)
        if shape.wide:
            yield 2.5, lambda: self.network("screened")
        if sparse:
            yield 2.2, lambda: self.linear("sparse")
        if shape.many_levels:
            yield 1, lambda: self.network("binned_target")
        if shape.skewed or shape.metric == "mape":
            yield (0.5 if shape.metric == "mape" else 4.6), lambda: self.logged(self.boosting(view=first))
            yield 4.5, lambda: self.logged(self.network("binned"))
            yield 4.4, lambda: self.logged(self.linear("sparse" if sparse else "binned"))
        if shape.metric in ("mae", "mape"):
            yield 0.6, lambda: self.boosting("lightgbm_median", first, 1.5, objective="l1")

    def suitable(self) -> Iterator[Candidate]:
        for _, make in sorted(self.fixed(), key=lambda pair: pair[0]):
            try:
                yield make()
            except InvalidSpec:
                continue  # The spec's preprocessing does not suit this kind, as `impute: none` does not a network.

    def untried(self) -> Params:
        """A member for rows that cannot be split."""
        first = next(self.suitable())
        calibration = {"slope": 1.0, "intercept": 0.0} | ({"floor": 1e-6} if self.shape.classes else {})
        value = min(first.values[-1], 100) if first.grows else first.values[1]
        return first.at(value) | {"calibration": calibration, "weight": 1.0}

    def candidates(self, leaders: Callable[[], Team]) -> Iterator[Candidate]:
        yield from self.suitable()
        random = np.random.default_rng(self.seed)
        for number in range(0 if self.tiny else int(self.shape.rows * self.budget / ROW_SECONDS_A_VARIATION)):
            team = leaders()
            tunable = [(e, w) for e, w in zip(team.entrants, team.weights, strict=True) if e.candidate.kind in RANGES]
            if not tunable:
                return
            weights = np.array([weight for _, weight in tunable])
            leader = tunable[random.choice(len(tunable), p=weights / weights.sum())][0].candidate
            yield varied(leader, number + 1, random)
