"""Accepting jobs that continue a version's training on new rows."""

from typing import Any

from fitserve.datasets import Datasets
from fitserve.errors import InvalidSpec, listing
from fitserve.jobs import Jobs
from fitserve.learning.task import find_task
from fitserve.learning.updating.versions import ROWS_CHECKED, check_batch, read_batch
from fitserve.models import Models
from fitserve.schemas.common import Ref
from fitserve.schemas.jobs import Job
from fitserve.schemas.keys import Caller
from fitserve.schemas.spec import TrainSpec
from fitserve.schemas.updates import UpdateRequest


class Updates:
    def __init__(self, datasets: Datasets, models: Models, jobs: Jobs) -> None:
        self.datasets, self.models, self.jobs = datasets, models, jobs

    def resolve(self, caller: Caller, reference: str, request: UpdateRequest) -> TrainSpec:
        """The new version's spec: its parent's, with the request's fields."""
        parent, table = self.models.open(caller, reference), self.datasets.open(caller, request.dataset)
        info = parent.info
        changed: dict[str, Any] = dict(request) | {"name": Ref.parse(parent.ref).name, "parent": parent.ref}
        changed |= {"dataset": table.dataset.dataset, "cv": None, "search": None, "refit": False}
        spec, other = self.jobs.pin(caller, info.spec.model_copy(update=changed), table)
        find_task(spec.task).check_update(spec, table)
        check_batch(info, table)
        if spec.holdout and spec.holdout.fraction and table.dataset.rows * (1 - spec.holdout.fraction) < 1:
            raise InvalidSpec("These are too few rows to hold some out. Set `holdout` to null.", loc=("holdout",))
        if other:
            read_batch(info, other, ROWS_CHECKED, fitted_on=False)
        return spec

    def queue(self, caller: Caller, spec: TrainSpec, requested: UpdateRequest | TrainSpec) -> Job:
        payload = {
            "spec": spec.model_dump(mode="json"),
            "requested": requested.model_dump(mode="json", exclude_unset=True),
        }
        return self.jobs.enqueue(
            caller, "update", str(spec.name), payload, spec.dataset, spec.holdout_dataset, spec.timeout_s
        )

    def submit(self, caller: Caller, reference: str, request: UpdateRequest) -> Job:
        return self.queue(caller, self.resolve(caller, reference, request), request)

    def repeat(self, caller: Caller, posted: TrainSpec) -> Job:
        """An updated version's spec, posted to `/train`, makes the same update again."""
        request = UpdateRequest(**{name: getattr(posted, name) for name in UpdateRequest.model_fields})
        spec = self.resolve(caller, str(posted.parent), request)
        fixed = posted.model_fields_set - {"name", "parent", *UpdateRequest.model_fields}
        if changed := sorted(name for name in fixed if getattr(posted, name) != getattr(spec, name)):
            raise InvalidSpec(
                f"An update keeps {listing(changed)} as {spec.parent} has it. Remove `parent` to train afresh.",
                loc=(changed[0],),
            )
        caller.require_name(posted.name or str(spec.name))
        return self.queue(caller, spec.model_copy(update={"name": posted.name or spec.name}), posted)
