"""What every task does. A module of `tasks` holds `TASKS`, a list of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

from fitserve.discovery import discover
from fitserve.errors import InvalidInput, InvalidSpec, suggest
from fitserve.learning.fitting import Fitted
from fitserve.learning.output import Output
from fitserve.learning.runner import Runner
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Evaluation, Scores
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.reader import Body
from fitserve.tables.stored import StoredTable


@dataclass(frozen=True)
class Order:
    """A model to be made."""

    spec: TrainSpec
    """Resolved."""
    requested: dict[str, Any]
    table: StoredTable
    holdout: StoredTable | None = None


@dataclass
class Trained:
    """A model ready to be stored."""

    artifact: Any
    """Library objects and plain data only."""
    info: ModelInfo
    evaluation: Evaluation
    sample: pl.DataFrame
    """Some rows of its features, for checking one form of the model against another."""
    predictions: pl.DataFrame | None = None
    """`row`, `split`, `fold`, `actual` and `prediction` for rows of the training table."""
    fitted: Fitted | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    """More to keep with the model, by file name."""


class Loaded(Protocol):
    """A stored model."""

    ref: str
    info: ModelInfo

    @property
    def artifact(self) -> Any: ...

    def file(self, name: str) -> bytes | None: ...

    def output(self, frame: pl.DataFrame) -> Output:
        """A classifier's or regressor's output, by the quickest way that gives the artifact's answers."""


@dataclass
class Answer:
    rows: dict[str, Any]
    """The reply's fields that have a value a row, as arrays or lists. `predictions` comes first."""
    shared: dict[str, Any] = field(default_factory=dict)
    """Its other fields, such as `classes`."""
    warnings: list[str] = field(default_factory=list)


class Task(ABC):
    name: str
    options: frozenset[str] = frozenset()
    """The prediction options that `answer` sees to by itself."""

    @abstractmethod
    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        """Check a spec against its table before it is queued, and fill in every default."""

    @abstractmethod
    def train(self, order: Order, runner: Runner) -> Trained: ...

    @abstractmethod
    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer: ...

    def read_request(self, model: Loaded, body: Body, options: PredictOptions) -> pl.DataFrame | None:
        """The rows to answer, where a request is something other than a table of the model's features."""
        return None

    def probe(self, model: Loaded, frame: pl.DataFrame) -> dict[str, Any]:
        """Repeatable answers to rows of `Trained.sample`, by which a model is checked after a library upgrade."""
        return self.answer(model, frame, PredictOptions(model=model.ref)).rows

    def scored_columns(self, info: ModelInfo) -> list[Feature]:
        """The columns that new rows need in order to be scored."""
        return info.features + info.targets

    def score(self, model: Loaded, frame: pl.DataFrame) -> Scores:
        raise InvalidInput(f"Models of {self.name} cannot be scored on new rows. Use /predict.")

    def check_update(self, spec: TrainSpec, table: StoredTable) -> None:
        """Refuse, before it is queued, an update that cannot be done. `spec` is the new version's."""
        raise InvalidSpec(f"Models of {self.name} cannot be updated. Train it again on all the rows.")

    def update(self, parent: Loaded, order: Order, runner: Runner) -> Trained:
        """Continue from `parent` on the order's table, with both scored on the same held-out rows."""
        raise InvalidSpec(f"Models of {self.name} cannot be updated.")


def find_task(name: str | None) -> Task:
    tasks = {task.name: task for group in discover("fitserve.learning.tasks", "TASKS") for task in group}
    if name not in tasks:
        raise InvalidSpec(f"There is no task {name!r:.80}. {suggest(str(name), tasks)}", loc=("task",))
    return tasks[name]
