"""Totals for monitoring."""

import time

from sqlalchemy import case, func, select

from fitserve.store.database import Record, Transaction
from fitserve.store.schema import datasets, jobs, models


def job_groups(tx: Transaction) -> list[Record]:
    ran = jobs.c.ended_at - jobs.c.started_at
    totals = (
        func.count().label("jobs"),
        func.count(ran).label("timed"),
        func.sum(ran).label("seconds"),
        func.sum(case((jobs.c.attempts > 1, jobs.c.attempts - 1), else_=0)).label("restarts"),
    )
    return list(tx.execute(select(jobs.c.kind, jobs.c.state, *totals).group_by(jobs.c.kind, jobs.c.state)))


def failures(tx: Transaction) -> dict[str, int]:
    failed = select(jobs.c.error["code"].as_string().label("code")).where(jobs.c.state == "failed").subquery()
    return dict(tx.execute(select(failed.c.code, func.count()).group_by(failed.c.code)).all())


def longest_wait_s(tx: Transaction) -> float:
    oldest = tx.scalar(select(func.min(jobs.c.created_at)).where(jobs.c.state == "queued"))
    return 0.0 if oldest is None else max(0.0, time.time() - oldest)


def stored(tx: Transaction) -> dict[str, int]:
    return {table.name: tx.scalars(select(func.count()).select_from(table)).one() for table in (datasets, models)}
