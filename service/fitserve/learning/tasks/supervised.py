"""Classification and regression."""

from typing import Any

import numpy as np
import polars as pl

from fitserve.errors import InvalidTable
from fitserve.learning.admission import resolve_supervised
from fitserve.learning.data import Truth
from fitserve.learning.output import Output, widen
from fitserve.learning.results import results
from fitserve.learning.runner import Runner
from fitserve.learning.scores import describe
from fitserve.learning.study import open_study
from fitserve.learning.targets import usual_positive
from fitserve.learning.task import Answer, Loaded, Order, Task, Trained
from fitserve.learning.training import run_study
from fitserve.learning.updating.pipelines import check_learns_on
from fitserve.learning.updating.streaming import must_stream, train_streaming
from fitserve.learning.updating.supervised import update_supervised
from fitserve.schemas.evaluations import Scores
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable


def labelled(model: Loaded, frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a target."""
    for name in model.info.spec.targets:
        frame = frame.filter(frame[name].is_not_null())
    if frame.is_empty():
        raise InvalidTable(f"No row has a value for the target {model.info.spec.target!r}.")
    return frame


def confront_one(
    target: pl.Series, known: list[Any] | None, positive: int | None, output: Output
) -> tuple[Truth, Output]:
    if known is None:
        return Truth(target.to_numpy().astype(float)), output
    classes = known + sorted(set(target.unique().to_list()) - set(known))
    places = {label: place for place, label in enumerate(classes)}
    y = np.array([places[label] for label in target.to_list()])
    proba, scores = (
        None if part is None else widen(part, np.arange(len(known)), len(classes), fill)
        for part, fill in ((output.proba, 0.0), (output.scores, -np.inf))
    )
    return Truth(y, np.array(classes), positive), Output(output.values, proba, scores)


def confront(model: Loaded, frame: pl.DataFrame) -> tuple[Truth, Output]:
    """The truth about labelled rows and the model's output. A class new to the model is added to its classes."""
    spec, known, output = model.info.spec, model.info.classes, model.output(frame)
    if not output.parts:
        positive = None if known is None or spec.positive_label is None else known.index(spec.positive_label)
        return confront_one(frame[spec.targets[0]], known, positive, output)
    pairs = [
        confront_one(frame[name], labels, usual_positive(labels or []), part)
        for name, labels, part in zip(spec.targets, known or [None] * len(output.parts), output.parts, strict=True)
    ]
    return Truth.stack([truth for truth, _ in pairs]), Output.stack([output for _, output in pairs])


def answer_several(output: Output, classes: list[list[Any]]) -> Answer:
    """A row has a label, and a list of probabilities, for each target."""
    labels = [np.array(known, object)[part.values] for known, part in zip(classes, output.parts, strict=True)]
    answer = Answer({"predictions": np.column_stack(labels).tolist()}, {"classes": classes})
    chances = [part.proba.tolist() for part in output.parts if part.proba is not None]
    if len(chances) == len(classes):
        answer.rows["probabilities"] = [list(row) for row in zip(*chances, strict=True)]
    return answer


class Supervised(Task):
    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        return resolve_supervised(spec, table, settings)

    def train(self, order: Order, runner: Runner) -> Trained:
        if must_stream(order, runner):
            return train_streaming(order, runner)
        return results(run_study(open_study(order), runner))

    def check_update(self, spec: TrainSpec, table: StoredTable) -> None:
        check_learns_on(spec)

    def update(self, parent: Loaded, order: Order, runner: Runner) -> Trained:
        return update_supervised(parent, order, confront, runner.cores)

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        output, classes = model.output(frame), model.info.classes
        if classes is None:
            return Answer({"predictions": output.values})
        if output.parts:
            return answer_several(output, classes)
        answer = Answer({"predictions": np.array(classes, object)[output.values]}, {"classes": classes})
        if output.proba is not None:
            answer.rows["probabilities"] = output.proba
        return answer

    def score(self, model: Loaded, frame: pl.DataFrame) -> Scores:
        return describe(*confront(model, labelled(model, frame)))


TASKS = [Supervised("classification"), Supervised("regression")]
