"""Each kind of column, fitted quickly on shared arrays and exported as plain scikit-learn objects."""

from collections.abc import Callable
from typing import Any, Protocol

from sklearn.preprocessing import FunctionTransformer

from fitserve.learning.data import Columns, Rows

Term = tuple[str, str | None]
"""A prepared column: the table's column, and the level, word or date part where it is one of several."""


class Block(Protocol):
    """Fitted preprocessing for the columns of one type."""

    def transform(self, columns: Columns, rows: Rows, sparse: bool) -> Any: ...

    def terms(self) -> list[Term]: ...

    def export(self) -> tuple[list[Any], list[str] | str]:
        """Fitted library objects that do the same to a pandas frame, in turn, and the columns that they take."""


def calls(*functions: Callable[[Any], Any]) -> list[Any]:
    return [FunctionTransformer(function) for function in functions]
