"""A finished study, as the model, evaluation and row-by-row record that are stored."""

from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
import polars as pl

from fitserve.learning.checks import dropped_column
from fitserve.learning.data import as_pandas
from fitserve.learning.diagnosis.fingerprints import remember
from fitserve.learning.diagnosis.reference import keep_reference
from fitserve.learning.findings import levels
from fitserve.learning.output import Output
from fitserve.learning.results import SAMPLE_ROWS
from fitserve.learning.scores import fold_statistics
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.learning.unsupervised.trials import Outcome
from fitserve.learning.unsupervised.view import drawn
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Check, CrossValidated, Evaluation, HoldoutScores, Scores
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.profile import typical_row

MAP = "map.json"
RECORDED = {"predictions": "prediction", "probabilities": "probabilities", "scores": "score"}
BY_NEIGHBOURS = "{kind!r} cannot place a new row by itself, so each is placed by its nearest neighbours in training."
NOT_CONVERGED = Check(
    code="not_converged",
    severity="warning",
    message="The fit stopped before it converged, or found fewer distinct groups than were asked for.",
    advice="Raise `max_iter`, or ask for fewer clusters or components.",
)


def evaluate(run: Run) -> Evaluation:
    study, spec, scored, served = run.study, run.study.spec, run.scored, run.served
    assert isinstance(scored, Outcome) and isinstance(served, Outcome)
    evaluation = Evaluation(
        task=str(spec.task),
        metric=spec.metric,
        positive_label=spec.positive_label,
        train=Scores(rows=len(study.training), metrics=scored.train_metrics),
        search=run.choice.search,
        details=served.sketch.details,
    )
    if len(study.holdout):
        refitted = served is not scored
        evaluation.holdout = HoldoutScores(rows=len(study.holdout), metrics=scored.metrics, before_refit=refitted)
    if spec.cv:
        metrics = fold_statistics([fold.metrics for fold in run.folds])
        evaluation.cv = CrossValidated(
            kind=str(spec.cv.kind), splits=len(run.folds), metrics=metrics, selection_biased=run.choice.biased
        )
    return evaluation


def record(run: Run, fields: Callable[[Output], dict[str, Any]]) -> pl.DataFrame:
    """A line for each row of the table, with what the scored model said of it."""
    study, scored = run.study, run.scored
    sides = [("train", study.training, scored.train_output)]
    if len(study.holdout) and study.order.holdout is None:
        sides.append(("holdout", study.holdout, scored.output))
    parts = []
    for split, rows, output in sides:
        columns: dict[str, Any] = {"row": study.table_rows[rows], "split": split}
        if study.spec.targets:
            columns["actual"] = study.frame[study.spec.targets[0]].gather(rows)
        if output is not None and len(output.values) == len(rows):
            columns |= {RECORDED[name]: values for name, values in fields(output).items()}
        parts.append(pl.DataFrame(columns))
    unused = np.ones(study.order.table.dataset.rows, bool)
    unused[np.concatenate([part["row"].to_numpy() for part in parts])] = False
    parts.append(pl.select(row=pl.Series(np.flatnonzero(unused)), split=pl.lit("unused")))
    return pl.concat(parts, how="diagonal_relaxed").sort("row")


def model_info(run: Run, features: list[Feature], sample: pl.DataFrame) -> ModelInfo:
    order = run.study.order
    return ModelInfo(
        spec=TrainSpec.model_validate(order.spec.model_dump() | run.choice.recipe),
        requested_spec=order.requested,
        features=features,
        targets=[order.table.column(name).feature() for name in order.spec.targets],
        example=typical_row(sample, features),
    )


def results(run: Run, fields: Callable[[Output], dict[str, Any]]) -> Trained:
    study, served, features = run.study, run.served, run.study.problem.columns.features
    assert isinstance(served, Outcome) and served.fitted is not None
    learned = study.frame if served is not run.scored or not len(study.holdout) else study.frame[study.training]
    some = pl.DataFrame([learned[feature.name] for feature in features])[drawn(learned.height, 10_000)]
    info = model_info(run, features, some)
    pipeline = served.fitted.export(as_pandas(some.head(2)))
    pipeline.layout_ = served.sketch.layout
    if hasattr(pipeline[-1], "stands_in_"):
        info.details["new_rows"] = BY_NEIGHBOURS.format(kind=info.spec.estimator.kind)
    trained = Trained(pipeline, info, evaluate(run), some[drawn(some.height, SAMPLE_ROWS)], record(run, fields))
    trained.files[MAP] = orjson.dumps(served.sketch.points, option=orjson.OPT_SERIALIZE_NUMPY)
    levels.add(run, trained)
    remember(trained, learned)
    keep_reference(trained, some)
    checks = dropped_column.check(run, trained), None if served.converged else NOT_CONVERGED
    trained.evaluation.checks = list(filter(None, checks))
    return trained
