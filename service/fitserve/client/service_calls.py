"""What a client can ask of the service as a whole."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from fitserve.client.calls import Connection, Steps, T, call
from fitserve.client.content import Table, as_json, content_of
from fitserve.client.progress import Watcher, watcher_for
from fitserve.errors import Conflict, FitserveError, InvalidInput, JobFailed, NotFound
from fitserve.schemas.datasets import Dataset, DatasetSummary
from fitserve.schemas.jobs import Job, State
from fitserve.schemas.keys import Key, NewKey, Role
from fitserve.schemas.models import ModelSummary

Handle = TypeVar("Handle")
Schema = TypeVar("Schema", bound=BaseModel)
WATCHED_WAIT_S, QUIET_WAIT_S = 0.25, 30


def segment(text: str) -> str:
    """Text as one part of a path. Dots are escaped too, since `..` would name another route."""
    return quote(text, safe=":@").replace(".", "%2E")


def name_for(table: Table, target: str | list[str] | None) -> str:
    """A valid name from the file's, or else from the target's."""
    words = Path(table).name.split(".")[0] if isinstance(table, str | os.PathLike) else str(target or "")
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", words).strip("_.-")[:128] or "table"


def fetch(connection: Connection, schema: type[Schema], *request: Any, **how: Any) -> Steps[Schema]:
    return schema.model_validate_json((yield from connection.send(*request, **how)).content)


def listed(
    connection: Connection, read: Callable[[Any], T], path: str, limit: int | None = None, **query: Any
) -> Steps[list[T]]:
    items: list[T] = []
    while True:
        query["limit"] = min(1000, limit - len(items)) if limit else 1000
        page = (yield from connection.send("GET", path, query)).json()
        items += map(read, page["items"])
        query["cursor"] = page["next"]
        if not page["next"] or len(items) == limit:
            return items


def follow(connection: Connection, job: Job, progress: Watcher | bool | None) -> Steps[Job]:
    """The job once it has succeeded."""
    watch = watcher_for(progress)
    while True:
        if watch:
            watch(job)
        if job.state == "succeeded":
            return job
        if job.ended:
            raise (
                JobFailed(job.error.detail, job.error.code) if job.error else JobFailed("It was cancelled.", job.state)
            )
        job = yield from fetch(
            connection, Job, "GET", f"/jobs/{job.id}", {"wait": WATCHED_WAIT_S if watch else QUIET_WAIT_S}
        )


def store(connection: Connection, table: Table, name: str, read: dict[str, Any]) -> Steps[Dataset]:
    return fetch(connection, Dataset, "POST", "/datasets", {"name": name} | read, content_of(table), creates=True)


def queue(connection: Connection, path: str, body: dict[str, Any], uploaded: Dataset | None = None) -> Steps[Job]:
    """Start a job. If it is refused, the table that was uploaded for it is taken back."""
    try:
        return (yield from fetch(connection, Job, "POST", path, None, as_json(body), creates=True))
    except (InvalidInput, Conflict, NotFound):
        if uploaded:
            with suppress(FitserveError):
                yield from connection.send("DELETE", f"/datasets/{uploaded.dataset}")
        raise


class ServiceCalls(ABC, Generic[Handle]):
    connection: Connection

    @abstractmethod
    def model(self, ref: str) -> Handle: ...

    @call
    def upload(self, table: Table, name: str | None = None, **read: Any) -> Steps[Dataset]:
        """Store a table. `read` takes overrides such as `dayfirst=True`."""
        return store(self.connection, table, name or name_for(table, None), read)

    @call
    def submit(
        self,
        table: Table | None = None,
        target: str | list[str] | None = None,
        *,
        read: dict[str, Any] | None = None,
        **spec: Any,
    ) -> Steps[Job]:
        """Upload a table, or name a stored `dataset`, and queue its training. Other keywords are spec fields."""
        uploaded = None
        if table is not None:
            uploaded = yield from store(self.connection, table, spec.get("name") or name_for(table, target), read or {})
            spec["dataset"] = uploaded.dataset
        spec |= {} if target is None else {"target": target}
        return (yield from queue(self.connection, "/train", spec, uploaded))

    @call
    def train(
        self,
        table: Table | None = None,
        target: str | list[str] | None = None,
        *,
        progress: Watcher | bool | None = None,
        **spec: Any,
    ) -> Steps[Handle]:
        """As `submit`, but wait for the model. Raises `JobFailed` if there is none."""
        job = yield from ServiceCalls.submit.steps(self, table, target, **spec)
        return self.model(str((yield from follow(self.connection, job, progress)).model))

    @call
    def job(self, job_id: str) -> Steps[Job]:
        return fetch(self.connection, Job, "GET", f"/jobs/{segment(job_id)}")

    @call
    def wait(self, job: Job, progress: Watcher | bool | None = None) -> Steps[Job]:
        """The job once it has succeeded. Raises `JobFailed` if it ends otherwise."""
        return follow(self.connection, job, progress)

    @call
    def cancel(self, job_id: str) -> Steps[Job]:
        return fetch(self.connection, Job, "POST", f"/jobs/{segment(job_id)}/cancel")

    @call
    def jobs(self, state: State | None = None, limit: int | None = 100) -> Steps[list[Job]]:
        return listed(self.connection, Job.model_validate, "/jobs", limit, state=state)

    @call
    def models(self, name: str | None = None) -> Steps[list[ModelSummary]]:
        """The newest version of every model, or every version of one."""
        path = f"/models/{segment(name)}/versions" if name else "/models"
        return listed(self.connection, ModelSummary.model_validate, path)

    @call
    def datasets(self) -> Steps[list[DatasetSummary]]:
        return listed(self.connection, DatasetSummary.model_validate, "/datasets")

    @call
    def dataset(self, ref: str) -> Steps[Dataset]:
        return fetch(self.connection, Dataset, "GET", f"/datasets/{segment(ref)}")

    @call
    def delete_dataset(self, ref: str, force: bool = False) -> Steps[None]:
        yield from self.connection.send("DELETE", f"/datasets/{segment(ref)}", {"force": force})

    @call
    def create_key(self, role: Role, prefix: str = "") -> Steps[NewKey]:
        wanted = as_json({"role": role, "prefix": prefix})
        return fetch(self.connection, NewKey, "POST", "/keys", None, wanted, repeatable=False)

    @call
    def keys(self) -> Steps[list[Key]]:
        return listed(self.connection, Key.model_validate, "/keys")

    @call
    def revoke_key(self, key_id: str) -> Steps[None]:
        yield from self.connection.send("DELETE", f"/keys/{segment(key_id)}")
