"""A recipe's preprocessing, fitted on some rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from fitserve import catalogue
from fitserve.catalogue import Part
from fitserve.learning.columns import Block, Term
from fitserve.learning.columns.categories import ENCODERS, Ordinal
from fitserve.learning.columns.numbers import Numbers
from fitserve.learning.columns.target import Target
from fitserve.learning.columns.text import Text
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Columns, Rows
from fitserve.learning.estimators import fit_part

# The matrix is sparse from this many columns that are mostly zeros, where its first user allows.
SPARSE_FROM = 200
MOST_NATIVE_LEVELS = 255


@dataclass
class Preparation:
    blocks: list[Block]
    sparse: bool = False
    steps: list[tuple[str, Any]] = field(default_factory=list)

    def join(self, parts: list[Any]) -> Any:
        if self.sparse:
            return sparse.hstack([sparse.csr_matrix(part) for part in parts], "csr")
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def transform(self, columns: Columns, rows: Rows) -> Any:
        matrix = self.join([block.transform(columns, rows, self.sparse) for block in self.blocks])
        for _, step in self.steps:
            matrix = step.transform(matrix)
        return matrix

    def terms(self) -> list[Term]:
        """What each column is before the steps."""
        return [term for block in self.blocks for term in block.terms()]

    def categorical(self) -> tuple[int, ...]:
        """The prepared columns that a tree may split on as categories."""
        places, start = [], 0
        for block in [] if self.steps else self.blocks:
            if isinstance(block, Ordinal):
                places += [start + i for i, levels in enumerate(block.levels) if len(levels) <= MOST_NATIVE_LEVELS]
            start += len(block.terms())
        return tuple(places)

    def export(self, sample: pd.DataFrame) -> list[tuple[str, Any]]:
        """Pipeline steps that do the same to a pandas frame. The sample gives only names and shapes."""
        parts = []
        for place, block in enumerate(self.blocks):
            steps, names = block.export()
            parts.append((f"{type(block).__name__.lower()}_{place}", make_pipeline(*steps), names))
        columns = ColumnTransformer(parts).fit(sample)
        columns.sparse_output_ = self.sparse
        return [("columns", columns), *((f"{kind}_{place}", step) for place, (kind, step) in enumerate(self.steps))]


def takes_sparse(recipe: Recipe, task: str) -> bool:
    """Whether all that is handed the encoded columns can take them as a sparse matrix."""
    for step in recipe["preprocessing"]["steps"]:
        if not catalogue.able("step", step, task, "sparse"):
            return False
        if catalogue.find("step", step["kind"], task).densifies:
            return True
    # Trees take missing values only in a dense matrix.
    complete = recipe["preprocessing"]["impute"] != "none"
    return complete and catalogue.able("estimator", recipe["estimator"], task, "sparse")


def fit_blocks(settings: dict[str, Any], fit: Fit) -> list[tuple[Block, np.ndarray | None]]:
    """Each block, with its columns for the fit's rows where fitting makes them."""
    columns, encode = fit.problem.columns, settings["encode"]
    blocks: list[tuple[Block, np.ndarray | None]] = [Numbers.fit(settings, fit)] if columns.numbers.shape[1] else []
    if columns.levels and encode["kind"] == "target":
        blocks.append(Target.cross_fit(encode["params"], settings["scale"]["kind"] != "none", fit))
    elif columns.levels:
        blocks.append((ENCODERS[encode["kind"]].fit(encode["params"], fit), None))
    return [*blocks, *((block, None) for block in Text.fit(settings["text"], fit))]


def prepare_columns(recipe: Recipe, fit: Fit) -> tuple[Preparation, Any]:
    """`prepare`, without the steps."""
    columns, fitted = fit.problem.columns, fit_blocks(recipe["preprocessing"], fit)
    if not fitted:
        raise ValueError("The text of the training rows has no words to learn from.")
    preparation = Preparation([block for block, _ in fitted])
    wide = len(preparation.terms()) >= max(SPARSE_FROM, 4 * (columns.numbers.shape[1] + len(columns.levels)))
    preparation.sparse = wide and takes_sparse(recipe, fit.problem.task)
    parts = [block.transform(columns, fit.rows, preparation.sparse) if part is None else part for block, part in fitted]
    return preparation, preparation.join(parts)


def fit_step(part: Part, matrix: Any, fit: Fit) -> tuple[Any, Any]:
    """A fitted step, and what it makes of its own training rows."""
    step = fit_part("step", part, matrix, fit)
    return step, step.embedding_ if hasattr(step, "embedding_") else step.transform(matrix)


def prepare(recipe: Recipe, fit: Fit) -> tuple[Preparation, Any]:
    """The fitted preprocessing, and the matrix of the rows that it was fitted on."""
    preparation, matrix = prepare_columns(recipe, fit)
    for part in recipe["preprocessing"]["steps"]:
        step, matrix = fit_step(part, matrix, fit)
        preparation.steps.append((part["kind"], step))
    return preparation, matrix
