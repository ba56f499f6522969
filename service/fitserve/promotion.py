"""Pointing `@production` at a new version. A job calls `incumbent`, `judge` and `publish`, in turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from fitserve.errors import FitserveError
from fitserve.learning.diagnosis.comparison import Entrant, compare
from fitserve.models import Models
from fitserve.schemas.common import PRODUCTION
from fitserve.schemas.evaluations import Promotion
from fitserve.schemas.keys import Caller
from fitserve.serving.package import Package, Written
from fitserve.serving.predictor import Predictor
from fitserve.store import Record, Transaction, aliases
from fitserve.store.versions import ref_of

CHALLENGER = "The new version"


@dataclass(frozen=True)
class Judged:
    """A model's folder, with the verdict where `if_better` asked for one."""

    written: Written
    promotion: Promotion | None = None


def served(models: Models, tx: Transaction, name: str) -> Record | None:
    return models.find(tx, Caller(), name) if models.newest(tx, name) else None


def incumbent(models: Models, name: str) -> Package | None:
    """The version that the bare name means just now."""
    with models.store.read() as tx:
        record = served(models, tx, name)
    return models.package(record) if record else None


def judge(written: Written, against: Package | None, held_out: Callable[[], pl.DataFrame]) -> Promotion:
    """Whether a new model is clearly better. `held_out` gives the rows kept from it, with all their columns."""
    if against is None:
        return Promotion(promoted=True, reason="It is the first version.")
    try:
        rows, new = held_out(), Package(CHALLENGER, written.sha256, written.folder.joinpath)
        ours, theirs = (Entrant.of(Predictor(package), rows) for package in (new, against))
        comparison = compare(ours, theirs, str(written.headline.metric))
    except FitserveError as error:
        reason = f"It could not be compared with {against.ref}. {error.detail}"
        return Promotion(promoted=False, reason=reason, against=against.ref)
    promoted = comparison.better == CHALLENGER
    return Promotion(promoted=promoted, reason=comparison.reason, against=against.ref, comparison=comparison)


def publish(
    models: Models, tx: Transaction, job: Record, judged: Judged, blob: str, always: bool = False, pin: bool = False
) -> tuple[str, dict[str, Any] | None]:
    """Add the version, and give its reference and the job's result.

    With a verdict or `pin`, an unset `@production` is first pointed at the version being served, so that the bare
    name does not move to the new one merely because it is the newest.
    """
    promotion, current = judged.promotion, served(models, tx, job.name)
    if current and (pin or promotion):
        aliases.point(tx, job.name, PRODUCTION, current.version)
    if promotion and current is None:
        promotion = Promotion(promoted=True, reason="It is the only version.")
    elif promotion and current and promotion.promoted and promotion.against != ref_of(current):
        reason = f"{ref_of(current)} went live while this job ran, and the two have not been compared."
        promotion = promotion.model_copy(update={"promoted": False, "reason": reason})
    model = models.publish(tx, job, judged.written, blob, always or bool(promotion and promotion.promoted))
    if promotion is None:
        return model, None
    if promotion.comparison and promotion.comparison.better == CHALLENGER:
        promotion.comparison.better = model
    return model, {"promotion": promotion.model_dump(mode="json")}
