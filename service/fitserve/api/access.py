"""The key is checked before anything else of a request is read."""

from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from fitserve.api.problems import problem
from fitserve.errors import FitserveError, Unauthorized
from fitserve.schemas.keys import Caller, Role
from fitserve.services import Services

OPEN_PATHS = {"/", "/health", "/ready", "/docs", "/openapi.json"}
OPEN_FOLDERS = "/static/", "/v2/health/"


def is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith(OPEN_FOLDERS)


def bearer(scope: Scope) -> str:
    scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthorized("Send the header `Authorization: Bearer KEY`.")
    return key.strip()


class RequireKey:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.keys = app, services.keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_open(scope["path"]):
            try:
                key = bearer(scope)
                scope["caller"] = self.keys.known(key.encode()) or await run_in_threadpool(self.keys.authenticate, key)
            except FitserveError as error:
                return await problem(error, scope["path"])(scope, receive, send)
        await self.app(scope, receive, send)


def needs(role: Role) -> Any:
    async def caller(request: Request) -> Caller:
        request.scope["caller"].require(role)
        return request.scope["caller"]

    return Depends(caller)


async def services_of(request: Request) -> Services:
    return request.app.state.services


AnyCaller = Annotated[Caller, needs("predict")]
Trainer = Annotated[Caller, needs("train")]
Admin = Annotated[Caller, needs("admin")]
ServicesDep = Annotated[Services, Depends(services_of)]
