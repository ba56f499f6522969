from typing import Annotated

from fastapi import Query

from fitserve import catalogue
from fitserve.api.access import AnyCaller
from fitserve.api.routing import make_router
from fitserve.schemas.common import Page, Paging
from fitserve.schemas.models import Estimator

router = make_router("training")


def described(entry: catalogue.Entry) -> Estimator:
    schemas = {task: entry.schema(task) for task in entry.classes}
    return Estimator(
        **{name: getattr(entry, name) for name in ("kind", "role", "summary", "weights", "update", "inverse")},
        tasks=list(schemas),
        params=next(iter(schemas.values())),
        params_by_task=schemas if entry.task_params else {},
    )


@router.get("/estimators")
async def list_estimators(caller: AnyCaller, paging: Annotated[Paging, Query()]) -> Page[Estimator]:
    """Every kind of estimator, scaler, encoder and step, with its tasks and the JSON Schema of its parameters."""
    return Page[Estimator].of([described(entry) for entry in catalogue.entries()], paging)
