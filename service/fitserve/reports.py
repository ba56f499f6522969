"""A model's report."""

from fitserve.models import Models
from fitserve.report.page import render
from fitserve.report.parts import Subject
from fitserve.schemas.keys import Caller
from fitserve.store import jobs as queue


def report(models: Models, caller: Caller, reference: str) -> str:
    model = models.get(caller, reference)
    package = models.open(caller, model.model)
    with models.store.read() as tx:
        analyses = [job.result for job in queue.results_for(tx, model.model, "analysis")]
    return render(Subject(model, package.evaluation(), package.file, analyses))
