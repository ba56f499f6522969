"""A task that learns from a matrix alone."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from fitserve.errors import InvalidTable
from fitserve.learning.data import Truth
from fitserve.learning.output import Output
from fitserve.learning.resolving import resolve_features, resolve_recipe
from fitserve.learning.runner import Runner
from fitserve.learning.study import Choice, Run, Study, recipe_of
from fitserve.learning.targets import check_weight
from fitserve.learning.task import Answer, Loaded, Order, Task, Trained
from fitserve.learning.unsupervised.resolving import check_labels, check_recipe, choose_metric, refuse_unused
from fitserve.learning.unsupervised.results import results
from fitserve.learning.unsupervised.rows import needed_columns, study_of, truth_in
from fitserve.learning.unsupervised.running import choose, fit_choice, resolve_choosing
from fitserve.learning.unsupervised.trials import Seen, Sketch, try_recipe
from fitserve.learning.unsupervised.view import View
from fitserve.schemas.common import Label, Metrics
from fitserve.schemas.evaluations import Check, Evaluation, Scores
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable


class Unsupervised(Task):
    most_rows_seen: int | None = None
    """Where set, only a sample of the training rows is put through the fitted model."""

    @abstractmethod
    def metrics(self, spec: TrainSpec) -> list[str]:
        """Those that can choose between models; the first is the default."""

    @abstractmethod
    def automatic(self, study: Study, runner: Runner) -> Choice:
        """What `auto` stands for on this table."""

    @abstractmethod
    def apply(self, view: View) -> Output: ...

    @abstractmethod
    def measure(self, view: View, output: Output, truth: Truth) -> Metrics: ...

    @abstractmethod
    def sketch(self, seen: Seen) -> Sketch: ...

    @abstractmethod
    def fields(self, output: Output) -> dict[str, Any]:
        """A reply's fields that have a value a row."""

    def checks(self, evaluation: Evaluation, spec: TrainSpec) -> Sequence[Check]:
        return ()

    def positive_label(self, spec: TrainSpec, table: StoredTable) -> Label | None:
        refuse_unused(spec, "positive_label")
        return None

    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        refuse_unused(spec)
        check_labels(spec, table)
        recipe = resolve_recipe(recipe_of(spec), self.name)
        filled = {"features": resolve_features(spec, table), "positive_label": self.positive_label(spec, table)}
        spec = TrainSpec.model_validate(spec.model_dump() | filled | recipe)
        check_weight(spec, table)
        spec.metric = choose_metric(spec, self.metrics(spec))
        return resolve_choosing(spec, table.dataset.rows, settings, partial(check_recipe, spec, table))

    def train(self, order: Order, runner: Runner) -> Trained:
        study = study_of(order, order.table.read(needed_columns(order.spec)))
        shared = self, study.problem
        if order.spec.estimator.kind == "auto":
            choice = self.automatic(study, runner)
        else:
            choice = choose(try_recipe, shared, study, runner, partial(check_recipe, order.spec, order.table))
        return self.conclude(fit_choice(try_recipe, shared, study, choice, runner))

    def conclude(self, run: Run) -> Trained:
        trained = results(run, self.fields)
        checks = [*trained.evaluation.checks, *self.checks(trained.evaluation, trained.info.spec)]
        trained.evaluation.checks = sorted(checks, key=lambda check: check.severity != "warning")
        return trained

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        view = View.of(model, frame if frame.height else frame.clear(1))
        note = model.info.details.get("new_rows")
        return Answer(self.fields(self.apply(view).take(slice(frame.height))), warnings=[note] if note else [])

    def score(self, model: Loaded, frame: pl.DataFrame) -> Scores:
        if frame.is_empty():
            raise InvalidTable("There are no rows to score.")
        view = View.of(model, frame)
        return Scores(rows=frame.height, metrics=self.measure(view, self.apply(view), truth_in(frame, model.info.spec)))
