"""Routers whose JSON bodies are read within limits, whatever the Content-Type says."""

from collections.abc import Callable, Coroutine
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from fitserve.errors import InvalidInput, TooLarge
from fitserve.settings import Settings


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


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def with_json(request: Request) -> Response:
            settings = request.app.state.services.settings
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            parsed = ParsedRequest(request.scope, request.receive)
            parsed.content = await read_body(request, settings.max_json_bytes)
            parsed.document = parse_json(parsed.content, settings)
            return await handler(parsed)

        return with_json if self.body_field else handler


def make_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=JsonRoute)
