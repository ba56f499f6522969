"""Asking a model for answers."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fitserve.schemas.common import Cell, Strict, example
from fitserve.schemas.datasets import ReadOptions
from fitserve.schemas.explanations import Explained

WINE: dict[str, Any] = {"alcohol": 13.2, "flavanoids": 2.8, "color_intensity": 4.4, "proline": 1050}


class PredictOptions(ReadOptions):
    model: str = Field(description="`name`, `name:version` or `name@alias`.", examples=["wine"])
    absent: Literal["refuse", "null"] = Field("refuse", description="What to do about a column that was not sent.")
    threshold: float | None = Field(None, ge=0, le=1, description="The probability from which a row is positive.")
    interval: float | None = Field(None, gt=0, lt=1, description="Add intervals with this coverage.")
    explain: bool = Field(False, description="Add each column's contribution.")
    inverse: bool = Field(False, description="Map coordinates back to columns.")
    keep: str | None = Field(None, description="Comma-separated columns to copy into a CSV or Parquet reply.")


class PredictRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"rows": [WINE]}]})
    rows: list[dict[str, Any]]


class ForecastRequest(Strict):
    """Asks a forecaster for the next steps."""

    model_config = example({"horizon": 12})
    horizon: int | None = Field(None, ge=1, description="How many steps; by default the model's own `horizon`.")
    series: list[Cell] | None = Field(None, min_length=1, description="Values of `group`; by default all of them.")


class Predictions(Explained):
    """One prediction a row, in order. Options and tasks add fields of their own."""

    model_config = ConfigDict(
        extra="allow",
        json_schema_extra={
            "examples": [
                {
                    "model": "wine:1",
                    "predictions": ["class_0"],
                    "classes": ["class_0", "class_1", "class_2"],
                    "probabilities": [[0.97, 0.02, 0.01]],
                    "warnings": [],
                }
            ]
        },
    )
    model: str
    predictions: list[Any]
    classes: list[Any] | None = None
    probabilities: list[list[Any]] | None = None
    intervals: list[list[float | None]] | None = None
    scores: list[float] | None = None
    propensities: list[float] | None = Field(None, description="Bandit: the chance that each action had.")
    expected_rewards: list[float] | None = Field(None, description="Bandit: what each action should pay.")
    times: list[Cell] | None = Field(None, description="Forecasting: the time of each prediction.")
    series: list[Cell] | None = Field(None, description="Forecasting: each prediction's value of `group`.")
    warnings: list[str] = []
