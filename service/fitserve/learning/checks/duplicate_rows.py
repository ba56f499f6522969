"""Rows that are scored have copies among the training rows, which flatters a model that remembers."""

import numpy as np

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.fingerprints import TRAINING_ROWS, chance_copies, identifying, repeated_share
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

LEAST_SHARE, HARMFUL_SHARE, TIMES_CHANCE = 0.02, 0.05, 3


@advisory
def check(run: Run, trained: Trained) -> Check | None:
    holdout, metric, spec = trained.evaluation.holdout, str(trained.evaluation.metric), run.study.spec
    if holdout and holdout.unseen:
        count, rows, where = holdout.rows - holdout.unseen.rows, holdout.rows, "holdout rows copy a training row"
    elif run.folds and not (holdout or spec.group or spec.order_by) and TRAINING_ROWS in trained.files:
        rows, where = len(run.study.training), "rows copy another, so folds are scored on rows that they learned"
        count = round(rows * repeated_share(np.frombuffer(trained.files[TRAINING_ROWS], "<u8")))
    else:
        return None
    if count < max(2, LEAST_SHARE * rows):
        return None
    if count / rows < LEAST_SHARE + TIMES_CHANCE * chance_copies(run.study.frame, identifying(trained)):
        return None
    message = f"{count:,} of the {rows:,} {where}."
    if holdout and holdout.unseen and (rest := holdout.unseen.metrics.get(metric)) is not None:
        message += f" Without them {metric} is {rest:.4g}; with them it is {holdout.metrics[metric] or 0:.4g}."
    return Check(
        code="duplicate_rows",
        severity="warning" if count >= HARMFUL_SHARE * rows else "info",
        message=message,
        advice="Remove the copies from the table, or set `group` to a column that ties them together."
        + " Until then, go by `holdout.unseen`." * bool(holdout),
    )
