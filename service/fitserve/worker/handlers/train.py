"""Training a new version."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fitserve import promotion
from fitserve.errors import FitserveError
from fitserve.learning.diagnosis.holdouts import HARMFUL_VERSIONS, NOTED_VERSIONS, held_out, holdout_of, reuse_check
from fitserve.learning.runner import Runner
from fitserve.learning.task import Order, find_task
from fitserve.models import Models
from fitserve.schemas.common import Paging
from fitserve.schemas.keys import Caller
from fitserve.schemas.spec import TrainSpec
from fitserve.services import Services
from fitserve.serving.package import Package, write_package
from fitserve.store import Record, versions
from fitserve.tables.stored import StoredTable

MOST_VERSIONS_READ = 30


@dataclass(frozen=True)
class Given:
    order: Order
    incumbent: Package | None
    """The version to beat, for `if_better`."""
    holdout_uses: int


def holdout_uses(models: Models, spec: TrainSpec) -> int:
    """How many of the name's versions the same rows have scored, as far as that matters."""
    with models.store.read() as tx:
        records, _ = versions.models.list_versions(tx, str(spec.name), Paging(limit=MOST_VERSIONS_READ))
    source = spec.holdout_dataset or spec.dataset
    records = [record for record in records if (record.holdout_dataset or record.dataset) == source]
    count = 0
    for record in records if spec.holdout and len(records) >= NOTED_VERSIONS else []:
        # A version may be deleted or damaged meanwhile.
        with suppress(FitserveError):
            count += holdout_of(models.package(record).info.spec) == holdout_of(spec)
        if count == HARMFUL_VERSIONS:
            break
    return count


def tables_of(services: Services, job: Record) -> tuple[StoredTable, StoredTable | None]:
    holdout = services.datasets.open(Caller(), job.holdout_dataset) if job.holdout_dataset else None
    return services.datasets.open(Caller(), job.dataset), holdout


def order_of(services: Services, job: Record) -> Order:
    return Order(TrainSpec.model_validate(job.payload["spec"]), job.payload["requested"], *tables_of(services, job))


class Train:
    kind = "train"

    def gather(self, services: Services, job: Record) -> Given:
        order = Order(
            TrainSpec.model_validate(job.payload["spec"]), job.payload["requested"], *tables_of(services, job)
        )
        incumbent = promotion.incumbent(services.models, job.name) if order.spec.promote == "if_better" else None
        return Given(order, incumbent, holdout_uses(services.models, order.spec))

    def run(self, given: Given, runner: Runner, scratch: Path) -> promotion.Judged:
        order = given.order
        trained = find_task(order.spec.task).train(order, runner)
        if reused := reuse_check(given.holdout_uses):
            checks = trained.evaluation.checks
            checks.insert(sum(check.severity == "warning" for check in checks), reused)
        runner.report(0.97, "storing")
        written = write_package(trained, scratch / "model")
        if order.spec.promote != "if_better":
            return promotion.Judged(written)
        runner.report(0.98, "comparing")
        rows = partial(held_out, order, trained.predictions)
        return promotion.Judged(written, promotion.judge(written, given.incumbent, rows))

    def commit(self, services: Services, job: Record, outcome: promotion.Judged) -> None:
        always = job.payload["spec"]["promote"] == "always"
        with services.store.write_with(outcome.written.folder, "models", changes=True) as (tx, blob):
            services.jobs.succeed(tx, job, *promotion.publish(services.models, tx, job, outcome, blob, always))


HANDLER = Train()
