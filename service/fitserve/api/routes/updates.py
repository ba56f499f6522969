from typing import Annotated

from fastapi import Path, Request, Response
from starlette.concurrency import run_in_threadpool

from fitserve.api.access import ServicesDep, Trainer
from fitserve.api.routes.models import REFERENCE
from fitserve.api.routing import make_router
from fitserve.api.waiting import JOB_REPLIES, Wait, accepted
from fitserve.schemas.jobs import Job
from fitserve.schemas.updates import UpdateRequest

router = make_router("training")


@router.post("/models/{ref}/update", status_code=202, responses=JOB_REPLIES)
async def update_model(
    caller: Trainer,
    ref: Annotated[str, Path(description=REFERENCE, examples=["diabetes"])],
    update: UpdateRequest,
    services: ServicesDep,
    request: Request,
    response: Response,
    wait: Wait = 0,
) -> Job:
    """Continue training on new rows. The job makes a new version, and scores it beside the old one."""
    job = await run_in_threadpool(services.updates.submit, caller, ref, update)
    return await accepted(request, response, caller, job, wait)
