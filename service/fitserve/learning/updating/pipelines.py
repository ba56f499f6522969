"""Updating a model that is a pipeline: the preprocessing stays, and the last step learns on."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fitserve import catalogue
from fitserve.errors import InvalidSpec, JobFailed, listing
from fitserve.learning.data import as_pandas
from fitserve.learning.diagnosis.explaining import TERMS
from fitserve.learning.diagnosis.fingerprints import remember
from fitserve.learning.diagnosis.reference import keep_reference
from fitserve.learning.folds import attempt
from fitserve.learning.task import Loaded, Trained
from fitserve.learning.updating.estimators import WITH_A_RATE, Lesson, learn
from fitserve.learning.updating.versions import Batch, Successor, next_version
from fitserve.schemas.spec import TrainSpec


def check_learns_on(spec: TrainSpec) -> None:
    kind, task = spec.estimator.kind, str(spec.task)
    if not catalogue.find("estimator", kind, task).update:
        able = [entry.kind for entry in catalogue.entries("estimator") if entry.update and entry.supports(task)]
        raise InvalidSpec(f"{kind!r} cannot be updated; {listing(able)} can. Train it again on all the rows.")
    if spec.estimator.params.get("solver") == "lbfgs":
        raise InvalidSpec("The solver 'lbfgs' needs all the rows at once. Train with 'adam' or 'sgd' to update.")
    if spec.learning_rate is not None and kind not in WITH_A_RATE:
        raise InvalidSpec(f"{kind!r} has no learning rate.", loc=("learning_rate",))


def lesson_of(pipeline: Any, spec: TrainSpec, rows: pl.DataFrame) -> Lesson:
    matrix = pipeline[:-1].transform(as_pandas(pl.DataFrame([rows[name] for name in spec.features or []])))
    targets = [rows[name].to_numpy() for name in spec.targets]
    y = (
        np.column_stack([column.astype(object) for column in targets])
        if len(targets) > 1
        else next(iter(targets), None)
    )
    weights = rows[spec.weight].to_numpy().astype(float) if spec.weight else None
    return Lesson(matrix, y, weights, spec.seed, spec.learning_rate)


def update_pipeline(parent: Loaded, batch: Batch, threads: int = 1) -> tuple[Loaded, Trained]:
    """The new version, in the form that can be scored and in the one that is stored."""
    spec, pipeline = batch.order.spec, deepcopy(parent.artifact)
    with attempt() as fold:
        learn(spec.estimator.kind, pipeline[-1], replace(lesson_of(pipeline, spec, batch.training), threads=threads))
    if fold.error:
        raise JobFailed(f"{spec.estimator.kind} could not learn these rows: {fold.error}")
    model = Successor(parent, parent.info, pipeline)
    trained = next_version(parent, batch, model)
    remember(trained, batch.training, parent)
    keep_reference(trained, batch.training)
    if terms := parent.file(TERMS):
        trained.files[TERMS] = terms
    return model, trained
