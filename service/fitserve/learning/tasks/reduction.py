"""Reduction to a few coordinates."""

from typing import Any

import numpy as np
import orjson
import polars as pl
from sklearn.decomposition import PCA
from sklearn.utils import gen_batches

from fitserve.catalogue.unlabelled import REDUCTION
from fitserve.errors import InvalidInput, InvalidSpec, InvalidTable
from fitserve.learning.context import Fit
from fitserve.learning.data import Truth
from fitserve.learning.diagnosis.fingerprints import TRAINING_ROWS
from fitserve.learning.metrics import finite
from fitserve.learning.output import Output
from fitserve.learning.preparation import prepare, takes_sparse
from fitserve.learning.runner import Runner
from fitserve.learning.study import Choice, Study, recipe_of
from fitserve.learning.task import Answer, Loaded, Order, Trained
from fitserve.learning.unsupervised import streaming
from fitserve.learning.unsupervised.base import Unsupervised
from fitserve.learning.unsupervised.geometry import MOST_POINTS_DRAWN, points, trustworthiness
from fitserve.learning.unsupervised.inverse import can_undo, layout_of, restore, undo
from fitserve.learning.unsupervised.running import with_estimator
from fitserve.learning.unsupervised.trials import Seen, Sketch, blind
from fitserve.learning.unsupervised.view import MOST_ROWS_COMPARED, View, dense, drawn
from fitserve.learning.updating.pipelines import check_learns_on, update_pipeline
from fitserve.learning.updating.versions import open_batch
from fitserve.schemas.common import Metrics
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.reader import Body
from fitserve.tables.stored import StoredTable

STREAMED = "auto", "incremental_pca"
LINEAR = "auto", "pca", "incremental_pca", "svd"
FEWEST_COPIES = 4
ROWS_AT_A_TIME = 2000
"""A kernel compares each of them with every training row."""
MOST_CELLS_REBUILT = 5_000_000
LOADED_COMPONENTS, LOADINGS = 10, 5


def explained_variance(view: View, coordinates: np.ndarray) -> float | None:
    """The share of the encoded rows' variance that survives the way there and back."""
    parts = [*view.steps, view.model]
    if view.training_places is not None and not view.steps and hasattr(view.model, "explained_variance_ratio_"):
        return finite(min(view.model.explained_variance_ratio_.sum(), 1))
    if not all(map(can_undo, parts)):
        return None
    some = drawn(len(view), max(100, MOST_CELLS_REBUILT // view.source.shape[1]))
    source = dense(view.source[some])
    lost, spread = np.square(source - undo(parts, coordinates[some])).mean(axis=0).sum(), source.var(axis=0).sum()
    return finite(1 - lost / spread) if spread else None


def loadings(seen: Seen) -> list[list[dict[str, Any]]]:
    """The columns that weigh most in each leading component."""
    terms, weights = seen.single.preparation.terms(), seen.view.model.components_[:LOADED_COMPONENTS]
    return [
        [
            {"column": terms[i][0], "part": terms[i][1], "weight": float(row[i])}
            for i in np.argsort(-abs(row))[:LOADINGS]
        ]
        for row in weights
    ]


def read_coordinates(body: Body, width: int) -> np.ndarray:
    form = f'With `inverse`, send JSON such as {{"rows": [[…]]}}, with {width:,} numbers in each row.'
    try:
        document = orjson.loads(body if isinstance(body, bytes) else body.read_bytes())
    except orjson.JSONDecodeError as error:
        raise InvalidTable(form) from error
    rows = document.get("rows") if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise InvalidTable(form)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != width or not set(map(type, row)) <= {int, float}:
            raise InvalidTable(f"Row {number} is {row!r:.80}. {form}")
    return np.array(rows, float).reshape(-1, width)


class Reduction(Unsupervised):
    name = REDUCTION
    options = frozenset({"inverse"})
    most_rows_seen: int | None = 20_000

    def metrics(self, spec: TrainSpec) -> list[str]:
        names = ["explained_variance", "trustworthiness"]
        linear_steps = all(step.kind in (*LINEAR, "whiten") for step in spec.preprocessing.steps)
        return names if spec.estimator.kind in LINEAR and linear_steps else names[::-1]

    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        spec = super().resolve(spec, table, settings)
        size = streaming.row_bytes(spec, table)
        too_large = FEWEST_COPIES * size * table.dataset.rows > settings.job_memory_bytes
        if too_large and not takes_sparse(recipe_of(spec), self.name) and not self.can_stream(spec):
            raise InvalidSpec(
                f"This table needs more than the job's {settings.job_memory_bytes / 2**20:,.0f} MiB of memory. Use "
                "'incremental_pca', which streams it, without `search`, `cv` or a `holdout`.",
                loc=("estimator",),
            )
        return spec

    def can_stream(self, spec: TrainSpec) -> bool:
        return spec.estimator.kind in STREAMED and not (spec.search or spec.cv or spec.holdout)

    def train(self, order: Order, runner: Runner) -> Trained:
        spec = order.spec
        if not (self.can_stream(spec) and streaming.is_large(spec, order.table, runner.memory_bytes)):
            return super().train(order, runner)
        runner.report(0.02, "sampling")
        study, recipe = streaming.sample_study(order, runner), recipe_of(spec)
        if spec.estimator.kind == "auto":
            count = spec.estimator.params["n_components"]
            if isinstance(count, float):
                count = int(PCA(count).fit(prepare(recipe, Fit(blind(study.problem), study.training))[1]).n_components_)
            recipe = with_estimator(spec, "incremental_pca", {"n_components": count})
        trained = self.conclude(streaming.stream(self, study, Choice(recipe), runner))
        # These would tell of the sample alone.
        trained.predictions = None
        trained.files.pop(TRAINING_ROWS, None)
        trained.evaluation.train.rows = int(trained.artifact[-1].n_samples_seen_)
        trained.evaluation.details["sample_rows"] = len(study.training)
        return trained

    def check_update(self, spec: TrainSpec, table: StoredTable) -> None:
        check_learns_on(spec)

    def update(self, parent: Loaded, order: Order, runner: Runner) -> Trained:
        return update_pipeline(parent, open_batch(parent, order))[1]

    def automatic(self, study: Study, runner: Runner) -> Choice:
        return Choice(with_estimator(study.spec, "pca", study.spec.estimator.params))

    def apply(self, view: View) -> Output:
        model = view.model
        if view.training_places is not None and hasattr(model, "embedding_"):
            return Output(model.embedding_[view.training_places])
        place = model.predict if hasattr(model, "stands_in_") else model.transform
        parts = [place(view.matrix[rows]) for rows in gen_batches(len(view), ROWS_AT_A_TIME)]
        return Output(np.ascontiguousarray(np.vstack(parts)))

    def fields(self, output: Output) -> dict[str, Any]:
        return {"predictions": output.values}

    def measure(self, view: View, output: Output, truth: Truth) -> Metrics:
        some = drawn(len(view), MOST_ROWS_COMPARED)
        return {
            "explained_variance": explained_variance(view, output.values),
            "trustworthiness": trustworthiness(view.source[some], output.values[some]),
            "components": output.values.shape[1],
        }

    def sketch(self, seen: Seen) -> Sketch:
        model, details = seen.view.model, dict[str, Any]()
        if hasattr(model, "explained_variance_ratio_"):
            details["explained_variance_ratio"] = list(map(finite, model.explained_variance_ratio_))
            if not seen.view.steps:
                details["loadings"] = loadings(seen)
        some = drawn(len(seen.rows), MOST_POINTS_DRAWN, seen.problem.seed)
        truth = seen.problem.take(seen.rows[some])
        groups = None if truth.classes is None else np.array([*truth.classes.tolist(), None], object)[truth.y].tolist()
        layout = layout_of(seen.single.preparation) | {"components": seen.output.values.shape[1]}
        return Sketch(details, points(seen.output.values[some, :2], groups), layout)

    def read_request(self, model: Loaded, body: Body, options: PredictOptions) -> pl.DataFrame | None:
        if not options.inverse:
            return None
        spec, layout = model.info.spec, model.artifact.layout_
        parts = [part for _, part in model.artifact.steps[1:]]
        named = zip([*spec.preprocessing.steps, spec.estimator], parts, strict=True)
        for component, part in [*named, (spec.preprocessing.scale, layout["scaler"])]:
            if component and part is not None and not can_undo(part):
                fix = " Train it with `fit_inverse_transform`." if component.kind == "kernel_pca" else ""
                detail = f"Model {model.ref} has no inverse, because of {component.kind!r}.{fix}"
                raise InvalidInput(detail, loc=("query", "inverse"))
        return pl.DataFrame({"": read_coordinates(body, layout["components"])})

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        if not options.inverse:
            return super().answer(model, frame, options)
        if frame.is_empty():
            return Answer({"predictions": []})
        try:
            source = undo([part for _, part in model.artifact.steps[1:]], frame.to_series().to_numpy())
            return Answer({"predictions": restore(source, model.artifact.layout_, model.info.features)})
        except ValueError as error:
            raise InvalidTable("These coordinates are too large to map back.") from error


TASKS = [Reduction()]
