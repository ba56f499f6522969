from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from fitserve.api.access import AnyCaller, ServicesDep
from fitserve.api.job_metrics import JobMetrics
from fitserve.api.routing import make_router
from fitserve.errors import Forbidden
from fitserve.serving.metrics import of_all_workers

router = make_router("operating")
EXAMPLE = 'fitserve_predicted_rows_total{model="wine"} 178.0\n'


@router.get(
    "/metrics", response_class=PlainTextResponse, responses={200: {"content": {"text/plain": {"example": EXAMPLE}}}}
)
def get_metrics(caller: AnyCaller, services: ServicesDep) -> PlainTextResponse:
    """Requests, predictions, loaded models and jobs in Prometheus's text format, over all workers."""
    if caller.prefix:
        raise Forbidden("The metrics name every model, so they need a key without a prefix.")
    text = generate_latest(of_all_workers()) + generate_latest(JobMetrics(services.store))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
