"""Lists and claims among 10,000 models and 100,000 jobs, and one Dask worker against two."""

import sys
import time
import timeit
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import markdown, publish

from fitserve.api.job_metrics import JobMetrics
from fitserve.schemas.common import Paging
from fitserve.schemas.jobs import JobPaging
from fitserve.schemas.keys import Caller
from fitserve.services import Services
from fitserve.settings import Settings
from fitserve.store import jobs, schema
from parts import Compose, Postgres
from support import FLAT_FEATURES, Server, flats, part

QUICK = "--quick" in sys.argv
MODELS, JOBS, QUEUED = (10_000, 10_000, 100) if QUICK else (10_000, 100_000, 900)


def fill(store):
    """Rows like those that training leaves, a hundred versions to a name. No list or claim reads a model's files."""
    headline = {"task": "regression", "dataset": "flats:1", "target": "rent", "estimator": "ridge", "score": 1.0}
    model = {"blob": "", "blob_sha256": "", "headline": headline, "dataset": "flats:1", "created_at": time.time()}
    job = {"kind": "train", "payload": {"spec": "x" * 1000}, "timeout_s": 60, "attempts": 1, "crashes": 0}
    job |= {"created_at": time.time(), "started_at": time.time()}
    ended = job | jobs.ending("succeeded")
    with store.write() as tx:
        versions = [model | {"name": f"m{n // 100}", "version": n % 100 + 1} for n in range(MODELS)]
        tx.execute(schema.models.insert(), versions)
        for state, numbers in (ended, range(JOBS - QUEUED)), (job | jobs.QUEUED, range(JOBS - QUEUED, JOBS)):
            tx.execute(schema.jobs.insert(), [state | {"id": f"j{n}", "name": f"m{n // 1000}"} for n in numbers])
        tx.exec_driver_sql("ANALYZE")


def timings(settings):
    def claim():
        with services.store.write() as tx:
            assert jobs.claim(tx, "worker", 30)

    def resolve():
        with services.store.read() as tx:
            services.models.find(tx, admin, "m50")

    admin = Caller()
    operations = {
        "List 100 models": lambda: services.models.list(admin, Paging()),
        "List 100 versions": lambda: services.models.list_versions(admin, "m50", Paging()),
        "Resolve a name": resolve,
        "List the newest 100 jobs": lambda: services.jobs.list(admin, JobPaging()),
        "List the oldest 100 jobs": lambda: services.jobs.list(admin, JobPaging(cursor="101")),
        "List 100 queued jobs": lambda: services.jobs.list(admin, JobPaging(state="queued")),
        "List jobs for a key whose prefix has only the oldest": lambda: services.jobs.list(
            Caller(prefix="m0"), JobPaging()
        ),
        "Queue a job": lambda: services.jobs.enqueue(admin, "train", "m0", {}),
        "Claim a job": claim,
        "Collect the job metrics": lambda: list(JobMetrics(services.store).collect()),
    }
    with closing(Services(settings)) as services:
        fill(services.store)
        return {name: median(timeit.repeat(call, number=1, repeat=11)) * 1000 for name, call in operations.items()}


def large_store(folder):
    with Postgres() as postgres:
        sqlite, other = (
            timings(Settings(data_dir=folder / name, database_url=url))
            for name, url in (("sqlite", None), ("postgres", postgres.database()))
        )
    rows = [(name, f"{sqlite[name]:.1f}", f"{other[name]:.1f}") for name in sqlite]
    publish("operating.md", "large-store", markdown(["Operation", "SQLite, ms", "PostgreSQL, ms"], rows))


def job_seconds(server, dataset, **spec):
    job = server.succeeded(server.submit(dataset, "rent", features=FLAT_FEATURES, **spec))
    return (datetime.fromisoformat(job["ended_at"]) - datetime.fromisoformat(job["started_at"])).total_seconds()


def dask_workers(folder):
    compose, rows = Compose(folder), []
    forest = part("random_forest", n_estimators=5 if QUICK else 60)
    with ExitStack() as stack:
        stack.enter_context(compose.process("scheduler")).ready()
        server = stack.enter_context(Server(folder, dask_scheduler=compose.scheduler_address))
        large, small = server.upload(flats(8000)), server.upload(flats(100))
        for workers in 1, 2:
            stack.enter_context(compose.process("worker")).ready()
            tiny = median(job_seconds(server, small, estimator="ridge") for _ in range(5))
            rows.append((workers, job_seconds(server, large, estimator=forest), tiny))
    shown = [(workers, f"{long:.1f}", f"{rows[0][1] / long:.2f}", f"{tiny:.2f}") for workers, long, tiny in rows]
    header = ["Dask workers", "Forest, s", "Speed-up", "Tiny job, s"]
    publish("deployment.md", "dask-workers", markdown(header, shown))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        large_store(Path(scratch))
        dask_workers(Path(scratch))
