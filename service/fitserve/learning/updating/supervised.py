"""Updating a classifier or a regressor."""

from collections.abc import Callable

import numpy as np
import polars as pl

from fitserve.learning.baseline import constant_output
from fitserve.learning.data import Truth
from fitserve.learning.diagnosis.conformal import calibrate
from fitserve.learning.diagnosis.uncertainty import Units, add_intervals
from fitserve.learning.metrics import measure
from fitserve.learning.output import Output
from fitserve.learning.study import ranks
from fitserve.learning.task import Loaded, Order, Trained
from fitserve.learning.updating.pipelines import update_pipeline
from fitserve.learning.updating.versions import open_batch
from fitserve.schemas.evaluations import Baseline, Check, Evaluation

Confront = Callable[[Loaded, pl.DataFrame], tuple[Truth, Output]]


def strange_batch(evaluation: Evaluation, parent: str) -> Check | None:
    """The parent does no better than a guess on these rows, as when their labels are shuffled or swapped."""
    before = evaluation.details["update"]["before"]
    metric, guess = ("roc_auc", 0.55) if "roc_auc" in before else ("r2", 0.0)
    if (score := before.get(metric)) is None or score > guess:
        return None
    return Check(
        code="strange_batch",
        severity="warning",
        message=f"{parent} does no better than a guess on the new rows: its {metric} is {score:.3g}.",
        advice="Check their targets and units before you serve this version.",
    )


def update_supervised(parent: Loaded, order: Order, confront: Confront, threads: int) -> Trained:
    batch, spec = open_batch(parent, order), order.spec
    model, trained = update_pipeline(parent, batch, threads)
    if trained.evaluation.holdout is None or len(spec.targets) > 1:
        return trained
    held = batch.holdout.filter(batch.holdout[spec.targets[0]].is_not_null())
    truth, output = confront(model, held)
    units = Units.of(*(ranks(held, name if name in held.columns else None) for name in (spec.group, spec.order_by)))
    add_intervals(trained.evaluation.holdout, truth, output, units)
    blind = measure(truth, constant_output(truth, held.height), trained.evaluation.holdout.metrics)
    trained.evaluation.baseline = Baseline(scored_on="holdout", metrics=blind)
    trained.evaluation.checks += filter(None, [strange_batch(trained.evaluation, parent.ref)])
    if truth.classes is None:
        calibrate(trained, np.abs(truth.y - output.values), "split conformal, from the errors of the holdout rows")
    if trained.predictions is not None and order.holdout is None:
        actual, said = truth.y, output.values
        if truth.classes is not None:
            actual, said = truth.classes[actual].tolist(), truth.classes[said].tolist()
        lines = pl.DataFrame({"row": np.flatnonzero(batch.splits == "holdout"), "actual": actual, "prediction": said})
        lines = lines if output.proba is None else lines.with_columns(probabilities=output.proba)
        trained.predictions = trained.predictions.join(lines, "row", "left", maintain_order="left")
    return trained
