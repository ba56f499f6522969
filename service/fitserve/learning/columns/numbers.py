"""Numbers, booleans and the parts of dates: imputed, then scaled."""

from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from fitserve.learning.columns import Term, calls
from fitserve.learning.context import Fit
from fitserve.learning.data import DATE_PARTS, READ_DATE, Columns, Rows, named
from fitserve.learning.estimators import fit_part

AS_FLOATS = methodcaller("to_numpy", dtype="float64", na_value=np.nan)


def typical(values: np.ndarray, strategy: str) -> float:
    values = values[~np.isnan(values)]
    if not len(values):
        return 0.0
    if strategy == "most_frequent":
        distinct, counts = np.unique(values, return_counts=True)
        return distinct[counts.argmax()]
    if strategy == "mean":
        return values.mean()
    # One partition takes NumPy's vectorised path, which `np.median` does not.
    values.partition(half := len(values) // 2)
    return values[half] if len(values) % 2 else (values[:half].max() + values[half]) / 2


@dataclass
class Numbers:
    plain: list[str]
    dates: list[str]
    strategy: str
    fill: np.ndarray | None = None
    scaler: Any = None

    @classmethod
    def fit(cls, settings: dict[str, Any], fit: Fit) -> tuple["Numbers", np.ndarray]:
        """The block, and its columns for the fit's own rows."""
        columns = fit.problem.columns
        strategy = "median" if settings["impute"] == "drop_rows" else settings["impute"]
        block = cls(
            named(columns.features, "integer", "number", "boolean"), named(columns.features, "datetime"), strategy
        )
        values = columns.numbers.take(fit.rows, axis=0)
        if strategy != "none":
            block.fill = np.zeros(values.shape[1])
            for place in np.flatnonzero(columns.gaps | fit.final):
                block.fill[place] = typical(values[:, place].copy(), strategy)
        values = block.filled(values, columns)
        if settings["scale"]["kind"] != "none":
            block.scaler = fit_part("scaler", settings["scale"], values, fit)
        return block, block.scaled(values)

    def filled(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        if self.fill is not None and columns.gaps.any():
            np.copyto(values, self.fill, where=np.isnan(values))
        return values

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """May overwrite `values`. The usual scaler is applied here, without the library's checks and copy."""
        if type(self.scaler) is not StandardScaler:
            return values if self.scaler is None else self.scaler.transform(values)
        if self.scaler.with_mean:
            values -= self.scaler.mean_
        if self.scaler.with_std:
            values /= self.scaler.scale_
        return values

    def transform(self, columns: Columns, rows: Rows, sparse: bool) -> np.ndarray:
        return self.scaled(self.filled(columns.numbers.take(rows, axis=0), columns))

    def terms(self) -> list[Term]:
        """A scaler that makes several columns of one says in `sources_` which each came from."""
        terms: list[Term] = [(name, None) for name in self.plain]
        terms += [(name, part) for name in self.dates for part in DATE_PARTS]
        return [terms[place] for place in getattr(self.scaler, "sources_", range(len(terms)))]

    def export(self) -> tuple[list[Any], list[str]]:
        steps = calls(AS_FLOATS)
        if self.dates:
            parts = [make_pipeline(*calls(*part, methodcaller("to_frame"), AS_FLOATS)) for part in DATE_PARTS.values()]
            expand = make_pipeline(*calls(READ_DATE), make_union(*parts))
            steps = [make_column_transformer((steps[0], self.plain), *((expand, name) for name in self.dates))]
        if self.fill is not None:
            steps.append(FrozenEstimator(SimpleImputer(strategy=self.strategy).fit(self.fill[None])))
        if self.scaler is not None:
            steps.append(FrozenEstimator(self.scaler))
        return steps, self.plain + self.dates
