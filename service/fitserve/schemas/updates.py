"""Continuing a model's training on new rows."""

from typing import Literal

from pydantic import BaseModel, Field, PositiveFloat

from fitserve.schemas.common import Metrics, Strict, example
from fitserve.schemas.spec import Holdout


class UpdateRequest(Strict):
    """Only `dataset` is needed."""

    model_config = example({"dataset": "diabetes"})
    dataset: str = Field(description="The new rows.")
    learning_rate: PositiveFloat | None = Field(None, description="For `sgd`, `mlp` and `lightgbm`; this update only.")
    holdout: Holdout | None = Field(Holdout(), description="The rows on which the old and new versions are scored.")
    promote: Literal["always", "if_better"] | None = None
    seed: int = Field(0, ge=0, lt=2**31)
    timeout_s: PositiveFloat | None = Field(None, description="Seconds after which the job fails.")


class Updated(BaseModel):
    """The job's `result.update`, and `details.update` of the new version's evaluation."""

    parent: str
    rows: int = Field(description="The new rows that were learned.")
    holdout_rows: int = 0
    before: Metrics | None = Field(None, description="The parent's scores on the held-out rows.")
    after: Metrics | None = Field(None, description="The new version's, on the same rows.")
