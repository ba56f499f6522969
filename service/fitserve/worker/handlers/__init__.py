"""One module a kind of job, each with a `HANDLER`."""

from pathlib import Path
from typing import Any, Protocol

from fitserve.discovery import discover
from fitserve.learning.runner import Runner
from fitserve.services import Services
from fitserve.store import Record


class Handler(Protocol):
    kind: str

    def gather(self, services: Services, job: Record) -> Any:
        """In the worker: look up all that `run` needs. It is pickled."""

    def run(self, given: Any, runner: Runner, scratch: Path) -> Any:
        """In the job's own process, which has no database. What it returns is pickled, so large things go in files."""

    def commit(self, services: Services, job: Record, outcome: Any) -> None:
        """In the worker: store the outcome and call `services.jobs.succeed`, in one transaction."""


def handler_for(kind: str) -> Handler:
    return {handler.kind: handler for handler in discover(__name__, "HANDLER")}[kind]
