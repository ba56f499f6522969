"""`interval` adds a range that holds the true value with the chance asked for."""

import polars as pl

from fitserve.learning.diagnosis.conformal import intervals
from fitserve.learning.task import Answer, Loaded
from fitserve.schemas.predictions import PredictOptions


def apply(model: Loaded, frame: pl.DataFrame, options: PredictOptions, answer: Answer) -> None:
    assert options.interval is not None
    answer.rows["intervals"] = intervals(model, answer.rows["predictions"], options.interval)


OPTION = "interval", apply
