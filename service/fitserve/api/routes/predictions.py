from typing import Annotated

import orjson
from fastapi import Query, Response

from fitserve.api.access import AnyCaller, ServicesDep
from fitserve.api.bodies import FILE_CONTENT, ROWS_CONTENT, FileBody, documented
from fitserve.api.routing import make_router
from fitserve.schemas.predictions import Predictions, PredictOptions

router = make_router("predicting")


@router.post("/predict", response_model=Predictions, openapi_extra=documented(ROWS_CONTENT, FILE_CONTENT))
def predict(
    caller: AnyCaller, options: Annotated[PredictOptions, Query()], body: FileBody, services: ServicesDep
) -> Response:
    """One prediction for each row, sent as JSON or as any file that `/datasets` takes."""
    model = services.predictions.predictor(caller, options.model)
    answer = services.predictions.predict(model, body, options)
    reply = {"model": model.ref, **answer.rows, **answer.shared, "warnings": answer.warnings}
    content = orjson.dumps(reply, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")
