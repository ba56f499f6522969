"""What the catalogue knows about one estimator, scaler, encoder or step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fitserve.catalogue.params import FLAG, Param

Role = Literal["estimator", "scaler", "encoder", "vectoriser", "step"]
Params = dict[str, Any]

CLASSIFICATION, REGRESSION = "classification", "regression"
ANY_TASK = "any"

# The preprocessing that suits an estimator, where the spec leaves it unset.
SCALED: Params = {"impute": "median", "encode": "one_hot", "scale": "standard", "text": "tfidf"}
FOR_TREES: Params = {
    "impute": "none",
    "encode": "ordinal",
    "scale": "none",
    "text": {"kind": "tfidf", "params": {"max_features": 300}},
}

SCALE_TARGET = {"scale_target": Param(FLAG, True)}
"""For regressors whose defaults suppose a target of about unit size."""


@dataclass(frozen=True)
class Entry:
    kind: str
    summary: str
    classes: Mapping[str, str | None]
    """For each task, the library class as `module.Class`; None where an adapter alone does the fitting."""
    params: Mapping[str, Param] = field(default_factory=dict)
    task_params: Mapping[str, Mapping[str, Param]] = field(default_factory=dict)
    """Parameters that exist, or differ, for one task."""
    role: Role = "estimator"
    preprocessing: Callable[[Params], Params] = lambda params: SCALED
    """The default preprocessing, given the estimator's parameters."""
    weights: bool = False
    update: bool = False
    inverse: bool = False
    missing: bool = False
    """Takes missing numbers as they are."""
    sparse: bool = False
    dense_for: Callable[[Params], bool] = lambda params: False
    """The parameters with which it takes no sparse matrix after all."""
    categories: bool = False
    """Splits on ordinal codes as unordered categories."""
    unlabelled: bool = False
    """Learns from rows that have no target too."""
    probabilities: Callable[[Params], bool] = lambda params: True
    """Whether, as a classifier with these parameters, it gives probabilities."""
    ranks: Callable[[Params], bool] = lambda params: True
    """Whether it gives probabilities or other scores, and not labels alone."""
    densifies: bool = False
    """A step that makes a few dense columns of sparse ones."""
    splits_rows: Callable[[Params], bool] = lambda params: False
    """Whether it sets some of its training rows aside, as early stopping does."""
    quadratic: Callable[[Params], tuple[int, str] | None] = lambda params: None
    """Where time or memory grows with the square of the rows: the most rows, and what to use on more."""
    faults: Callable[[Params], Mapping[str, Any]] = lambda params: {}
    """Each way in which the parameters may not go together, in words, and whether these do so."""

    def supports(self, task: str) -> bool:
        return task in self.classes or ANY_TASK in self.classes

    def class_for(self, task: str) -> str | None:
        return self.classes[task if task in self.classes else ANY_TASK]

    def params_for(self, task: str) -> dict[str, Param]:
        return {**self.params, **self.task_params.get(task, {})}

    def schema(self, task: str) -> dict[str, Any]:
        properties = {name: param.schema() for name, param in self.params_for(task).items()}
        return {"type": "object", "properties": properties, "additionalProperties": False}


def both(prefix: str) -> dict[str, str | None]:
    """The classes of an estimator whose two forms end in Classifier and Regressor."""
    return {CLASSIFICATION: f"{prefix}Classifier", REGRESSION: f"{prefix}Regressor"}
