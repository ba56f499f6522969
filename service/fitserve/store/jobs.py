"""The queue. Every change of state is one conditional UPDATE, so the database settles each race."""

import time
import uuid
from typing import Any

from sqlalchemy import ColumnElement, func, select

from fitserve.schemas.jobs import UNFINISHED, JobPaging, Progress
from fitserve.store.database import Record, Transaction, page
from fitserve.store.schema import jobs
from fitserve.store.versions import within

QUEUED = {"state": "queued", "progress": Progress().model_dump(), "worker": None, "lease_until": None}
SHOWN = [column for column in jobs.c if column.name != "payload"]


def add(tx: Transaction, **values: Any) -> Record:
    values |= QUEUED | {"id": uuid.uuid4().hex, "attempts": 0, "crashes": 0, "created_at": time.time()}
    return tx.execute(jobs.insert().values(values).returning(*SHOWN)).one()


def find(tx: Transaction, job_id: str) -> Record | None:
    return tx.execute(select(*SHOWN).where(jobs.c.id == job_id)).first()


def list_all(tx: Transaction, prefix: str, paging: JobPaging) -> tuple[list[Record], str | None]:
    query = select(*SHOWN).where(within(jobs.c.name, prefix))
    return page(tx, query.where(jobs.c.state == paging.state) if paging.state else query, paging)


def results_for(tx: Transaction, model: str, kind: str) -> list[Record]:
    """The jobs of one kind that succeeded on a model version, oldest first."""
    done = jobs.c.model == model, jobs.c.kind == kind, jobs.c.state == "succeeded"
    return list(tx.execute(select(jobs).where(*done).order_by(jobs.c.seq)))


def count(tx: Transaction, state: str) -> int:
    return tx.execute(select(func.count()).where(jobs.c.state == state)).scalar_one()


def claim(tx: Transaction, worker: str, lease_s: float) -> Record | None:
    oldest = select(jobs.c.seq).where(jobs.c.state == "queued").order_by(jobs.c.seq).limit(1)
    take = jobs.update().where(jobs.c.seq == oldest.with_for_update(skip_locked=True).scalar_subquery())
    now = time.time()
    take = take.where(jobs.c.state == "queued").values(
        state="running",
        worker=worker,
        attempts=jobs.c.attempts + 1,
        lease_until=now + lease_s,
        started_at=now,
        progress=Progress(stage="starting").model_dump(),
    )
    return tx.execute(take.returning(jobs)).first()


def held(job: Record) -> ColumnElement[bool]:
    """True while the attempt that claimed `job` is still the one running it."""
    return (jobs.c.id == job.id) & (jobs.c.state == "running") & (jobs.c.attempts == job.attempts)


def holds(tx: Transaction, job: Record) -> bool:
    return tx.execute(select(jobs.c.seq).where(held(job))).first() is not None


def renew(tx: Transaction, job: Record, lease_s: float, progress: Progress) -> bool:
    renewal = jobs.update().where(held(job)).values(lease_until=time.time() + lease_s, progress=progress.model_dump())
    return bool(tx.execute(renewal).rowcount)


def ending(state: str, **values: Any) -> dict[str, Any]:
    done = state == "succeeded"
    progress = Progress(fraction=float(done), stage="done" if done else state, eta_s=0).model_dump()
    return values | {"state": state, "progress": progress, "ended_at": time.time(), "lease_until": None}


def end(tx: Transaction, job: Record, state: str, **values: Any) -> bool:
    return bool(tx.execute(jobs.update().where(held(job)).values(ending(state, **values))).rowcount)


def cancel(tx: Transaction, job_id: str) -> None:
    tx.execute(jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED)).values(ending("cancelled")))


def put_back(tx: Transaction, job: Record, crashed: bool = False) -> None:
    tx.execute(jobs.update().where(held(job)).values(QUEUED | {"crashes": jobs.c.crashes + int(crashed)}))


def put_back_from(tx: Transaction, worker: str) -> None:
    tx.execute(jobs.update().where(jobs.c.state == "running", jobs.c.worker == worker).values(QUEUED))


def put_back_expired(tx: Transaction) -> None:
    tx.execute(jobs.update().where(jobs.c.state == "running", jobs.c.lease_until < time.time()).values(QUEUED))
