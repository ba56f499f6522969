"""The levels that a model was trained on, so that a request with another one can be warned."""

import numpy as np
import orjson

from fitserve.learning.data import named
from fitserve.learning.study import Run
from fitserve.learning.task import Trained

LEVELS = "levels.json"


def add(run: Run, trained: Trained) -> None:
    columns = run.study.problem.columns
    codes = columns.codes[run.study.training] if run.served is run.scored else columns.codes
    seen = [
        levels[np.flatnonzero(np.bincount(column))].tolist()
        for levels, column in zip(columns.levels, codes.T, strict=True)
    ]
    trained.files[LEVELS] = orjson.dumps(dict(zip(named(columns.features, "category"), seen, strict=True)))
