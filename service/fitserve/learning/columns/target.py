"""Categories as the mean target of their rows, shrunk towards the mean of all rows as scikit-learn does."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import TargetEncoder

from fitserve.learning.columns import Term
from fitserve.learning.columns.categories import Categories
from fitserve.learning.context import Fit
from fitserve.learning.data import Columns, Rows, Truth
from fitserve.learning.inner import inner_folds


def targets_of(truth: Truth) -> dict[str | None, np.ndarray]:
    """What is averaged, by name: the number, the second of two classes, or each of more."""
    if truth.parts:
        named = [(place, *item) for place, part in enumerate(truth.parts) for item in targets_of(part).items()]
        return {f"{place}" if name is None else f"{place}: {name}": values for place, name, values in named}
    if truth.classes is None or len(truth.classes) == 2:
        return {None: truth.y.astype(float)}
    return {str(label): (truth.y == place).astype(float) for place, label in enumerate(truth.classes.tolist())}


@np.errstate(all="ignore")
def level_means(codes: np.ndarray, count: int, y: np.ndarray, weights: np.ndarray, smooth: str | float) -> np.ndarray:
    """For each level and, last, for the code -1 of any other."""
    mean, codes = np.average(y, weights=weights), codes % (count + 1)
    sizes = np.bincount(codes, weights, count + 1)
    means = np.bincount(codes, weights * y, count + 1) / sizes
    if isinstance(smooth, str):
        spread = sizes * np.average((y - mean) ** 2, weights=weights)
        trust = spread / (
            spread + np.bincount(codes, weights * np.nan_to_num(y - means[codes]) ** 2, count + 1) / sizes
        )
    else:
        trust = sizes / (sizes + smooth)
    return np.append(np.nan_to_num(trust * means + (1 - trust) * mean, nan=mean)[:-1], mean)


def look_up(tables: list[np.ndarray], codes: np.ndarray) -> np.ndarray:
    return np.hstack([table[column] for table, column in zip(tables, codes.T, strict=True)])


@dataclass
class Target(Categories):
    tables: list[np.ndarray] = field(default_factory=list)
    """For each column, a row for each level and a last one for the others."""
    averaged: list[str | None] = field(default_factory=list)

    @classmethod
    def cross_fit(cls, params: dict[str, Any], standardise: bool, fit: Fit) -> tuple[Self, np.ndarray]:
        """The block, and its columns for the fit's own rows, none of which has seen its own target."""
        block, targets = cls.fit(params, fit), targets_of(fit.problem.take(fit.rows))
        codes = block.codes(fit.problem.columns, fit.rows)
        weights = np.ones(len(codes)) if fit.weights is None else fit.weights / fit.weights.mean()

        def learn(places: np.ndarray | slice) -> list[np.ndarray]:
            return [
                np.column_stack(
                    [
                        level_means(column, len(levels), y[places], weights[places], params["smooth"])
                        for y in targets.values()
                    ]
                )
                for column, levels in zip(codes[places].T, block.levels, strict=True)
            ]

        block.tables, block.averaged = learn(slice(None)), list(targets)
        folds = inner_folds(fit, params["cv"], shuffle=True)
        # Rows that no fold scores, such as the earliest, count as unknown levels.
        values = look_up(learn(folds[0][0]), np.full_like(codes, -1))
        for train, test in folds:
            values[test] = look_up(learn(train), codes[test])
        if standardise:
            centre, scale = block.tables[0][-1].copy(), np.array([y.std() or 1 for y in targets.values()])
            block.tables = [(table - centre) / scale for table in block.tables]
            values = (values - np.tile(centre, len(block.names))) / np.tile(scale, len(block.names))
        return block, values

    def transform(self, columns: Columns, rows: Rows, sparse: bool) -> np.ndarray:
        return look_up(self.tables, self.codes(columns, rows))

    def terms(self) -> list[Term]:
        return [(name, target) for name in self.names for target in self.averaged]

    def export(self) -> tuple[list[Any], list[str]]:
        several = len(self.averaged) > 1
        encoder = TargetEncoder([np.arange(len(levels), dtype=float) for levels in self.levels], "continuous")
        encoder.fit(np.zeros((2, len(self.names))), [0.0, 1.0])
        encoder.encodings_ = [np.array(column) for table in self.tables for column in table[:-1].T]
        encoder.target_mean_ = self.tables[0][-1] if several else self.tables[0][-1, 0]
        if several:
            encoder.target_type_, encoder.classes_ = "multiclass", np.array(self.averaged)
        return [*self.numbering(), FrozenEstimator(encoder)], self.names
