"""Accepting, following and ending jobs."""

import logging
from collections.abc import Callable
from typing import Any

from fitserve.datasets import Datasets
from fitserve.errors import Conflict, InvalidSpec, NotFound, QueueFull
from fitserve.learning.resolving import infer_task
from fitserve.learning.task import find_task
from fitserve.logs import facts
from fitserve.models import Models, require_same_job
from fitserve.schemas.common import Page
from fitserve.schemas.jobs import Job, JobPaging
from fitserve.schemas.keys import Caller
from fitserve.schemas.spec import Holdout, TrainSpec
from fitserve.settings import Settings
from fitserve.store import Record, Store, Transaction
from fitserve.store import jobs as queue
from fitserve.store.database import take_turns
from fitserve.store.retries import Keep, Retrying, once
from fitserve.tables.reader import conform
from fitserve.tables.stored import StoredTable

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The job was cancelled, or given to another worker, so this attempt may not end it."""


def as_job(record: Record) -> Job:
    return Job(**record._asdict())


class Jobs:
    def __init__(self, store: Store, settings: Settings, datasets: Datasets, models: Models) -> None:
        self.store, self.settings, self.datasets, self.models = store, settings, datasets, models

    def resolve(self, caller: Caller, spec: TrainSpec) -> TrainSpec:
        """Check a spec against its tables and its name's earlier versions, and fill in every default."""
        table = self.datasets.open(caller, spec.dataset)
        name = spec.name or table.dataset.name
        caller.require_name(name)
        for target in spec.targets:
            table.column(target, ("target",))
        with self.store.read() as tx:
            newest = self.models.newest(tx, name)
        filled: dict[str, Any] = {"name": name, "dataset": table.dataset.dataset}
        if newest and newest.target == spec.target:
            filled["task"] = spec.task or newest.task
            two_classes = isinstance(spec.target, str) and table.column(spec.target).distinct == 2
            if spec.positive_label is None and two_classes and filled["task"] == newest.task:
                filled["positive_label"] = newest.positive_label
        task = find_task(filled.get("task") or spec.task or infer_task(spec, table))
        spec, other = self.pin(caller, spec.model_copy(update=filled | {"task": task.name}), table)
        spec = task.resolve(spec, table, self.settings)
        if other:
            needed = [table.column(column).feature() for column in (*(spec.features or []), *spec.targets)]
            conform(other.scan().head(1000).collect(), needed)
        if newest:
            require_same_job(name, newest, spec)
        return spec

    def pin(self, caller: Caller, spec: TrainSpec, table: StoredTable) -> tuple[TrainSpec, StoredTable | None]:
        """The spec with its time limit and its holdout table's version filled in, and that table."""
        filled: dict[str, Any] = {"timeout_s": spec.timeout_s or self.settings.max_job_s}
        if filled["timeout_s"] > self.settings.max_job_s:
            raise InvalidSpec(f"`timeout_s` may be at most {self.settings.max_job_s:g}.", loc=("timeout_s",))
        other = self.datasets.open(caller, spec.holdout_dataset) if spec.holdout_dataset else None
        if other:
            if other.dataset.dataset == table.dataset.dataset:
                raise InvalidSpec("The holdout table is the training table. Name another.", loc=("holdout",))
            filled["holdout"] = Holdout(dataset=other.dataset.dataset)
        return spec.model_copy(update=filled), other

    def submit(self, caller: Caller, requested: TrainSpec) -> Job:
        def queue_training(keep: Keep) -> Job:
            spec = self.resolve(caller, requested)
            payload = {
                "spec": spec.model_dump(mode="json"),
                "requested": requested.model_dump(mode="json", exclude_unset=True),
            }
            return self.add(keep, "train", str(spec.name), payload, spec.dataset, spec.holdout_dataset, spec.timeout_s)

        return self.at_most_once(caller, queue_training)

    def enqueue(
        self,
        caller: Caller,
        kind: str,
        name: str,
        payload: dict[str, Any],
        dataset: str | None = None,
        holdout_dataset: str | None = None,
        timeout_s: float | None = None,
    ) -> Job:
        """Queue work for the worker's handler of this `kind`. The datasets are safe from deletion until it ends."""
        return self.at_most_once(
            caller, lambda keep: self.add(keep, kind, name, payload, dataset, holdout_dataset, timeout_s)
        )

    def at_most_once(self, caller: Caller, make: Callable[[Keep], Job]) -> Job:
        """A repeated request gets the first one's job, as it is now."""
        job = once(self.store, caller, Job, make)
        return self.get(caller, job.id) if isinstance(caller, Retrying) else job

    def add(
        self,
        keep: Keep,
        kind: str,
        name: str,
        payload: dict[str, Any],
        dataset: str | None,
        holdout_dataset: str | None,
        timeout_s: float | None,
    ) -> Job:
        with self.store.write() as tx:
            take_turns(tx, "queueing")
            if queue.count(tx, "queued") >= self.settings.max_queued_jobs:
                raise QueueFull(f"{self.settings.max_queued_jobs:,} jobs are waiting already. Try again later.")
            for reference in filter(None, (dataset, holdout_dataset)):
                self.datasets.find(tx, Caller(), reference, lock=True)
            used = {"dataset": dataset, "holdout_dataset": holdout_dataset}
            seconds = timeout_s or self.settings.max_job_s
            job = as_job(queue.add(tx, kind=kind, name=name, payload=payload, timeout_s=seconds, **used))
            keep(tx, job)
        self.store.news.set()
        log.info("Job queued", extra=facts(job=job.id, kind=kind, name=name))
        return job

    def get(self, caller: Caller, job_id: str) -> Job:
        with self.store.read() as tx:
            record = queue.find(tx, job_id) if job_id.isalnum() else None
        if record is None or not caller.sees(record.name):
            raise NotFound(f"There is no job {job_id!r:.80}.")
        return as_job(record)

    def list(self, caller: Caller, paging: JobPaging) -> Page[Job]:
        with self.store.read() as tx:
            records, cursor = queue.list_all(tx, caller.prefix, paging)
        return Page(items=[as_job(record) for record in records], next=cursor)

    def cancel(self, caller: Caller, job_id: str) -> Job:
        self.get(caller, job_id)
        with self.store.write() as tx:
            queue.cancel(tx, job_id)
        job = self.get(caller, job_id)
        if job.state != "cancelled":
            raise Conflict(f"Job {job_id} has {job.state} already.")
        return job

    def succeed(self, tx: Transaction, job: Record, model: str | None, result: dict[str, Any] | None = None) -> None:
        """End a job in the transaction that stores what it made, so that both happen or neither."""
        if not queue.end(tx, job, "succeeded", model=model, result=result):
            raise LeaseLost
