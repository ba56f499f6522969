"""A recipe's preprocessing, fitted on some rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from fitserve import catalogue
from fitserve.learning.columns import Block, Term
from fitserve.learning.columns.categories import ENCODERS, Ordinal
from fitserve.learning.columns.numbers import Numbers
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

    def transform(self, columns: Columns, rows: Rows) -> Any:
        parts = [block.transform(columns, rows, self.sparse) for block in self.blocks]
        if self.sparse:
            matrix = sparse.hstack([sparse.csr_matrix(part) for part in parts], "csr")
        else:
            matrix = parts[0] if len(parts) == 1 else np.hstack(parts)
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


def fit_blocks(settings: dict[str, Any], fit: Fit) -> list[Block]:
    columns = fit.problem.columns
    blocks: list[Block] = [Numbers.fit(settings, fit)] if columns.numbers.shape[1] else []
    if columns.levels:
        blocks.append(ENCODERS[settings["encode"]["kind"]].fit(settings["encode"]["params"], fit))
    return [*blocks, *Text.fit(settings["text"], fit)]


def takes_sparse(recipe: Recipe, task: str) -> bool:
    """Whether all that is handed the encoded columns can take them as a sparse matrix."""
    for step in recipe["preprocessing"]["steps"]:
        if not catalogue.able("step", step, task, "sparse") or "mutual_info" in step["params"].get("score_func", ""):
            return False
        if catalogue.find("step", step["kind"], task).densifies:
            return True
    # Trees take missing values only in a dense matrix.
    return recipe["preprocessing"]["impute"] != "none" and catalogue.able(
        "estimator", recipe["estimator"], task, "sparse"
    )


def prepare(recipe: Recipe, fit: Fit) -> tuple[Preparation, Any]:
    """The fitted preprocessing, and the matrix of the rows that it was fitted on."""
    settings, columns = recipe["preprocessing"], fit.problem.columns
    preparation = Preparation(fit_blocks(settings, fit))
    wide = len(preparation.terms()) >= max(SPARSE_FROM, 4 * (columns.numbers.shape[1] + len(columns.levels)))
    preparation.sparse = wide and takes_sparse(recipe, fit.problem.task)
    matrix = preparation.transform(columns, fit.rows)
    for part in settings["steps"]:
        step = fit_part("step", part, matrix, fit)
        preparation.steps.append((part["kind"], step))
        matrix = step.transform(matrix)
    return preparation, matrix
