"""Every error leaves as `application/problem+json`."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fitserve.errors import DiskFull, FitserveError, InvalidInput, Unauthorized, is_full_disk

PROBLEM = "application/problem+json"
RETRY_AFTER_S = {429: "5", 503: "1"}
log = logging.getLogger(__name__)


def problem(error: FitserveError, path: str, headers: Mapping[str, str] | None = None) -> Response:
    def text(value: Any) -> Any:
        return value.encode(errors="replace").decode() if isinstance(value, str) else value

    causes = [{"loc": [text(part) for part in cause["loc"]], "msg": text(cause["msg"])} for cause in error.errors]
    body = {"status": error.status, "title": error.title, "code": error.code, "detail": text(error.detail)}
    body |= {"errors": causes} | ({"error": body["detail"]} if path.startswith("/v2") else {})
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else headers
    if error.status in RETRY_AFTER_S:
        headers = {"Retry-After": RETRY_AFTER_S[error.status]}
    return Response(orjson.dumps(body), error.status, headers, PROBLEM)


def invalid(errors: Any) -> InvalidInput:
    """Pydantic's findings as one of our errors."""
    causes = [{"loc": list(cause["loc"]), "msg": cause["msg"].removeprefix("Value error, ")} for cause in errors[:20]]
    places = [".".join(map(str, cause["loc"][1:] or cause["loc"])) for cause in causes]
    detail = " ".join(
        f"{place}: {cause['msg'].rstrip('.?')}{'?' if cause['msg'].endswith('?') else '.'}"
        for place, cause in zip(places[:5], causes, strict=False)
    )
    return InvalidInput(detail, errors=causes)


async def handle(request: Request, raised: Exception) -> Response:
    error, headers = FitserveError("The request failed. The service's log has the cause."), None
    if isinstance(raised, FitserveError):
        error = raised
    elif isinstance(raised, RequestValidationError):
        error = invalid(raised.errors())
    elif isinstance(raised, HTTPException):
        status, headers = HTTPStatus(raised.status_code), raised.headers
        error = FitserveError(f"{request.method} {request.url.path:.200}: {raised.detail}. The routes are at /docs.")
        error.status, error.title, error.code = status.value, status.phrase, status.name.lower()
    elif isinstance(raised, ClientDisconnect):
        error = InvalidInput("The request ended before its body did.")
    elif is_full_disk(raised):
        error = DiskFull()
    # The server logs what no handler expects.
    if error.status >= 500 and isinstance(raised, FitserveError | OSError):
        log.error("A request failed: %s", error.title, exc_info=raised)
    return problem(error, request.url.path, headers)


def add_handlers(app: FastAPI) -> None:
    for kind in FitserveError, RequestValidationError, HTTPException, ClientDisconnect, OSError, Exception:
        app.add_exception_handler(kind, handle)
