from fastapi.responses import HTMLResponse

from fitserve.api.access import ServicesDep, Trainer
from fitserve.api.routes.models import ModelRef
from fitserve.api.routing import make_router
from fitserve.reports import report

router = make_router("evaluating")


@router.get("/models/{ref}/report", response_class=HTMLResponse)
def get_report(caller: Trainer, ref: ModelRef, services: ServicesDep) -> HTMLResponse:
    """One self-contained page: the verdict, the scores and their charts."""
    return HTMLResponse(report(services.models, services.predictions, caller, ref))
