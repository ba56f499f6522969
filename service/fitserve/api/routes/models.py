from typing import Annotated

from fastapi import Path, Query
from fastapi.responses import FileResponse

from fitserve.api.access import AnyCaller, ServicesDep, Trainer
from fitserve.api.routing import make_router
from fitserve.schemas.common import NAME, Page, Paging
from fitserve.schemas.models import AliasTarget, Model, ModelSummary, RowPrediction
from fitserve.schemas.retention import Retention
from fitserve.serving.package import ARTIFACT

router = make_router("models")
REFERENCE = "`name`, `name:version` or `name@alias`."
ModelRef = Annotated[str, Path(description=REFERENCE, examples=["wine"])]
ModelName = Annotated[str, Path(pattern=f"^{NAME}$", examples=["wine"])]
Alias = Annotated[str, Path(pattern=f"^{NAME}$", examples=["production"])]
PagingQuery = Annotated[Paging, Query()]


class Download(FileResponse):
    media_type = "application/octet-stream"


@router.get("/models")
def list_models(caller: AnyCaller, paging: PagingQuery, services: ServicesDep) -> Page[ModelSummary]:
    """The newest version of each name."""
    return services.models.list(caller, paging)


@router.get("/models/{ref}")
def get_model(caller: AnyCaller, ref: ModelRef, services: ServicesDep) -> Model:
    return services.models.get(caller, ref)


@router.delete("/models/{ref}", status_code=204)
def delete_model(
    caller: Trainer, ref: ModelRef, services: ServicesDep, every_version: Annotated[bool, Query(alias="all")] = False
) -> None:
    """Delete `name:version`, or with `all` every version and alias of `name`."""
    services.models.delete(caller, ref, every_version)


@router.get("/models/{name}/versions")
def list_versions(caller: AnyCaller, name: ModelName, paging: PagingQuery, services: ServicesDep) -> Page[ModelSummary]:
    return services.models.list_versions(caller, name, paging)


@router.put("/models/{name}/aliases/{alias}")
def set_alias(caller: Trainer, name: ModelName, alias: Alias, to: AliasTarget, services: ServicesDep) -> ModelSummary:
    """Point an alias at a version. The bare name follows `production`."""
    return services.models.set_alias(caller, name, alias, to.version)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(caller: Trainer, name: ModelName, alias: Alias, services: ServicesDep) -> None:
    services.models.delete_alias(caller, name, alias)


@router.get("/models/{name}/retention")
def get_retention(caller: Trainer, name: ModelName, services: ServicesDep) -> Retention:
    return services.models.get_retention(caller, name)


@router.put("/models/{name}/retention")
def set_retention(caller: Trainer, name: ModelName, wanted: Retention, services: ServicesDep) -> Retention:
    """Delete all but the newest versions, now and whenever one is added. A version with an alias is never deleted."""
    return services.models.set_retention(caller, name, wanted)


@router.get("/models/{ref}/predictions")
def list_held_out_predictions(
    caller: Trainer, ref: ModelRef, paging: PagingQuery, services: ServicesDep
) -> Page[RowPrediction]:
    """Each row of the training table, in order, with its split, fold and held-out prediction."""
    return services.models.predictions(caller, ref, paging)


@router.get("/models/{ref}/artifact", response_class=Download)
def download_artifact(caller: Trainer, ref: ModelRef, services: ServicesDep) -> Download:
    """A joblib file that needs the model's `requirements`, but not fitserve."""
    package = services.models.open(caller, ref)
    name = f"{package.ref.replace(':', '-')}.joblib"
    return Download(package.path(ARTIFACT), filename=name, media_type=Download.media_type)
