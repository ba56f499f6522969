"""Routes for other servers' clients, whose bodies are not always strict JSON."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders

from fitserve.api.problems import invalid
from fitserve.api.routing import ParsedRequest, read_body
from fitserve.errors import InvalidInput
from fitserve.schemas.predictions import PredictOptions

OPTIONS = frozenset(PredictOptions.model_fields) - {"model", "keep"}


def loose_json(text: bytes) -> Any:
    """JSON as Python writes it, which may hold NaN."""
    try:
        return from_json(text, allow_inf_nan=True)
    except ValueError as error:
        raise InvalidInput(f"The body is not valid JSON: {error}.") from error


def options_of(ref: str, given: Mapping[str, Any] | None) -> PredictOptions:
    """Both protocols let a client send parameters that the server does not know."""
    try:
        return PredictOptions(model=ref, **{name: value for name, value in (given or {}).items() if name in OPTIONS})
    except ValidationError as error:
        raise invalid(error.errors()) from error


def decoded_by(decode: Callable[[Headers, bytes], Any]) -> type[APIRoute]:
    """A route class that validates what `decode` makes of the body. `request.state.sent_as` is its media type."""

    class ForeignRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handler = super().get_route_handler()

            async def handle(request: Request) -> Response:
                content = await read_body(request, request.app.state.services.settings.max_json_bytes)
                parsed = ParsedRequest(request.scope, request.receive)
                parsed.content, parsed.document = content, await run_in_threadpool(decode, request.headers, content)
                parsed.state.sent_as = request.headers.get("content-type", "")
                MutableHeaders(scope=parsed.scope)["content-type"] = "application/json"
                return await handler(parsed)

            return handle if self.body_field else handler

    return ForeignRoute
