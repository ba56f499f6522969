"""Studies of a stored model. Each module has `ANALYSES`, a list of `Kind`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from fitserve.discovery import discover
from fitserve.errors import InvalidInput
from fitserve.learning.context import Recipe
from fitserve.learning.diagnosis.inspection import is_supervised
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split, make_splits, usual_kind
from fitserve.learning.study import Study, open_study, recipe_of
from fitserve.learning.task import Loaded, Order
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.spec import CrossValidation

MOST_SPLITS = 10
Result = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """A model under study."""

    model: Loaded
    runner: Runner
    order: Order | None
    """Its spec and tables, for a kind that needs them."""
    predictions: pl.DataFrame | None

    @property
    def metric(self) -> str:
        return str(self.model.info.spec.metric)

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.model.info.spec)

    @cached_property
    def study(self) -> Study:
        assert self.order is not None
        return open_study(self.order)

    @cached_property
    def splits(self) -> list[Split]:
        """The model's own folds, or the usual ones where it has none or very many."""
        study, spec = self.study, self.study.spec
        if 0 < len(study.splits) <= MOST_SPLITS:
            return study.splits
        in_time = bool(spec.order_by or (spec.cv and spec.cv.kind == "time_series"))
        usual = CrossValidation(kind=usual_kind(spec.task == "classification", bool(spec.group), in_time))
        return make_splits(usual, study.problem, study.training)


def require_refittable(info: ModelInfo, request: Any) -> None:
    if not is_supervised(info.spec):
        raise InvalidInput(f"`{request.kind}` needs a classification or regression model.", loc=("kind",))
    if info.spec.parent:
        raise InvalidInput(
            f"`{request.kind}` fits the model afresh, and this version was continued from {info.spec.parent}. "
            "Analyse the version that was first trained.",
            loc=("kind",),
        )


@dataclass(frozen=True)
class Kind:
    name: str
    run: Callable[[Case, Any], Result]
    check: Callable[[ModelInfo, Any], None] = require_refittable
    """Refuses a request before it is queued."""
    needs_table: bool = True


def find_kind(name: str) -> Kind:
    return {kind.name: kind for group in discover(__name__, "ANALYSES") for kind in group}[name]
