"""Studies of a stored model that take more fits or predictions than training does."""

from typing import Annotated, Any, Literal

from pydantic import Field, RootModel

from fitserve.schemas.common import Strict, example

Share = Annotated[float, Field(gt=0, le=1)]


class LearningCurve(Strict):
    """Would more rows help? The result has `sizes`, `train` and `validation`."""

    model_config = example({"kind": "learning_curve"})
    kind: Literal["learning_curve"]
    fractions: list[Share] = Field(
        [0.1, 0.2, 0.35, 0.5, 0.75, 1.0], min_length=1, max_length=100, description="Of each fold's training rows."
    )


class ValidationCurve(Strict):
    """What does one setting do? The result has `values`, `train` and `validation`."""

    model_config = example({"kind": "validation_curve", "param": "C", "values": [0.01, 1, 100]})
    kind: Literal["validation_curve"]
    param: str = Field(max_length=200, description="Named as in a search's `space`.")
    values: list[Any] = Field(min_length=1, max_length=200)


class BiasVariance(Strict):
    """Is the model too rigid or too fickle? The result has `bias2`, `variance` and `error`."""

    model_config = example({"kind": "bias_variance"})
    kind: Literal["bias_variance"]
    rounds: int = Field(30, ge=2, le=1000, description="Bootstrap samples to fit on.")


class PermutationImportance(Strict):
    """Which columns does the score depend on? The result has `columns`, largest first."""

    model_config = example({"kind": "permutation_importance"})
    kind: Literal["permutation_importance"]
    repeats: int = Field(5, ge=1, le=100, description="Shuffles of each column.")


class PartialDependence(Strict):
    """How does the prediction follow one column? The result has `values` and `curves`."""

    model_config = example({"kind": "partial_dependence", "column": "alcohol"})
    kind: Literal["partial_dependence"]
    column: str
    points: int = Field(20, ge=2, le=100, description="The most values to try.")


Request = LearningCurve | ValidationCurve | BiasVariance | PermutationImportance | PartialDependence


class Analysis(RootModel[Annotated[Request, Field(discriminator="kind")]]):
    model_config = example({"kind": "learning_curve"})
