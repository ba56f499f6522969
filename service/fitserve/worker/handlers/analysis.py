"""Studying a stored model."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fitserve.analyses import JOB_KIND
from fitserve.learning.analyses import Case, Result, find_kind
from fitserve.learning.runner import Runner
from fitserve.learning.task import Order
from fitserve.schemas.analyses import Analysis
from fitserve.schemas.keys import Caller
from fitserve.services import Services
from fitserve.serving.package import PREDICTIONS, Package
from fitserve.serving.predictor import Predictor
from fitserve.store import Record
from fitserve.worker.handlers.train import tables_of


@dataclass(frozen=True)
class Given:
    package: Package
    analysis: Analysis
    order: Order | None


class Analyse:
    kind = JOB_KIND

    def gather(self, services: Services, job: Record) -> Given:
        package = services.models.open(Caller(), job.payload["model"])
        order = (
            Order(package.info.spec, package.info.requested_spec, *tables_of(services, job)) if job.dataset else None
        )
        return Given(package, Analysis.model_validate(job.payload["analysis"]), order)

    def run(self, given: Given, runner: Runner, scratch: Path) -> Result:
        package, request = given.package, given.analysis.root
        recorded = given.order and PREDICTIONS in package.files
        splits = pl.read_parquet(package.path(PREDICTIONS), columns=["row", "split"], glob=False) if recorded else None
        case = Case(Predictor(package), runner, given.order, splits)
        return {"kind": request.kind} | find_kind(request.kind).run(case, request)

    def commit(self, services: Services, job: Record, outcome: Result) -> None:
        with services.store.write() as tx:
            services.jobs.succeed(tx, job, job.payload["model"], outcome)


HANDLER = Analyse()
