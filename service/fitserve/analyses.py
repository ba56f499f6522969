"""Queueing studies of a stored model."""

from fitserve.errors import Conflict, NotFound
from fitserve.jobs import Jobs
from fitserve.learning.analyses import find_kind
from fitserve.schemas.analyses import Analysis
from fitserve.schemas.jobs import Job
from fitserve.schemas.keys import Caller

JOB_KIND = "analysis"


def submit_analysis(jobs: Jobs, caller: Caller, reference: str, analysis: Analysis) -> Job:
    package, kind = jobs.models.open(caller, reference), find_kind(analysis.root.kind)
    spec = package.info.spec
    kind.check(package.info, analysis.root)
    payload = {"model": package.ref, "analysis": analysis.model_dump(mode="json")}
    tables = (spec.dataset, spec.holdout_dataset) if kind.needs_table else (None, None)
    try:
        return jobs.enqueue(caller, JOB_KIND, str(spec.name), payload, *tables)
    except NotFound as error:
        raise Conflict(f"`{kind.name}` needs the tables of {package.ref}, and one has been deleted.") from error
