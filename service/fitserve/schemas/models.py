"""Stored models and the catalogue."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from fitserve.schemas.common import Label, Strict, example
from fitserve.schemas.datasets import Feature, Rows
from fitserve.schemas.spec import TrainSpec

SUMMARY: dict[str, Any] = {
    "model": "wine:1",
    "name": "wine",
    "version": 1,
    "aliases": ["production"],
    "task": "classification",
    "dataset": "wine:1",
    "target": "cultivar",
    "estimator": "logistic",
    "metric": "log_loss",
    "score": 0.07,
    "created_at": "2027-01-02T10:00:01Z",
}


class Headline(BaseModel):
    """What a list shows of a version."""

    task: str
    dataset: str
    target: str | list[str] | None = None
    positive_label: Label | None = None
    estimator: str
    metric: str | None = None
    score: float | None = Field(None, description="The metric on the holdout, or else its cross-validated mean.")


class ModelSummary(Headline):
    model_config = example(SUMMARY)
    model: str
    name: str
    version: int
    aliases: list[str]
    created_at: datetime


class Coefficient(BaseModel):
    name: str
    value: float
    std_error: float | None = None
    label: Label | None = Field(None, description="The class or target, where there is a set of terms for each.")


class ModelInfo(BaseModel):
    """What training says of a model; it is stored with it and never changes."""

    spec: TrainSpec = Field(description="With every default filled in. Posting it again gives the same model.")
    requested_spec: dict[str, Any] = {}
    features: list[Feature]
    targets: list[Feature] = []
    classes: list[Any] | None = None
    example: Rows = Field(description="A request body made of medians and modes.")
    coefficients: list[Coefficient] | None = Field(None, description="In the columns' own units.")
    std_error_method: str | None = None
    requirements: list[str] = Field([], description="What the artifact needs to load.")
    details: dict[str, Any] = Field({}, description="Facts particular to the task or to how the model is served.")


class Model(ModelInfo, ModelSummary):
    model_config = example(
        SUMMARY
        | {
            "spec": {"dataset": "wine:1", "target": "cultivar", "estimator": {"kind": "logistic", "params": {"C": 1}}},
            "features": [{"name": "alcohol", "type": "number"}],
            "classes": ["class_0", "class_1", "class_2"],
            "example": {"rows": [{"alcohol": 13.05}]},
            "requirements": ["scikit-learn==1.9.1"],
        }
    )


class RowPrediction(BaseModel):
    """A row of the training table, and what was predicted for it while it was held out."""

    model_config = example({"row": 0, "split": "train", "fold": 3, "actual": "class_0", "prediction": "class_0"})
    row: int = Field(description="Its place in the table, from 0.")
    split: str = Field(description="`train`, `holdout` or `unused`.")
    fold: int | None = None
    actual: Any = None
    prediction: Any = None
    probabilities: list[Any] | None = None
    score: float | None = Field(None, description="Anomaly detection: how odd the row is.")


class AliasTarget(Strict):
    model_config = example({"version": 1})
    version: int = Field(ge=1, lt=10**9)


class Estimator(BaseModel):
    """An entry of the catalogue."""

    model_config = example(
        {
            "kind": "linear",
            "role": "estimator",
            "summary": "Ordinary least squares.",
            "tasks": ["regression"],
            "weights": True,
            "update": False,
            "inverse": False,
            "params": {"type": "object", "properties": {"fit_intercept": {"enum": [True, False], "default": True}}},
            "params_by_task": {},
        }
    )
    kind: str
    role: str
    summary: str
    tasks: list[str]
    weights: bool
    update: bool
    inverse: bool
    params: dict[str, Any] = Field(description="The JSON Schema of its parameters, for the first of its tasks.")
    params_by_task: dict[str, dict[str, Any]] = Field(description="The schema for each task, where they differ.")
