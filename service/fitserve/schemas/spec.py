"""The training spec. Its kinds and parameters are checked against the catalogue when it is resolved."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, PositiveFloat, Tag, model_validator

from fitserve.schemas.common import Label, Name, Strict, example


class Component(Strict):
    """An estimator, scaler, encoder or step. `GET /estimators` lists the kinds and their parameters."""

    kind: str
    params: dict[str, Any] = {}


def as_component(value: Any) -> Any:
    return {"kind": value} if isinstance(value, str) else value


Part = Annotated[Component, BeforeValidator(as_component, json_schema_input_type=str | Component)]


class Preprocessing(Strict):
    """What is unset here is chosen to suit the estimator."""

    impute: Literal["median", "mean", "most_frequent", "none", "drop_rows"] | None = None
    encode: Part | None = None
    scale: Part | None = None
    text: Part | None = None
    steps: list[Part] = Field([], max_length=20)


class Holdout(Strict):
    fraction: float | None = Field(None, gt=0, lt=1, description="The share of rows set aside; 0.2 by default.")
    dataset: str | None = Field(None, description="A separate table to score on.")

    @model_validator(mode="after")
    def one_source(self) -> "Holdout":
        if self.dataset is not None and self.fraction is not None:
            raise ValueError("Give `fraction` or `dataset`, not both.")
        if self.dataset is None and self.fraction is None:
            self.fraction = 0.2
        return self


SplitKind = Literal[
    "kfold", "stratified_kfold", "group_kfold", "time_series", "shuffle_split", "leave_one_out", "leave_p_out"
]


class CrossValidation(Strict):
    kind: SplitKind | None = Field(None, description="By default it follows the task, `group` and `order_by`.")
    folds: int = Field(5, ge=2, le=1_000_000)
    repeats: int = Field(1, ge=1, le=1_000_000)
    shuffle: bool = True
    p: int = Field(2, ge=1, le=1_000_000, description="Rows left out at a time by `leave_p_out`.")
    fraction: float = Field(0.1, gt=0, lt=1, description="The share of rows that each `shuffle_split` scores.")
    nested: bool = Field(False, description="Choose again inside each fold, so that the scores are not flattered.")


class Range(Strict):
    """Values to draw from: whole numbers where both ends are whole and the parameter needs them."""

    low: int | float
    high: int | float
    log: bool = Field(False, description="Draw evenly on a logarithmic scale.")

    @model_validator(mode="after")
    def rises(self) -> "Range":
        if not -1e300 < self.low < self.high < 1e300 or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 where `log` is true.")
        return self


Values = Annotated[
    Annotated[list[Any], Field(min_length=1), Tag("list")] | Annotated[Range, Tag("range")],
    Discriminator(lambda values: "range" if isinstance(values, dict | Range) else "list"),
]


class Search(Strict):
    method: Literal["grid", "random", "halving"] = "grid"
    space: dict[str, Values] = Field(min_length=1, max_length=100, description="By `param` or `step.param`.")
    trials: int | None = Field(None, ge=1, le=10**9, description="How many candidates are drawn at random.")


class TrainSpec(Strict):
    """Only `dataset` and `target` are needed."""

    model_config = example({"name": "wine", "dataset": "wine", "target": "cultivar", "estimator": "logistic"})

    name: Name | None = Field(None, description="The model's name; by default the dataset's.")
    dataset: str
    target: str | list[str] | None = None
    task: str | None = Field(None, description="Inferred from the target where it is not given.")
    features: list[str] | None = Field(None, min_length=1)
    exclude: list[str] = []
    weight: str | None = Field(None, description="A column of row weights, for fitting and for scoring.")
    positive_label: Label | None = None
    preprocessing: Preprocessing = Preprocessing()
    estimator: Part = Component(kind="auto")
    search: Search | None = None
    metric: str | None = Field(None, description="The metric that chooses the winner.")
    holdout: Holdout | None = Holdout()
    cv: CrossValidation | None = CrossValidation()
    group: str | None = Field(None, description="Rows that share this column's value stay on one side of each split.")
    order_by: str | None = Field(None, description="Every split trains on the past and scores on the future.")
    horizon: int | None = Field(None, ge=1, le=10_000, description="Forecasting: how many steps ahead.")
    season: int | None = Field(None, ge=1, le=1000, description="Forecasting: steps in a season; 1 for none.")
    action: str | None = Field(None, description="Bandit: the column of logged actions.")
    propensity: str | None = Field(None, description="Bandit: the column of each logged action's probability.")
    exploration: float | None = Field(None, ge=0, le=1, description="Bandit: the share of actions drawn at random.")
    parent: str | None = Field(None, description="The version that an update continued from.")
    learning_rate: PositiveFloat | None = Field(None, description="The rate at which an update learned.")
    refit: bool = Field(False, description="After scoring, fit again on all rows.")
    promote: Literal["always", "if_better"] | None = None
    seed: int = Field(0, ge=0, lt=2**31)
    budget_s: PositiveFloat | None = Field(None, description="Seconds that `auto` may take.")
    timeout_s: PositiveFloat | None = Field(None, description="Seconds after which the job fails.")

    @model_validator(mode="before")
    @classmethod
    def no_splits_without_a_target(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("target") is None:
            return {"holdout": None, "cv": None} | given
        return given

    @model_validator(mode="after")
    def rate_only_in_updates(self) -> "TrainSpec":
        if self.learning_rate is not None and self.parent is None:
            raise ValueError("`learning_rate` is for updates. Set it in `estimator.params`.")
        return self

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target or []

    @property
    def holdout_dataset(self) -> str | None:
        return self.holdout.dataset if self.holdout else None
