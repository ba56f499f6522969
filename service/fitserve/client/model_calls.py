"""What a client can ask of one model."""

import os
import warnings
from pathlib import Path
from typing import IO, Any, Generic

from pydantic_core import from_json

from fitserve.client.calls import Connection, Steps, call
from fitserve.client.content import Table, as_json, content_of
from fitserve.client.progress import Watcher
from fitserve.client.service_calls import Handle, ServiceCalls, fetch, follow, listed, queue, segment, store
from fitserve.schemas.common import PRODUCTION, Ref
from fitserve.schemas.evaluations import Evaluation, NewScores
from fitserve.schemas.models import Model, ModelSummary
from fitserve.schemas.predictions import Predictions

Destination = str | os.PathLike[str] | IO[bytes]
PARQUET = "application/vnd.apache.parquet"


def save(connection: Connection, to: Destination, *request: Any, **how: Any) -> Steps[None]:
    """Stream a reply out. A file is replaced only by a whole reply."""
    if not isinstance(to, str | os.PathLike):
        yield from connection.send(*request, sink=to, **how)
        return
    path = Path(to).expanduser()
    draft = path if path.exists() and not path.is_file() else path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield from connection.send(*request, sink=file, **how)
        if draft != path:
            draft.replace(path)
    finally:
        if draft != path:
            draft.unlink(missing_ok=True)


class ModelCalls(Generic[Handle]):
    def __init__(self, client: ServiceCalls[Handle], ref: str) -> None:
        self.client, self.connection, self.ref = client, client.connection, ref
        self.name, self.path = Ref.parse(ref).name, f"/models/{segment(ref)}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ref}>"

    def asked(self, content: bytes | Path, options: dict[str, Any]) -> Steps[Predictions]:
        reply = yield from self.connection.send("POST", "/predict", {"model": self.ref} | options, content)
        return Predictions.model_validate(from_json(reply.content))

    @call
    def predict(self, rows: Table, **options: Any) -> Steps[list[Any]]:
        """One prediction a row. The service's warnings become Python's."""
        answer = yield from self.asked(content_of(rows), options)
        for warning in answer.warnings:
            warnings.warn(warning, stacklevel=4)
        return answer.predictions

    @call
    def answer(self, rows: Table, **options: Any) -> Steps[Predictions]:
        """The whole reply, with probabilities and whatever options such as `interval=0.9` add."""
        return self.asked(content_of(rows), options)

    @call
    def predict_to(self, rows: Table, to: Destination, **options: Any) -> Steps[None]:
        """Stream predictions out as CSV, or as Parquet to a path that ends in `.parquet`."""
        accept = PARQUET if str(to).lower().endswith(".parquet") else "text/csv"
        return save(
            self.connection, to, "POST", "/predict", {"model": self.ref} | options, content_of(rows), accept=accept
        )

    @call
    def forecast(self, horizon: int, **options: Any) -> Steps[Predictions]:
        return self.asked(as_json({"horizon": horizon}), options)

    @call
    def evaluate(self) -> Steps[Evaluation]:
        """What training measured."""
        return fetch(self.connection, Evaluation, "GET", "/evaluate", {"model": self.ref})

    @call
    def score(self, rows: Table | None = None, **options: Any) -> Steps[NewScores]:
        """Scores on new labelled rows or a stored `dataset`; `against` compares with another model."""
        content = None if rows is None else content_of(rows)
        return fetch(self.connection, NewScores, "POST", "/evaluate", {"model": self.ref} | options, content)

    @call
    def info(self) -> Steps[Model]:
        return fetch(self.connection, Model, "GET", self.path)

    @call
    def promote(self, alias: str = PRODUCTION) -> Steps[ModelSummary]:
        """Point an alias at this version."""
        version = Ref.parse(self.ref).version or (yield from ModelCalls.info.steps(self)).version
        path = f"/models/{segment(self.name)}/aliases/{segment(alias)}"
        return (yield from fetch(self.connection, ModelSummary, "PUT", path, None, as_json({"version": version})))

    @call
    def update(self, rows: Table, progress: Watcher | bool | None = None, **fields: Any) -> Steps[Handle]:
        """Continue training on new rows, and give the new version."""
        table = yield from store(self.connection, rows, self.name, {})
        job = yield from queue(self.connection, f"{self.path}/update", fields | {"dataset": table.dataset}, table)
        return self.client.model(str((yield from follow(self.connection, job, progress)).model))

    @call
    def analyse(self, kind: str, progress: Watcher | bool | None = None, **fields: Any) -> Steps[dict[str, Any]]:
        """Run an analysis such as `learning_curve`, and give its result."""
        job = yield from queue(self.connection, f"{self.path}/analyses", fields | {"kind": kind})
        return (yield from follow(self.connection, job, progress)).result or {}

    @call
    def rules(self, limit: int | None = None) -> Steps[list[dict[str, Any]]]:
        return listed(self.connection, dict, f"{self.path}/rules", limit)

    @call
    def save_report(self, to: Destination) -> Steps[None]:
        return save(self.connection, to, "GET", f"{self.path}/report", accept="text/html")

    @call
    def save_artifact(self, to: Destination) -> Steps[None]:
        return save(self.connection, to, "GET", f"{self.path}/artifact", accept="*/*")

    @call
    def delete(self, every_version: bool = False) -> Steps[None]:
        yield from self.connection.send("DELETE", self.path, {"all": every_version})
