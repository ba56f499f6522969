import math
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from fitserve.api.access import ServicesDep, Trainer
from fitserve.api.routing import make_router
from fitserve.api.waiting import JOB_REPLIES, Wait, accepted, follow, wait_for
from fitserve.schemas.common import Page
from fitserve.schemas.jobs import Job, JobPaging
from fitserve.schemas.spec import TrainSpec

router = make_router("training")
KEEP_ALIVE_S = 15
JOB_TEXT = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": {"$ref": "#/components/schemas/Job"},
}
EVENTS = {"text/event-stream": {"schema": {"type": "object", "properties": {"data": JOB_TEXT}}}}


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.post("/train", status_code=202, responses=JOB_REPLIES)
async def train(
    caller: Trainer, spec: TrainSpec, services: ServicesDep, request: Request, response: Response, wait: Wait = 0
) -> Job:
    """Check a spec against its dataset, and queue the job that trains it."""
    submit = services.updates.repeat if spec.parent else services.jobs.submit
    return await accepted(request, response, caller, await run_in_threadpool(submit, caller, spec), wait)


@router.get("/jobs")
def list_jobs(caller: Trainer, paging: Annotated[JobPaging, Query()], services: ServicesDep) -> Page[Job]:
    return services.jobs.list(caller, paging)


@router.get("/jobs/{job_id}")
async def get_job(caller: Trainer, job_id: str, services: ServicesDep, request: Request, wait: Wait = 0) -> Job:
    return await wait_for(request, caller, await run_in_threadpool(services.jobs.get, caller, job_id), wait)


@router.get("/jobs/{job_id}/events", response_class=EventStream, responses={200: {"content": EVENTS}})
def get_job_events(caller: Trainer, job_id: str, services: ServicesDep, request: Request) -> EventStream:
    """Server-sent events, each holding the job, until it ends."""

    async def events(first: Job) -> AsyncIterator[str]:
        shown, sent = None, time.monotonic()
        async for job in follow(request, caller, first, math.inf):
            if job != shown or time.monotonic() - sent > KEEP_ALIVE_S:
                yield ":\n\n" if job == shown else f"data: {job.model_dump_json()}\n\n"
                shown, sent = job, time.monotonic()

    return EventStream(events(services.jobs.get(caller, job_id)), headers={"Cache-Control": "no-store"})


@router.post("/jobs/{job_id}/cancel")
def cancel_job(caller: Trainer, job_id: str, services: ServicesDep) -> Job:
    return services.jobs.cancel(caller, job_id)
