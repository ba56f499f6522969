from typing import Annotated

from fastapi import Path

from fitserve.api.access import ServicesDep, Trainer
from fitserve.api.routes.models import REFERENCE, PagingQuery
from fitserve.api.routing import make_router
from fitserve.schemas.common import Page
from fitserve.schemas.rules import Rule
from fitserve.serving.rules import rule_page

router = make_router("models")
RulesRef = Annotated[str, Path(description=REFERENCE, examples=["wine-traits"])]


@router.get("/models/{ref}/rules")
def list_rules(caller: Trainer, ref: RulesRef, paging: PagingQuery, services: ServicesDep) -> Page[Rule]:
    """The rules of an `association_rules` model, the highest lift first."""
    return rule_page(services.models.open(caller, ref), paging)
