"""A model that compares each row with every training row in one matrix says how many to ask about at a time."""

from typing import Any

from fitserve.learning.study import Run
from fitserve.learning.task import Trained

PAIRS_AT_A_TIME = 4_000_000


def add(run: Run, trained: Trained) -> None:
    model: Any = getattr(trained.fitted, "model", None)
    if hasattr(model, "label_distributions_") and callable(model.kernel):
        trained.info.details["rows_at_a_time"] = PAIRS_AT_A_TIME // len(model.X_) + 1
