"""What was measured about a model."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from fitserve.schemas.common import Label, Metrics, example
from fitserve.schemas.datasets import ReadOptions


class ConfusionMatrix(BaseModel):
    """Rows are actual classes and columns are predicted ones."""

    labels: list[Label]
    counts: list[list[int]]


class ClassScores(BaseModel):
    label: Label
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


class Curve(BaseModel):
    label: Label
    x: list[float]
    y: list[float]


class Curves(BaseModel):
    """One curve for the positive label, or one a class against the rest, thinned for drawing."""

    roc: list[Curve] = Field(description="False positive rate against true positive rate.")
    precision_recall: list[Curve] = Field(description="Recall against precision.")
    calibration: list[Curve] = Field(description="Mean predicted probability against observed frequency.")


class Scores(BaseModel):
    rows: int
    metrics: Metrics
    confusion_matrix: ConfusionMatrix | None = None
    per_class: list[ClassScores] | None = None
    curves: Curves | None = None


class HoldoutScores(Scores):
    before_refit: bool = Field(False, description="True where the served model was then fitted again on all rows.")


class FoldStatistics(BaseModel):
    mean: float | None
    std: float | None
    folds: list[float | None]


class CrossValidated(BaseModel):
    kind: str
    splits: int
    metrics: dict[str, FoldStatistics]
    pooled: Scores | None = Field(None, description="All out-of-fold predictions scored together.")
    selection_biased: bool = Field(False, description="True where these folds also chose the winner.")


class Baseline(BaseModel):
    """A model that ignores the features: the class frequencies, or the mean."""

    scored_on: Literal["holdout", "cv", "train"]
    metrics: Metrics
    cv: dict[str, FoldStatistics] | None = None


class Candidate(BaseModel):
    params: dict[str, Any]
    mean: float | None = None
    std: float | None = None
    folds: list[float | None] = []
    rank: int | None = None
    error: str | None = None
    rows: int | None = Field(None, description="In a halving search, the rows that it was last fitted on.")


class SearchResult(BaseModel):
    best_params: dict[str, Any]
    candidates: list[Candidate]


class Contender(BaseModel):
    """One estimator that `auto` tried."""

    name: str
    score: float | None = Field(description="The cross-validated metric.")
    seconds: float
    weight: float
    rank: int | None = None
    error: str | None = None


class Check(BaseModel):
    code: str
    severity: Literal["info", "warning"]
    columns: list[str] = []
    message: str
    advice: str


SCORES: dict[str, Any] = {"rows": 36, "metrics": {"accuracy": 0.97, "log_loss": 0.07}}


class Evaluation(BaseModel):
    model_config = example(
        {"model": "wine:1", "task": "classification", "metric": "log_loss", "holdout": SCORES, "train": SCORES}
    )
    model: str = ""
    task: str
    metric: str | None = None
    positive_label: Label | None = None
    holdout: HoldoutScores | None = None
    cv: CrossValidated | None = None
    train: Scores
    baseline: Baseline | None = None
    search: SearchResult | None = None
    leaderboard: list[Contender] | None = None
    checks: list[Check] = []
    details: dict[str, Any] = Field({}, description="Figures particular to the task.")


class ScoreOptions(ReadOptions):
    model: str = Field(examples=["wine"])
    dataset: str | None = Field(None, description="A stored table to score, in place of a body.")


class NewScores(Scores):
    """A model's scores on rows that were sent to it."""

    model_config = example({"model": "wine:1"} | SCORES)
    model: str
    warnings: list[str] = []
