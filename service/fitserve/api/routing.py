"""Routers whose JSON bodies are read within limits, whatever the Content-Type says."""

import hashlib
import re
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from fitserve.errors import InvalidInput, TooLarge
from fitserve.settings import Settings
from fitserve.store.retries import Retrying

RETRY_HEADER, RETRY_KEY = "Idempotency-Key", "^[ -~]{1,255}$"
RETRY_PARAMETER = {
    "name": RETRY_HEADER,
    "in": "header",
    "required": False,
    "description": "For 24 hours, repeating the request with the same key gives the first result.",
    "schema": {"type": "string", "pattern": RETRY_KEY},
}


async def read_body(request: Request, most_bytes: int) -> bytes:
    refusal = TooLarge(f"The body is over the limit of {most_bytes:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise refusal
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise refusal
    return bytes(body)


def parse_json(body: bytes, settings: Settings) -> Any:
    try:
        document = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"The body is not valid JSON: {error}.") from error
    level = [document]
    for _ in range(settings.max_json_depth + 1):
        nested = [value for value in level if isinstance(value, dict | list)]
        if not nested:
            return document
        level = [inner for value in nested for inner in (value.values() if isinstance(value, dict) else value)]
    raise InvalidInput(f"The JSON is nested more than {settings.max_json_depth} deep.")


class ParsedRequest(Request):
    content: bytes
    document: Any

    async def body(self) -> bytes:
        return self.content

    async def json(self) -> Any:
        return self.document


def with_retry(request: Request, document: Any = None) -> None:
    """Let the request's caller carry its Idempotency-Key, if it has one, to the use case."""
    if (key := request.headers.get(RETRY_HEADER)) is None:
        return
    if not re.fullmatch(RETRY_KEY, key):
        raise InvalidInput(f"An {RETRY_HEADER} is 1 to 255 printable ASCII characters.", loc=("header", RETRY_HEADER))
    query = sorted(pair for pair in request.query_params.multi_items() if pair[0] != "wait")
    asked = hashlib.sha256(orjson.dumps([request.url.path, query, document], option=orjson.OPT_SORT_KEYS)).hexdigest()
    request.scope["caller"] = Retrying(**asdict(request.scope["caller"]), idempotency_key=key, request=asked)


class JsonRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # A new key is shown once and never stored, so its reply could not be repeated.
        self.creates = options.get("status_code") in (201, 202) and path != "/keys"
        if self.creates:
            options["openapi_extra"] = (options.get("openapi_extra") or {}) | {"parameters": [RETRY_PARAMETER]}
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            document = None
            if self.body_field:
                settings = request.app.state.services.settings
                MutableHeaders(scope=request.scope)["content-type"] = "application/json"
                content = await read_body(request, settings.max_json_bytes)
                request = ParsedRequest(request.scope, request.receive)
                request.content = content
                request.document = document = parse_json(content, settings)
            if self.creates:
                with_retry(request, document)
            return await handler(request)

        return handle if self.body_field or self.creates else handler


def make_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=JsonRoute)
