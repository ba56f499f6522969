"""Why a model gave a prediction."""

from typing import Literal

from pydantic import BaseModel, Field

from fitserve.schemas.common import Label


class Explanation(BaseModel):
    """How the contributions were found."""

    method: str
    exact: bool
    scale: Literal["prediction", "log_prediction", "probability", "log_odds", "score"] = Field(
        description="What a row's base value and contributions add up to."
    )


class Explained(BaseModel):
    """The fields that `explain` adds to a reply."""

    contributions: list[dict[str, float]] | None = Field(None, description="For each row, what each column adds.")
    base_values: list[float] | None = Field(None, description="For each row, what its contributions are added to.")
    explained_classes: list[Label] | None = Field(None, description="For each row, the class that is explained.")
    explanation: Explanation | None = None
