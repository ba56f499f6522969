"""Training a new version."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from fitserve import promotion
from fitserve.learning.runner import Runner
from fitserve.learning.task import Order, Trained, find_task
from fitserve.schemas.keys import Caller
from fitserve.schemas.spec import TrainSpec
from fitserve.services import Services
from fitserve.serving.package import Package, write_package
from fitserve.store import Record


@dataclass(frozen=True)
class Given:
    order: Order
    incumbent: Package | None
    """The version to beat, for `if_better`."""


def held_out(order: Order, trained: Trained) -> pl.DataFrame:
    if order.holdout is not None:
        return order.holdout.read()
    rows = [] if trained.predictions is None else trained.predictions.filter(split="holdout")["row"].to_list()
    return order.table.read()[rows] if rows else order.table.scan().head(0).collect()


class Train:
    kind = "train"

    def gather(self, services: Services, job: Record) -> Given:
        table = services.datasets.open(Caller(), job.dataset)
        holdout = services.datasets.open(Caller(), job.holdout_dataset) if job.holdout_dataset else None
        order = Order(TrainSpec.model_validate(job.payload["spec"]), job.payload["requested"], table, holdout)
        contested = order.spec.promote == "if_better"
        return Given(order, promotion.incumbent(services.models, job.name) if contested else None)

    def run(self, given: Given, runner: Runner, scratch: Path) -> promotion.Judged:
        order = given.order
        trained = find_task(order.spec.task).train(order, runner)
        runner.report(0.97, "storing")
        written = write_package(trained, scratch / "model")
        if order.spec.promote != "if_better":
            return promotion.Judged(written)
        runner.report(0.98, "comparing")
        return promotion.Judged(written, promotion.judge(written, given.incumbent, partial(held_out, order, trained)))

    def commit(self, services: Services, job: Record, outcome: promotion.Judged) -> None:
        always = job.payload["spec"]["promote"] == "always"
        with services.store.write_with(outcome.written.folder, "models", changes=True) as (tx, blob):
            services.jobs.succeed(tx, job, *promotion.publish(services.models, tx, job, outcome, blob, always))


HANDLER = Train()
