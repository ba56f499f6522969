"""`threshold` moves a binary classifier's cut-off."""

import numpy as np
import polars as pl

from fitserve.errors import InvalidInput
from fitserve.learning.task import Answer, Loaded
from fitserve.schemas.predictions import PredictOptions


def apply(model: Loaded, frame: pl.DataFrame, options: PredictOptions, answer: Answer) -> None:
    classes, label = model.info.classes, model.info.spec.positive_label
    if classes is None or label is None or len(classes) != 2 or "probabilities" not in answer.rows:
        raise InvalidInput("`threshold` needs a model with two classes and probabilities.", loc=("query", "threshold"))
    positive = classes.index(label)
    chosen = np.where(answer.rows["probabilities"][:, positive] >= options.threshold, positive, 1 - positive)
    answer.rows["predictions"] = np.array(classes, object)[chosen]


OPTION = "threshold", apply
