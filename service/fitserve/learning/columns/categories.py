"""Categories, as one-hot columns or ordinal codes. A missing category is a level of its own."""

from dataclasses import dataclass
from operator import methodcaller
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from fitserve.learning.columns import Term, calls
from fitserve.learning.context import Fit
from fitserve.learning.data import MISSING, Columns, Rows, named

AS_LEVELS = methodcaller("astype", "str"), methodcaller("fillna", MISSING), methodcaller("to_numpy", dtype=object)


@dataclass
class Categories:
    names: list[str]
    levels: list[np.ndarray]
    """For each column, the sorted levels that are told apart."""
    places: list[np.ndarray]
    """For each column, the place in `levels` of each of the table's codes, or -1."""

    @classmethod
    def fit(cls, params: dict[str, Any], fit: Fit) -> Self:
        columns = fit.problem.columns
        block = cls(named(columns.features, "category"), [], [])
        for codes, levels in zip(columns.codes.take(fit.rows, axis=0).T, columns.levels, strict=True):
            counts = np.bincount(codes, minlength=len(levels))
            kept = np.flatnonzero(counts)
            kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[: params.get("max_levels")]])
            if params.get("drop") and len(kept) > 1:
                kept = np.delete(kept, int(levels[kept[0]] == MISSING))
            places = np.full(len(levels), -1, np.int32)
            places[kept] = np.arange(len(kept))
            block.levels.append(levels[kept])
            block.places.append(places)
        return block

    def codes(self, columns: Columns, rows: Rows) -> np.ndarray:
        codes = columns.codes.take(rows, axis=0)
        return np.column_stack([places[column] for places, column in zip(self.places, codes.T, strict=True)])

    def numbering(self) -> list[Any]:
        """Library objects that give these codes."""
        encoder = OrdinalEncoder(categories=self.levels, handle_unknown="use_encoded_value", unknown_value=-1)
        return [*calls(*AS_LEVELS), encoder]


class Ordinal(Categories):
    def transform(self, columns: Columns, rows: Rows, sparse: bool) -> np.ndarray:
        return self.codes(columns, rows).astype(float)

    def terms(self) -> list[Term]:
        return [(name, None) for name in self.names]

    def export(self) -> tuple[list[Any], list[str]]:
        return self.numbering(), self.names


class OneHot(Categories):
    def transform(self, columns: Columns, rows: Rows, sparse: bool) -> Any:
        codes = self.codes(columns, rows)
        starts, known = np.cumsum([0, *map(len, self.levels)]), codes >= 0
        ones = (codes + starts[:-1])[known]
        ends = np.append(0, np.cumsum(known.sum(axis=1)))
        matrix = csr_matrix((np.ones(len(ones)), ones, ends), (len(rows), starts[-1]))
        return matrix if sparse else matrix.toarray()

    def terms(self) -> list[Term]:
        return [(name, level) for name, levels in zip(self.names, self.levels, strict=True) for level in levels]

    def export(self) -> tuple[list[Any], list[str]]:
        return [*calls(*AS_LEVELS), OneHotEncoder(categories=self.levels, handle_unknown="ignore")], self.names


ENCODERS: dict[str, Any] = {"one_hot": OneHot, "ordinal": Ordinal}
