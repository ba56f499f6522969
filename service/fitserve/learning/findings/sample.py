"""A sample of the training rows, for drift and explanations."""

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.reference import keep_reference
from fitserve.learning.study import Run
from fitserve.learning.task import Trained


@advisory
def add(run: Run, trained: Trained) -> None:
    keep_reference(trained, run.study.frame, run.study.training)
