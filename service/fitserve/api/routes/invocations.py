from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers

from fitserve.api.access import AnyCaller, ServicesDep
from fitserve.api.foreign import decoded_by, loose_json, options_of
from fitserve.api.quick import as_json
from fitserve.api.routes.models import ModelRef
from fitserve.schemas.protocols import Invocation, InvocationResponse
from fitserve.serving.protocols.mlflow import rows_of

CSV = "text/csv"


def is_csv(media_type: str) -> bool:
    return media_type.lower().startswith(CSV)


def decode(headers: Headers, content: bytes) -> Any:
    return {} if is_csv(headers.get("content-type", "")) else loose_json(content)


router = APIRouter(tags=["predicting"], route_class=decoded_by(decode))


@router.post(
    "/models/{ref}/invocations",
    response_model=InvocationResponse,
    openapi_extra={"requestBody": {"content": {CSV: {"schema": {"type": "string"}}}}},
)
async def invoke_model(
    caller: AnyCaller, ref: ModelRef, invocation: Invocation, request: Request, services: ServicesDep
) -> Response:
    """MLflow's scoring protocol."""

    def invoke(content: bytes) -> Response:
        model, options = services.predictions.predictor(caller, ref), options_of(ref, invocation.params)
        if is_csv(request.state.sent_as):
            answer = services.predictions.predict(model, content, options)
        else:
            answer = services.predictions.predict_rows(model, rows_of(invocation, model.features), options)
        reply = as_json(
            {"predictions": answer.rows["predictions"]} | ({"warnings": answer.warnings} if answer.warnings else {})
        )
        return Response(reply, headers={"Fitserve-Model": model.ref}, media_type="application/json")

    return await run_in_threadpool(invoke, await request.body())
