"""Classes with too few rows to learn or to score."""

import numpy as np

from fitserve.errors import listing
from fitserve.learning.diagnosis.targets import by_target
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

FEWEST_ROWS = 5


@by_target
def check(run: Run, trained: Trained) -> Check | None:
    truth = run.study.problem.take(run.study.training)
    if truth.classes is None:
        return None
    rare = truth.classes[np.bincount(truth.y, minlength=len(truth.classes)) < FEWEST_ROWS].tolist()
    if not rare:
        return None
    return Check(
        code="rare_class",
        severity="warning",
        columns=run.study.spec.targets,
        message=f"These classes have fewer than {FEWEST_ROWS} training rows: {listing(rare)}.",
        advice="Collect more rows of them, or merge them with other classes.",
    )
