"""A finished study, as the model, evaluation and row-by-row record that are stored."""

import numpy as np
import polars as pl

from fitserve.discovery import discover
from fitserve.learning.baseline import baseline
from fitserve.learning.data import Truth, as_pandas
from fitserve.learning.folds import evenly
from fitserve.learning.metrics import measure
from fitserve.learning.output import Output
from fitserve.learning.scores import describe, fold_statistics
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import CrossValidated, Evaluation, HoldoutScores, Scores
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.profile import typical_row

SAMPLE_ROWS = 200


def out_of_fold(run: Run) -> tuple[np.ndarray, Output]:
    """The rows that the folds scored, in turn, and what was said of them."""
    rows = np.concatenate([split.test for split in run.study.splits])
    return rows, Output.join([fold.output for fold in run.folds if fold.output is not None])


def evaluate(run: Run) -> Evaluation:
    study, spec, scored = run.study, run.study.spec, run.scored
    assert scored.train_rows is not None and scored.train_output is not None
    train = measure(study.problem.take(scored.train_rows), scored.train_output)
    evaluation = Evaluation(
        task=str(spec.task),
        metric=spec.metric,
        positive_label=spec.positive_label,
        train=Scores(rows=len(scored.train_rows), metrics=train),
        baseline=baseline(study),
        search=run.choice.search,
        leaderboard=run.choice.leaderboard,
        details=run.choice.details,
    )
    if scored.output is not None:
        scores = describe(study.problem.take(study.holdout), scored.output)
        evaluation.holdout = HoldoutScores(**dict(scores), before_refit=run.served is not scored)
    if spec.cv and run.folds:
        rows, output = out_of_fold(run)
        evaluation.cv = CrossValidated(
            kind=str(spec.cv.kind),
            splits=len(run.folds),
            metrics=fold_statistics([fold.metrics for fold in run.folds]),
            pooled=describe(study.problem.take(rows), output),
            selection_biased=run.choice.biased,
        )
    return evaluation


def cells(truth: Truth, values: np.ndarray) -> pl.Series:
    """Numbers or labels. Several targets give a list a row or, where their types differ, an object by place."""
    if not truth.parts:
        return pl.Series(values) if truth.classes is None else pl.Series(truth.classes.tolist()).gather(values)
    frame = pl.DataFrame({str(place): cells(part, values[:, place]) for place, part in enumerate(truth.parts)})
    return frame.select(pl.concat_list(pl.all())).to_series() if len(set(frame.dtypes)) == 1 else frame.to_struct()


def record(run: Run) -> pl.DataFrame:
    """A line for each time that a row was held out, and one for each row of the table that never was."""
    study, truth = run.study, run.study.problem.truth
    assert truth is not None

    def lines(rows: np.ndarray, split: str, folds: np.ndarray | None, output: Output | None) -> pl.DataFrame:
        columns = {"row": study.table_rows[rows], "split": split, "fold": folds, "actual": cells(truth, truth.y[rows])}
        columns["prediction"] = None if output is None else cells(truth, output.values)
        if output is not None and output.proba is not None:
            columns["probabilities"] = output.proba
        return pl.DataFrame(columns)

    parts, rest = [], study.training
    if run.folds:
        rows, output = out_of_fold(run)
        folds = np.repeat(np.arange(len(run.folds)), [len(split.test) for split in study.splits])
        parts.append(lines(rows, "train", folds, output))
        rest = rest[~np.isin(rest, rows)]
    if len(rest):
        parts.append(lines(rest, "train", None, None))
    if len(study.holdout) and study.order.holdout is None:
        parts.append(lines(study.holdout, "holdout", None, run.scored.output))
    listed = pl.concat(parts, how="diagonal_relaxed")
    unused = np.flatnonzero(np.bincount(listed["row"].to_numpy(), minlength=study.order.table.dataset.rows) == 0)
    if len(unused):
        listed = pl.concat([listed, pl.DataFrame({"row": unused, "split": "unused"})], how="diagonal_relaxed")
    return listed.sort("row", maintain_order=True)


def results(run: Run) -> Trained:
    study, fitted = run.study, run.served.fitted
    truth, features = study.problem.truth, study.problem.columns.features
    assert fitted is not None and truth is not None
    training = pl.DataFrame([study.frame[feature.name] for feature in features])[evenly(study.training, 100_000)]
    sample = training[evenly(np.arange(training.height), SAMPLE_ROWS)]
    classes = [part.classes.tolist() for part in truth.each if part.classes is not None]
    info = ModelInfo(
        spec=TrainSpec.model_validate(study.spec.model_dump() | run.choice.recipe),
        requested_spec=study.order.requested,
        features=features,
        targets=[study.order.table.column(name).feature() for name in study.spec.targets],
        classes=(classes if truth.parts else classes[0]) if classes else None,
        example=typical_row(training, features),
    )
    trained = Trained(fitted.export(as_pandas(sample.head(2))), info, evaluate(run), sample, record(run), fitted)
    for add in discover("fitserve.learning.findings", "add"):
        add(run, trained)
    checks = [check(run, trained) for check in discover("fitserve.learning.checks", "check")]
    trained.evaluation.checks = sorted(filter(None, checks), key=lambda check: check.severity != "warning")
    return trained
