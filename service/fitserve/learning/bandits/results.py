"""Training a bandit, and updating one, as the model and the evaluation that are stored."""

import io
from typing import Any

import numpy as np
import orjson
import polars as pl
from sklearn.pipeline import Pipeline

from fitserve.errors import JobFailed
from fitserve.learning.bandits.checks import checks_of
from fitserve.learning.bandits.log import Log, complete, problem_of
from fitserve.learning.bandits.policy import Policy
from fitserve.learning.bandits.rewards import Rewards
from fitserve.learning.bandits.training import Attempt, choose, run_attempts
from fitserve.learning.bandits.value import Replay
from fitserve.learning.context import Fit
from fitserve.learning.data import as_pandas, named
from fitserve.learning.findings.levels import LEVELS
from fitserve.learning.folds import evenly
from fitserve.learning.results import SAMPLE_ROWS
from fitserve.learning.runner import Runner
from fitserve.learning.scores import fold_statistics
from fitserve.learning.splits import hold_out, make_splits
from fitserve.learning.task import Loaded, Order, Trained
from fitserve.learning.updating.versions import Batch, Successor, next_version
from fitserve.schemas.datasets import Rows
from fitserve.schemas.evaluations import Baseline, CrossValidated, Evaluation, HoldoutScores
from fitserve.schemas.models import ModelInfo
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.profile import typical_row
from fitserve.tables.reader import conform

LOG = "log.parquet"
MOST_ROWS_KEPT = 1_000_000


def keep_log(trained: Trained, rows: pl.DataFrame) -> None:
    """An update fits the rewards again on these rows and its own."""
    spec, content = trained.info.spec, io.BytesIO()
    names = [*(spec.features or []), *spec.targets, str(spec.action)]
    pl.DataFrame([rows[name].tail(MOST_ROWS_KEPT) for name in names]).write_parquet(content)
    trained.files[LOG] = content.getvalue()


def by_action(log: Log, replay: Replay) -> list[dict[str, Any]]:
    count, taken = len(log.labels), log.actions[replay.rows]
    logged, chosen = np.bincount(taken, minlength=count), np.bincount(replay.best, minlength=count)
    paid = np.bincount(taken, replay.earned["logged_value"], count)
    return [
        {
            "action": label,
            "logged_share": float(logged[place] / len(taken)),
            "logged_reward": float(paid[place] / logged[place]) if logged[place] else None,
            "best_share": float(chosen[place] / len(taken)),
        }
        for place, label in enumerate(log.labels)
    ]


def record(table_rows: np.ndarray, held: Replay | None, folds: list[Replay], rows: int) -> pl.DataFrame:
    """Each row's reward beside the one that was expected of its action while it was held out."""

    def lines(replay: Replay, **split: Any) -> pl.DataFrame:
        paid = {"actual": replay.earned["logged_value"], "prediction": replay.predicted}
        return pl.DataFrame({"row": table_rows[replay.rows], **split, **paid})

    parts = [lines(replay, split="train", fold=fold) for fold, replay in enumerate(folds)]
    parts += [lines(held, split="holdout")] if held else []
    splits = np.where(np.isin(np.arange(rows), table_rows), "train", "unused")
    rest = np.setdiff1d(np.arange(rows), np.concatenate([[], *(part["row"] for part in parts)]))
    parts.append(pl.DataFrame({"row": rest, "split": pl.Series(splits[rest], dtype=pl.String)}))
    return pl.concat(parts, how="diagonal_relaxed").sort("row", maintain_order=True)


def train_bandit(order: Order, runner: Runner) -> Trained:
    spec, table = order.spec, order.table
    features, target, logged = (
        [table.column(name).feature() for name in names if name]
        for names in (spec.features or [], spec.targets, (spec.action, spec.propensity))
    )
    frame = table.read([*(c.name for c in features + target + logged), *filter(None, (spec.group, spec.order_by))])
    table_rows = complete(frame, spec)
    frame = frame[table_rows]
    log, everything = Log.of(frame, spec, features), np.arange(frame.height)
    fraction = spec.holdout.fraction if spec.holdout else None
    training, holdout = hold_out(log.problem, everything, fraction) if fraction else (everything, everything[:0])
    splits = make_splits(spec.cv, log.problem, training) if spec.cv else []
    choice, exploration = choose(log, spec, training, splits, runner), spec.exploration or 0
    refit = spec.refit and len(holdout) > 0

    attempts = [Attempt(choice.recipe, training, holdout, exploration, True)]
    attempts += [Attempt(choice.recipe, split.training(), split.test, exploration) for split in splits]
    attempts += [Attempt(choice.recipe, everything, holdout[:0], exploration, True)] * refit
    outcomes = run_attempts(log, attempts, runner, 0.6, 0.95)
    if error := next((outcome.error for outcome in outcomes if outcome.error), None):
        raise JobFailed(f"{choice.recipe['estimator']['kind']} could not be fitted: {error}")
    scored, served = outcomes[0], outcomes[-1 if refit else 0]
    folds = [outcome.replay for outcome in outcomes[1 : 1 + len(splits)] if outcome.replay]
    assert scored.train is not None

    fitted_on = frame if refit else frame[np.sort(training)]
    sample = pl.DataFrame([fitted_on[c.name] for c in features or logged[:1]])[
        evenly(np.arange(len(training)), SAMPLE_ROWS)
    ]
    pipeline = Pipeline(served.preparation.export(as_pandas(sample.head(2)))) if served.preparation else None
    artifact = {"preprocessing": pipeline, "actions": log.labels, "rewards": vars(served.rewards)}
    info = ModelInfo(
        spec=TrainSpec.model_validate(spec.model_dump() | choice.recipe),
        requested_spec=order.requested,
        features=features,
        targets=target,
        example=typical_row(fitted_on, features) if features else Rows(rows=[{}]),
        details={"actions": log.labels, "logged_columns": [column.model_dump() for column in logged]},
    )
    evaluation = Evaluation(
        task=str(spec.task), metric=spec.metric, train=scored.train.scores(log), search=choice.search
    )
    if spec.cv and folds:
        evaluation.cv = CrossValidated(
            kind=str(spec.cv.kind),
            splits=len(folds),
            metrics=fold_statistics([fold.metrics() for fold in folds]),
            pooled=Replay.join(folds).scores(log),
            selection_biased=choice.biased,
        )
    if scored.replay:
        evaluation.holdout = HoldoutScores(**dict(scored.replay.scores(log)), before_refit=refit)
    elif order.holdout is not None:
        later = conform(order.holdout.read(), features + target + logged)
        evaluation.holdout = HoldoutScores(**dict(Policy(info, artifact).score(later)))
    evaluation.baseline = logging_policy(evaluation)
    honest = scored.replay or (Replay.join(folds) if folds else scored.train)
    evaluation.details = choice.details | {"actions": by_action(log, honest)}
    evaluation.checks = checks_of(spec, honest)
    trained = Trained(artifact, info, evaluation, sample, record(table_rows, scored.replay, folds, table.dataset.rows))
    levels = {name: fitted_on[name].drop_nulls().unique().sort().to_list() for name in named(features, "category")}
    trained.files[LEVELS] = orjson.dumps(levels)
    keep_log(trained, fitted_on)
    return trained


def logging_policy(evaluation: Evaluation) -> Baseline:
    """What the logged actions earned, which is the figure to beat."""
    pooled = evaluation.cv.pooled if evaluation.cv else None
    value = (evaluation.holdout or pooled or evaluation.train).metrics["logged_value"]
    scored_on: Any = "holdout" if evaluation.holdout else "cv" if pooled else "train"
    return Baseline(scored_on=scored_on, metrics={"policy_value": value})


def update_bandit(parent: Loaded, batch: Batch) -> Trained:
    spec, old = parent.info.spec, Policy(parent.info, parent.artifact)
    kept, new = pl.read_parquet(parent.file(LOG) or b""), batch.training[complete(batch.training, spec)]
    frame = pl.concat([kept, pl.DataFrame([new[name] for name in kept.columns])], how="vertical_relaxed")
    taken = frame[str(spec.action)]
    labels = list(dict.fromkeys([*old.artifact["actions"], *taken.unique().sort().to_list()]))
    actions = taken.replace_strict(labels, list(range(len(labels))), return_dtype=pl.Int64).to_numpy()
    fit = Fit(problem_of(frame, spec, []), np.arange(frame.height), categorical=old.rewards.categorical)
    rewards = Rewards.fit(spec.estimator.model_dump(), old.context(frame), actions, len(labels), fit)
    info = parent.info.model_copy(update={"details": parent.info.details | {"actions": labels}})
    artifact = parent.artifact | {"actions": labels, "rewards": vars(rewards)}
    trained = next_version(parent, batch, Successor(parent, info, artifact))
    trained.evaluation.baseline = logging_policy(trained.evaluation)
    keep_log(trained, frame)
    return trained
