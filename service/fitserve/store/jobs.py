"""The queue. Every change of state is one conditional UPDATE, so the database settles each race."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func, or_, select, true

from fitserve.schemas.jobs import UNFINISHED, JobPaging, Progress
from fitserve.store.database import Record, Transaction, now, page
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


def next_up(running: Sequence[Record], room_bytes: int) -> Select:
    """The oldest queued job. One that was put back for want of memory waits for room, or for those before it to end."""
    need, first = jobs.c.memory_bytes, min((job.seq for job in running), default=0)
    fits = or_(need.is_(None), need <= room_bytes, jobs.c.seq < first) if running else true()
    return select(jobs.c.seq).where(jobs.c.state == "queued", fits).order_by(jobs.c.seq).limit(1)


def has_work(tx: Transaction, running: Sequence[Record], room_bytes: int) -> bool:
    return tx.scalar(next_up(running, room_bytes)) is not None


def claim(
    tx: Transaction, worker: str, lease_s: float, running: Sequence[Record] = (), room_bytes: int = 0
) -> Record | None:
    oldest = next_up(running, room_bytes).with_for_update(skip_locked=True)
    take = jobs.update().where(jobs.c.seq == oldest.scalar_subquery())
    take = take.where(jobs.c.state == "queued").values(
        state="running",
        worker=worker,
        attempts=jobs.c.attempts + 1,
        lease_until=now(tx) + lease_s,
        started_at=time.time(),
        progress=Progress(stage="starting").model_dump(),
    )
    return tx.execute(take.returning(jobs)).first()


def held(job: Record) -> ColumnElement[bool]:
    """True while the attempt that claimed `job` is still the one running it."""
    return (jobs.c.id == job.id) & (jobs.c.state == "running") & (jobs.c.attempts == job.attempts)


def holds(tx: Transaction, job: Record) -> bool:
    return tx.execute(select(jobs.c.seq).where(held(job))).first() is not None


def renew(tx: Transaction, running: Sequence[Record], lease_s: float) -> None:
    for job in running:
        tx.execute(jobs.update().where(held(job)).values(lease_until=now(tx) + lease_s))


def advance(tx: Transaction, job: Record, progress: Progress) -> bool:
    return bool(tx.execute(jobs.update().where(held(job)).values(progress=progress.model_dump())).rowcount)


def ending(state: str, **values: Any) -> dict[str, Any]:
    done = state == "succeeded"
    progress = Progress(fraction=float(done), stage="done" if done else state, eta_s=0).model_dump()
    return values | {"state": state, "progress": progress, "ended_at": time.time(), "lease_until": None}


def end(tx: Transaction, job: Record, state: str, **values: Any) -> bool:
    return bool(tx.execute(jobs.update().where(held(job)).values(ending(state, **values))).rowcount)


def cancel(tx: Transaction, job_id: str) -> None:
    tx.execute(jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED)).values(ending("cancelled")))


def put_back(tx: Transaction, job: Record, **values: Any) -> None:
    tx.execute(jobs.update().where(held(job)).values(QUEUED | values))


def put_back_from(tx: Transaction, worker: str) -> None:
    tx.execute(jobs.update().where(jobs.c.state == "running", jobs.c.worker == worker).values(QUEUED))


def put_back_expired(tx: Transaction) -> None:
    expired = select(jobs.c.seq).where(jobs.c.state == "running", jobs.c.lease_until < now(tx))
    tx.execute(jobs.update().where(jobs.c.seq.in_(expired.with_for_update(skip_locked=True))).values(QUEUED))
