"""Classification and regression."""

import numpy as np
import polars as pl

from fitserve.errors import InvalidSpec, InvalidTable
from fitserve.learning.auto import resolve_auto
from fitserve.learning.data import Truth
from fitserve.learning.output import Output, widen
from fitserve.learning.resolving import resolve_cv, resolve_features, resolve_recipe
from fitserve.learning.results import results
from fitserve.learning.runner import Runner
from fitserve.learning.scores import describe
from fitserve.learning.study import open_study, recipe_of
from fitserve.learning.targets import check_target, check_weight, resolve_metric, resolve_positive_label
from fitserve.learning.task import Answer, Loaded, Order, Task, Trained
from fitserve.learning.training import run_study
from fitserve.schemas.evaluations import Scores
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import Component, TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable


def labelled(model: Loaded, frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a target."""
    for name in model.info.spec.targets:
        frame = frame.filter(frame[name].is_not_null())
    if frame.is_empty():
        raise InvalidTable(f"No row has a value for the target {model.info.spec.target!r}.")
    return frame


def confront(model: Loaded, frame: pl.DataFrame) -> tuple[Truth, Output]:
    """The truth about labelled rows and the model's output. A class new to the model is added to its classes."""
    spec, known, output = model.info.spec, model.info.classes, model.output(frame)
    target = frame[spec.targets[0]]
    if known is None:
        return Truth(target.to_numpy().astype(float)), output
    classes = known + sorted(set(target.unique().to_list()) - set(known))
    places = {label: place for place, label in enumerate(classes)}
    y = np.array([places[label] for label in target.to_list()])
    proba, scores = (
        None if part is None else widen(part, np.arange(len(known)), len(classes), fill)
        for part, fill in ((output.proba, 0.0), (output.scores, -np.inf))
    )
    positive = None if spec.positive_label is None else places[spec.positive_label]
    return Truth(y, np.array(classes), positive), Output(output.values, proba, scores)


class Supervised(Task):
    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        if len(spec.targets) != 1:
            raise InvalidSpec(f"{self.name.capitalize()} needs one `target`.", loc=("target",))
        check_target(spec.targets[0], self.name, table)
        filled = {"features": resolve_features(spec, table), "positive_label": resolve_positive_label(spec, table)}
        recipe = resolve_recipe(recipe_of(spec), self.name)
        if spec.estimator.kind in ("auto", "blend"):
            spec, recipe = (
                resolve_auto(spec.model_copy(update={"estimator": Component(**recipe["estimator"])}), table),
                {},
            )
        elif spec.search:
            raise InvalidSpec("This estimator cannot be searched.", loc=("search",))
        spec = TrainSpec.model_validate(spec.model_dump() | filled | recipe)
        check_weight(spec, table)
        rows = table.dataset.rows - table.column(spec.targets[0]).missing
        return spec.model_copy(update={"metric": resolve_metric(spec), "cv": resolve_cv(spec, rows, settings)})

    def train(self, order: Order, runner: Runner) -> Trained:
        return results(run_study(open_study(order), runner))

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        output, classes = model.output(frame), model.info.classes
        if classes is None:
            return Answer({"predictions": output.values})
        answer = Answer({"predictions": np.array(classes, object)[output.values]}, {"classes": classes})
        if output.proba is not None:
            answer.rows["probabilities"] = output.proba
        return answer

    def score(self, model: Loaded, frame: pl.DataFrame) -> Scores:
        return describe(*confront(model, labelled(model, frame)))


TASKS = [Supervised("classification"), Supervised("regression")]
