"""A model's report."""

from contextlib import suppress

from fitserve.analyses import JOB_KIND
from fitserve.errors import InvalidInput, NeedsRetrain
from fitserve.learning.diagnosis.explaining import typical_contributions
from fitserve.learning.diagnosis.inspection import predicts_one_column
from fitserve.models import Models
from fitserve.predictions import Predictions
from fitserve.report.page import render
from fitserve.report.parts import Subject
from fitserve.schemas.keys import Caller
from fitserve.store import jobs as queue


def report(models: Models, predictions: Predictions, caller: Caller, reference: str) -> str:
    model = models.get(caller, reference)
    package = models.open(caller, model.model)
    with models.store.read() as tx:
        analyses = [job.result for job in queue.results_for(tx, model.model, JOB_KIND)]
    contributions = {}
    # What training measured is still worth reading when the model can no longer be asked.
    with suppress(NeedsRetrain, InvalidInput):
        if predicts_one_column(model.spec):
            contributions = typical_contributions(predictions.predictor(caller, model.model))
    return render(Subject(model, package.evaluation(), package.file, analyses, contributions))
