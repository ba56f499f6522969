"""Following a job without holding a thread."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool

from fitserve.schemas.jobs import Job
from fitserve.schemas.keys import Caller

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the job to end.")]
JOB_REPLIES: dict[int | str, dict[str, Any]] = {200: {"model": Job, "description": "The job ended within `wait`."}}


async def follow(request: Request, caller: Caller, job: Job, seconds: float) -> AsyncIterator[Job]:
    """The job as it is now and at each look, until it ends, the time is over, or the client or the service goes."""
    started, state = time.monotonic(), request.app.state
    yield job
    while not job.ended and (waited := time.monotonic() - started) < seconds:
        if state.draining() or await request.is_disconnected():
            return
        await asyncio.sleep(min(0.01 + waited / 100, 0.1))
        job = await run_in_threadpool(state.services.jobs.get, caller, job.id)
        yield job


async def wait_for(request: Request, caller: Caller, job: Job, seconds: float) -> Job:
    async for latest in follow(request, caller, job, seconds):
        job = latest
    return job


async def accepted(request: Request, response: Response, caller: Caller, job: Job, seconds: float) -> Job:
    """The reply to a request that queued a job: 202 with `Location`, or 200 if it has ended."""
    job = await wait_for(request, caller, job, seconds)
    response.status_code = 200 if job.ended else 202
    response.headers["Location"] = f"/jobs/{job.id}"
    return job
