"""Continuing a version's training on new rows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fitserve import promotion
from fitserve.errors import FitserveError, NotFound
from fitserve.learning.diagnosis.comparison import FEWEST_ROWS, Entrant
from fitserve.learning.diagnosis.holdouts import held_out
from fitserve.learning.folds import evenly
from fitserve.learning.runner import Runner
from fitserve.learning.task import Order, find_task
from fitserve.learning.updating.forgetting import MOST_ROWS, forgotten
from fitserve.schemas.evaluations import Promotion
from fitserve.schemas.keys import Caller
from fitserve.services import Services
from fitserve.serving.package import PREDICTIONS, Package, Written, write_package
from fitserve.serving.predictor import Predictor
from fitserve.store import Record
from fitserve.tables.stored import StoredTable
from fitserve.tables.streams import rows_at
from fitserve.worker.handlers.train import order_of


@dataclass(frozen=True)
class Given:
    order: Order
    parent: Package
    incumbent: Package | None = None
    """The version to beat, for `if_better`."""
    earlier: StoredTable | None = None
    """The table that it was scored on, unless that has been deleted."""


def earlier_rows(incumbent: Package, table: StoredTable) -> pl.DataFrame:
    """Rows of the incumbent's table, those that it held out first."""
    rows = np.random.default_rng(0).choice(table.dataset.rows, min(table.dataset.rows, MOST_ROWS), replace=False)
    if PREDICTIONS in incumbent.files and not incumbent.info.spec.holdout_dataset:
        held = pl.scan_parquet(incumbent.path(PREDICTIONS), glob=False).filter(split="holdout").select("row").collect()
        if held.height >= FEWEST_ROWS:
            rows = evenly(held["row"].to_numpy(), MOST_ROWS)
    return rows_at(table, list(table.columns), np.sort(rows))


def objection(written: Written, incumbent: Package, table: StoredTable | None) -> str | None:
    """A bad batch's own rows would vouch for a model that learned from it, so the incumbent's rows have a say too."""
    if table is None:
        return f"The table of {incumbent.ref} has been deleted, so the update cannot be tried on earlier rows."
    try:
        new, rows = (
            Package(promotion.CHALLENGER, written.sha256, written.folder.joinpath),
            earlier_rows(incumbent, table),
        )
        ours, theirs = (Entrant.of(Predictor(package), rows) for package in (new, incumbent))
        return forgotten(ours, theirs, str(written.headline.metric), incumbent.evaluation().baseline)
    except FitserveError as error:
        return f"It could not be tried on the rows of {incumbent.ref}. {error.detail}"


class Update:
    kind = "update"

    def gather(self, services: Services, job: Record) -> Given:
        order = order_of(services, job)
        parent = services.models.open(Caller(), str(order.spec.parent))
        if order.spec.promote != "if_better" or not (incumbent := promotion.incumbent(services.models, job.name)):
            return Given(order, parent)
        spec, earlier = incumbent.info.spec, None
        with suppress(NotFound):
            earlier = services.datasets.open(Caller(), spec.holdout_dataset or spec.dataset)
        return Given(order, parent, incumbent, earlier)

    def run(self, given: Given, runner: Runner, scratch: Path) -> tuple[promotion.Judged, dict[str, Any]]:
        order = given.order
        runner.report(0.05, "updating")
        trained = find_task(order.spec.task).update(Predictor(given.parent), order, runner)
        runner.report(0.9, "storing")
        written, verdict = write_package(trained, scratch / "model"), None
        if order.spec.promote == "if_better":
            runner.report(0.95, "comparing")
            verdict = promotion.judge(written, given.incumbent, partial(held_out, order, trained.predictions))
            doubtful = verdict.promoted and order.holdout is None
            if doubtful and given.incumbent and (fault := objection(written, given.incumbent, given.earlier)):
                advice = "If the new rows are right, name trusted rows as `holdout.dataset`, or set the alias."
                verdict = Promotion(**dict(verdict) | {"promoted": False, "reason": f"{fault} {advice}"})
        return promotion.Judged(written, verdict), trained.evaluation.details["update"]

    def commit(self, services: Services, job: Record, outcome: tuple[promotion.Judged, dict[str, Any]]) -> None:
        (judged, update), always = outcome, job.payload["spec"]["promote"] == "always"
        with services.store.write_with(judged.written.folder, "models", changes=True) as (tx, blob):
            model, result = promotion.publish(services.models, tx, job, judged, blob, always, pin=True)
            services.jobs.succeed(tx, job, model, {"update": update} | (result or {}))


HANDLER = Update()
