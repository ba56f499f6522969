from typing import Annotated

from fastapi import Query

from fitserve.api.access import Admin, ServicesDep
from fitserve.api.routing import make_router
from fitserve.schemas.common import Page, Paging
from fitserve.schemas.keys import Key, KeyRequest, NewKey

router = make_router("operating")


@router.post("/keys", status_code=201)
def create_key(caller: Admin, wanted: KeyRequest, services: ServicesDep) -> NewKey:
    """The key is shown once."""
    return services.keys.create(caller, wanted)


@router.get("/keys")
def list_keys(caller: Admin, paging: Annotated[Paging, Query()], services: ServicesDep) -> Page[Key]:
    return services.keys.list(caller, paging)


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(caller: Admin, key_id: str, services: ServicesDep) -> None:
    services.keys.delete(caller, key_id)
