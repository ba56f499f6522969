"""Which rows the model was fitted on, and its scores on the holdout rows that copy none of them."""

import numpy as np

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.fingerprints import among, fingerprints, identifying, keep
from fitserve.learning.diagnosis.uncertainty import Units, add_intervals
from fitserve.learning.metrics import measure
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Scores


@advisory
def add(run: Run, trained: Trained) -> None:
    study, holdout = run.study, trained.evaluation.holdout
    digests = fingerprints(study.frame, identifying(trained), study.problem.columns)
    learned = np.sort(digests[study.training])
    keep(trained, learned if run.served is run.scored else np.sort(digests), study.frame)
    fresh = np.flatnonzero(~among(digests[study.holdout], learned))
    if not holdout or run.scored.output is None or len(fresh) == holdout.rows:
        return
    holdout.unseen = Scores(rows=len(fresh), metrics={})
    if len(fresh):
        rows = study.holdout[fresh]
        truth, output = study.problem.take(rows), run.scored.output.take(fresh)
        holdout.unseen.metrics = measure(truth, output)
        add_intervals(holdout.unseen, truth, output, Units.among(study.problem, rows))
