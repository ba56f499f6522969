from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from fitserve.analyses import submit_analysis
from fitserve.api.access import ServicesDep, Trainer
from fitserve.api.routes.models import ModelRef
from fitserve.api.routing import make_router
from fitserve.api.waiting import JOB_REPLIES, Wait, accepted
from fitserve.schemas.analyses import Analysis
from fitserve.schemas.jobs import Job

router = make_router("evaluating")


@router.post("/models/{ref}/analyses", status_code=202, responses=JOB_REPLIES)
async def analyse_model(
    caller: Trainer,
    ref: ModelRef,
    analysis: Analysis,
    services: ServicesDep,
    request: Request,
    response: Response,
    wait: Wait = 0,
) -> Job:
    """Queue a study of a model. The job's `result` is also drawn in the model's report."""
    job = await run_in_threadpool(submit_analysis, services.jobs, caller, ref, analysis)
    return await accepted(request, response, caller, job, wait)
