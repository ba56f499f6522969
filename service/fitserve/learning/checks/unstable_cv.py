"""The folds disagree so much that their mean says little."""

import numpy as np

from fitserve.learning.diagnosis import advisory
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

FEWEST_ROWS_A_FOLD = 4
USUAL_SHARE = 0.2
WIDEST_SPREAD = {"r2": 0.15, "roc_auc": 0.1, "accuracy": 0.09}
WIDEST_ERROR_SPREAD = 0.22


def advice(run: Run) -> str:
    spec = run.study.spec
    if spec.order_by:
        return f"The pattern changes along {spec.order_by!r}. Trust the latest folds most, and train again often."
    if spec.group:
        return f"The groups of {spec.group!r} differ. Collect more groups, and expect this range on a new one."
    if spec.cv and not spec.cv.shuffle:
        return "The table seems to be sorted. Set `cv.shuffle` to true, or `order_by` if the order is time."
    extremes = "Look for extreme target values, collect" if spec.task == "regression" else "Collect"
    return f"{extremes} more rows, or raise `cv.repeats` for a steadier mean."


@advisory
def check(run: Run, trained: Trained) -> Check | None:
    cv, study = trained.evaluation.cv, run.study
    size = np.mean([len(split.test) for split in study.splits]) if cv else 0
    if not cv or size < FEWEST_ROWS_A_FOLD:
        return None
    # Smaller folds vary more, with no harm to their mean.
    allowance = np.sqrt(max(1, USUAL_SHARE * len(study.training) / size))
    errors = cv.metrics.get("rmse")
    if errors and (errors.std or 0) <= WIDEST_ERROR_SPREAD * allowance * (errors.mean or 0):
        return None
    for name, widest in WIDEST_SPREAD.items():
        if name in cv.metrics and (cv.metrics[name].std or 0) > widest * allowance:
            folds = [value for value in cv.metrics[name].folds if value is not None]
            return Check(
                code="unstable_cv",
                severity="warning",
                message=f"The score depends on which rows are tested: {name} runs from {min(folds):.2f} to "
                f"{max(folds):.2f} over {cv.splits:,} folds of about {size:,.0f} rows.",
                advice=advice(run),
            )
    return None
