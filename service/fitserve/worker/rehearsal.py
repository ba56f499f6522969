"""A tiny fit, export and prediction, so that jobs inherit the libraries' lazy imports and caches.

It uses neither polars nor OpenMP, whose threads would not survive a fork.
"""

import numpy as np
import pandas as pd

from fitserve.learning.context import Fit
from fitserve.learning.data import Columns, Problem, Truth
from fitserve.learning.fitting import fit_recipe
from fitserve.learning.output import output_of
from fitserve.learning.resolving import resolve_recipe
from fitserve.learning.scores import describe
from fitserve.learning.splits import hold_out, make_splits
from fitserve.schemas.datasets import Feature
from fitserve.schemas.spec import CrossValidation

ROWS = 20


def rehearse() -> None:
    rows, levels = np.arange(ROWS), np.array(["a", "b"], object)
    codes = rows % 2
    features = [Feature(name="number", type="number"), Feature(name="level", type="category")]
    columns = Columns(features, rows[:, None].astype(float), codes[:, None], [levels], [])
    frame = pd.DataFrame({"number": columns.numbers[:, 0], "level": levels[codes]})
    for task, kind, truth in (
        ("regression", "ridge", Truth(np.sqrt(rows))),
        ("classification", "logistic", Truth(codes, levels, 1)),
    ):
        problem = Problem(task, columns, truth)
        train, _ = hold_out(problem, rows, 0.2)
        make_splits(CrossValidation(kind="stratified_kfold"), problem, train)
        artifact = fit_recipe(resolve_recipe({"estimator": kind}, task), Fit(problem, train, final=True)).export(frame)
        describe(truth, output_of(artifact, frame, truth.classes))
