"""What a regressor's prediction intervals are calibrated on."""

import numpy as np

from fitserve.learning.data import Problem, Rows
from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.conformal import calibrate
from fitserve.learning.output import Output
from fitserve.learning.results import out_of_fold
from fitserve.learning.study import Run
from fitserve.learning.task import Trained


def absolute_errors(problem: Problem, rows: Rows, output: Output) -> np.ndarray:
    """One for each row that has any weight, however often it was scored."""
    truth, first = problem.take(rows), np.unique(rows, return_index=True)[1]
    counted = first if truth.weights is None else first[truth.weights[first] > 0]
    return np.abs(truth.y - output.values)[counted]


@advisory
def add(run: Run, trained: Trained) -> None:
    study, output = run.study, run.scored.output
    if study.spec.task != "regression" or len(study.spec.targets) > 1:
        return
    held_out = None if output is None else absolute_errors(study.problem, study.holdout, output)
    if run.folds:
        errors = absolute_errors(study.problem, *out_of_fold(run))
        calibrate(trained, errors, "conformal, from the out-of-fold errors of the training rows", held_out)
    elif held_out is not None:
        calibrate(trained, held_out, "split conformal, from the errors of the holdout rows")
