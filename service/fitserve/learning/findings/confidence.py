"""95% intervals for the scores on unseen rows."""

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.uncertainty import Units, add_intervals
from fitserve.learning.results import out_of_fold
from fitserve.learning.study import Run
from fitserve.learning.task import Trained


@advisory
def add(run: Run, trained: Trained) -> None:
    study, holdout, cv = run.study, trained.evaluation.holdout, trained.evaluation.cv
    if holdout and run.scored.output is not None:
        rows = study.holdout
        add_intervals(holdout, study.problem.take(rows), run.scored.output, Units.among(study.problem, rows))
    elif cv and cv.pooled:
        rows, output = out_of_fold(run)
        units = Units.among(study.problem, rows)
        # Repeated splits score a row several times, and it is still one row.
        units = Units("rows", Units.of(rows, None).numbers) if units.numbers is None else units
        add_intervals(cv.pooled, study.problem.take(rows), output, units)
