import json
from collections.abc import Iterator
from typing import IO, Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from fitserve.api.access import AnyCaller, ServicesDep
from fitserve.api.bodies import BINARY, FILE_CONTENT, ROWS_CONTENT, FileBody, documented
from fitserve.api.routing import make_router
from fitserve.batches import CSV, IN_MEMORY, JSON, PARQUET, Scoring
from fitserve.schemas.predictions import Predictions, PredictOptions

router = make_router("predicting")
TABLES: dict[str, Any] = {
    "content": {
        CSV: {"schema": {"type": "string"}, "example": "prediction,probability_no,probability_yes\nno,0.93,0.07\n"},
        PARQUET: {"schema": BINARY},
    }
}
HEADER_BYTES = 4000


def preferred(accept: str) -> str:
    """The first of our media types with the highest quality."""
    qualities = {}
    for offer in accept.lower().split(","):
        media_type, *parameters = (part.strip() for part in offer.split(";"))
        if media_type in (JSON, CSV, PARQUET):
            qualities[media_type] = next((p[2:].ljust(2, ".") for p in parameters if p[:2] == "q="), "1.").rstrip("0")
    best = max(qualities, key=qualities.__getitem__, default=JSON)
    return JSON if qualities.get(best) == "0." else best


def warnings_header(warnings: list[str]) -> str:
    """A JSON list in ASCII, of as many as a proxy will pass."""
    shown = [warning[:400] for warning in warnings]
    while len(header := json.dumps(shown).replace("\x7f", "\\u007f")) > HEADER_BYTES:
        shown.pop()
    return header


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(IN_MEMORY):
            yield piece


@router.post(
    "/predict",
    response_model=Predictions,
    responses={200: TABLES},
    openapi_extra=documented(ROWS_CONTENT, FILE_CONTENT),
)
def predict(
    caller: AnyCaller,
    options: Annotated[PredictOptions, Query()],
    body: FileBody,
    request: Request,
    services: ServicesDep,
) -> Response:
    """One prediction for each row, sent as JSON or as any file that `/datasets` takes.

    `Accept` chooses JSON, CSV or Parquet. A table's model and warnings are in the headers `Fitserve-Model` and
    `Fitserve-Warnings`.
    """
    scoring = Scoring(services.predictions.predictor(caller, options.model), body, options, services.settings)
    media_type = preferred(request.headers.get("accept", ""))
    file = scoring.write(media_type, services.store)
    size = file.tell()
    file.seek(0)
    headers = {"Content-Length": str(size)}
    if media_type != JSON:
        headers |= {"Fitserve-Model": scoring.model.ref, "Fitserve-Warnings": warnings_header(scoring.warnings[:50])}
    if size > IN_MEMORY:
        return StreamingResponse(pieces(file), headers=headers, media_type=media_type)
    return Response(b"".join(pieces(file)), headers=headers, media_type=media_type)
