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


Interval = tuple[float, float]


class Scores(BaseModel):
    rows: int
    metrics: Metrics
    ci95: dict[str, Interval | None] | None = Field(None, description="A 95% interval for each metric.")
    ci95_method: str | None = None
    confusion_matrix: ConfusionMatrix | None = None
    per_class: list[ClassScores] | None = None
    curves: Curves | None = None
    per_target: "list[Scores] | None" = Field(None, description="For several targets, the scores of each, in order.")


class HoldoutScores(Scores):
    before_refit: bool = Field(False, description="True where the served model was then fitted again on all rows.")
    unseen: Scores | None = Field(None, description="Where holdout rows copy training rows, the scores of the rest.")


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


class Importance(BaseModel):
    name: str
    value: float = Field(description="The column's share of what the trees' splits gained.")


class Coverage(BaseModel):
    level: float
    width: float
    holdout_coverage: float | None = Field(description="The share of holdout rows that fall inside their interval.")


class PredictionIntervals(BaseModel):
    """How `interval` was calibrated, and how it fared."""

    method: str
    rows: int = Field(description="The rows whose errors set the width.")
    levels: list[Coverage]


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
    oob: Scores | None = Field(None, description="Each training row scored by the members that did not draw it.")
    feature_importances: list[Importance] | None = Field(None, description="By column, largest first.")
    loss_curve: list[float | None] | None = Field(None, description="The training loss after each round.")
    validation_loss_curve: list[float | None] | None = Field(None, description="The same, on early-stopping rows.")
    intervals: PredictionIntervals | None = None
    details: dict[str, Any] = Field({}, description="Figures particular to the task.")


class ScoreOptions(ReadOptions):
    model: str = Field(examples=["wine"])
    dataset: str | None = Field(None, description="A stored table to score, in place of a body.")
    against: str | None = Field(None, description="Another model, to compare with on the same rows.")


class Drift(BaseModel):
    column: str
    score: float = Field(description="From 0 to 1: the share of rows that would have to move to match training.")
    drifted: bool
    p_value: float = Field(description="Before allowing for the number of columns.")


class Comparison(BaseModel):
    """Two models, scored on the same rows."""

    against: str
    metric: str
    rows: int = Field(description="The rows that neither model trained on.")
    score: float | None = None
    against_score: float | None = None
    difference: float | None = Field(None, description="`score` minus `against_score`.")
    ci95: Interval | None = None
    better: str | None = Field(None, description="The better model, where the interval leaves out zero.")
    method: str | None = None
    reason: str = Field(description="The outcome in words.")


class Promotion(BaseModel):
    """What `if_better` decided. It is the job's `result.promotion`."""

    promoted: bool
    reason: str
    against: str | None = Field(None, description="The version that was being served.")
    comparison: Comparison | None = None


class NewScores(Scores):
    """A model's scores on rows that were sent to it."""

    model_config = example({"model": "wine:1"} | SCORES)
    model: str
    rows_seen_in_training: int | None = Field(
        None, description="Rows that the model, or the one `against` it, trained on; null where that cannot be told."
    )
    drift: list[Drift] = []
    comparison: Comparison | None = None
    warnings: list[str] = []
