"""Training a new version."""

from pathlib import Path

from fitserve.learning.runner import Runner
from fitserve.learning.task import Order, find_task
from fitserve.schemas.keys import Caller
from fitserve.schemas.spec import TrainSpec
from fitserve.services import Services
from fitserve.serving.package import Written, write_package
from fitserve.store import Record


class Train:
    kind = "train"

    def gather(self, services: Services, job: Record) -> Order:
        table = services.datasets.open(Caller(), job.dataset)
        holdout = services.datasets.open(Caller(), job.holdout_dataset) if job.holdout_dataset else None
        return Order(TrainSpec.model_validate(job.payload["spec"]), job.payload["requested"], table, holdout)

    def run(self, given: Order, runner: Runner, scratch: Path) -> Written:
        trained = find_task(given.spec.task).train(given, runner)
        runner.report(0.97, "storing")
        return write_package(trained, scratch / "model")

    def commit(self, services: Services, job: Record, outcome: Written) -> None:
        with services.store.write_with(outcome.folder, "models", changes=True) as (tx, blob):
            model = services.models.publish(tx, job, outcome, blob, job.payload["spec"]["promote"] == "always")
            services.jobs.succeed(tx, job, model)


HANDLER = Train()
