"""A column gives the answer away, so it is probably not known when a prediction is needed."""

import numpy as np

from fitserve.errors import listing
from fitserve.learning.data import named
from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.targets import by_target
from fitserve.learning.diagnosis.telltales import Telltales, telltales
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

MOST_ERROR = {"regression": 0.03, "classification": 0.06}
MOST_ERROR_OF_A_COPY = 0.22
"""A column with as few values as the target has classes may be the target with a few mistakes."""
WEAK = 0.5
FEWEST_ENTITIES = 25


def leaking(found: Telltales, run: Run) -> np.ndarray:
    """Where every column tells nearly all, the problem is merely easy."""
    classes = run.study.problem.take(run.study.training[:0]).classes
    sure = found.errors <= MOST_ERROR[str(run.study.spec.task)]
    copies = (found.errors <= MOST_ERROR_OF_A_COPY) & (found.distinct <= (0 if classes is None else len(classes) + 1))
    marked = sure | (copies & (found.errors[~(sure | copies)] > WEAK).all())
    marked &= np.array(found.names) != run.study.spec.order_by
    return marked & (not marked.all())


def entities(found: Telltales, run: Run, trained: Trained) -> list[str]:
    """Columns that name something with several rows and one target, such as a patient. Copied rows look the same."""
    holdout = trained.evaluation.holdout
    if run.study.spec.group or (holdout and holdout.unseen and holdout.unseen.rows < 0.8 * holdout.rows):
        return []
    marked = (found.errors_among_equals <= 0.02) & (found.distinct >= FEWEST_ENTITIES)
    codes = set(named(trained.info.features, "category", "integer"))
    return [name for name, mark in zip(found.names, marked, strict=True) if mark and name in codes]


@advisory
@by_target
def check(run: Run, trained: Trained) -> Check | None:
    study = run.study
    if not (found := telltales(study.problem, study.training)):
        return None
    marked = leaking(found, run)
    if names := [name for name, mark in zip(found.names, marked, strict=True) if mark]:
        subject, told = "Each of " * (len(names) > 1) + listing(names), min(1, 1 - found.errors[marked].max())
        return Check(
            code="leakage",
            severity="warning",
            columns=names,
            message=f"{subject} alone tells {told:.0%} of what there is to know about {study.spec.target!r}. "
            "Such a column is often filled in only after the outcome is known.",
            advice=f"Unless it is known at the time of predicting, `exclude` {listing(names)} and train again.",
        )
    if names := entities(found, run, trained):
        return Check(
            code="leakage",
            severity="warning",
            columns=names,
            message=f"Rows that share a value of {listing(names)} share their target, and they are on both sides of "
            "the split. The model can score well by recognising them.",
            advice=f"If the model will meet new values of {names[0]!r}, set `group` to that column.",
        )
    return None
