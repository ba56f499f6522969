"""`explain` adds what each column contributed to each prediction."""

import numpy as np
import polars as pl

from fitserve.learning.diagnosis.explaining import explain
from fitserve.learning.task import Answer, Loaded
from fitserve.schemas.predictions import PredictOptions


def apply(model: Loaded, frame: pl.DataFrame, options: PredictOptions, answer: Answer) -> None:
    found, classes = explain(model, frame)
    names = [feature.name for feature in model.info.features]
    answer.rows["contributions"] = [dict(zip(names, line, strict=True)) for line in found.values.tolist()]
    answer.rows["base_values"] = found.base
    if classes is not None:
        answer.rows["explained_classes"] = np.array(model.info.classes, object)[classes]
    answer.shared["explanation"] = found.explanation.model_dump()


OPTION = "explain", apply
