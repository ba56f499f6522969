from typing import Annotated

from fastapi import Path, Query

from fitserve.api.access import ServicesDep, Trainer
from fitserve.api.bodies import FILE_CONTENT, FileBody, documented
from fitserve.api.routing import make_router
from fitserve.schemas.common import Page, Paging
from fitserve.schemas.datasets import Dataset, DatasetSummary, Rows, UploadOptions

router = make_router("datasets")
DatasetRef = Annotated[str, Path(description="`name` for the newest version, or `name:version`.", examples=["wine"])]


@router.post("/datasets", status_code=201, openapi_extra=documented(FILE_CONTENT))
def upload_dataset(
    caller: Trainer, options: Annotated[UploadOptions, Query()], body: FileBody, services: ServicesDep
) -> Dataset:
    """Store a table. Reusing a name makes its next version."""
    return services.datasets.add(caller, body, options)


@router.get("/datasets")
def list_datasets(caller: Trainer, paging: Annotated[Paging, Query()], services: ServicesDep) -> Page[DatasetSummary]:
    return services.datasets.list(caller, paging)


@router.get("/datasets/{ref}")
def get_dataset(caller: Trainer, ref: DatasetRef, services: ServicesDep) -> Dataset:
    return services.datasets.get(caller, ref)


@router.get("/datasets/{ref}/rows")
def get_dataset_rows(
    caller: Trainer,
    ref: DatasetRef,
    services: ServicesDep,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> Rows:
    return services.datasets.rows(caller, ref, offset, limit)


@router.delete("/datasets/{ref}", status_code=204)
def delete_dataset(caller: Trainer, ref: DatasetRef, services: ServicesDep, force: bool = False) -> None:
    """Refused while a model or an unfinished job uses the table, unless `force` is set."""
    services.datasets.delete(caller, ref, force)
