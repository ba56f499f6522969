"""Free text, as word counts."""

from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from sklearn.frozen import FrozenEstimator

from fitserve.learning.columns import Term, calls
from fitserve.learning.context import Fit
from fitserve.learning.data import Columns, Rows, named
from fitserve.learning.estimators import fit_part


@dataclass
class Text:
    name: str
    place: int
    vectoriser: Any

    @classmethod
    def fit(cls, part: dict[str, Any], fit: Fit) -> list["Text"]:
        """A block for each text column that has a word in these rows."""
        blocks, columns = [], fit.problem.columns
        for place, name in enumerate(named(columns.features, "text")):
            try:
                blocks.append(cls(name, place, fit_part("vectoriser", part, columns.texts[place][fit.rows], fit)))
            except ValueError as error:
                if "empty vocabulary" not in str(error):
                    raise
        return blocks

    def transform(self, columns: Columns, rows: Rows, sparse: bool) -> Any:
        matrix = self.vectoriser.transform(columns.texts[self.place][rows])
        return matrix if sparse else matrix.toarray()

    def terms(self) -> list[Term]:
        return [(self.name, word) for word in self.vectoriser.get_feature_names_out()]

    def export(self) -> tuple[list[Any], str]:
        as_text = calls(methodcaller("astype", "str"), methodcaller("fillna", ""))
        return [*as_text, FrozenEstimator(self.vectoriser)], self.name
