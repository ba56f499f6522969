"""Calls written once, as generators, and the two drivers that carry them out.

A generator yields what it needs (an exchange or a pause) and is sent the result. `Blocking` and `Awaiting` do the I/O.
"""

import time
import uuid
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import IO, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

import httpx

from fitserve.client.content import FileStream
from fitserve.errors import FitserveError, Unavailable

P = ParamSpec("P")
T = TypeVar("T")
RETRIED_STATUSES = 429, 502, 503, 504
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 5


@dataclass(frozen=True)
class Exchange:
    request: httpx.Request
    sink: IO[bytes] | None = None
    """Takes a successful reply's body as it arrives."""


Steps = Generator[Exchange | float, Any, T]


class Blocking:
    connection: "Connection"

    @property
    def http(self) -> httpx.Client:
        return self.connection.http

    def drive(self, steps: Steps[T]) -> T:
        result = None
        try:
            while True:
                step = steps.send(result)
                if isinstance(step, Exchange):
                    result = self.exchange(step)
                else:
                    time.sleep(step)
        except StopIteration as end:
            return end.value

    def exchange(self, step: Exchange) -> httpx.Response | httpx.TransportError:
        try:
            reply = self.http.send(step.request, stream=True)
            try:
                if step.sink and reply.is_success:
                    step.sink.writelines(reply.iter_bytes())
                else:
                    reply.read()
            finally:
                reply.close()
        except httpx.TransportError as error:
            return error
        return reply


class Awaiting:
    connection: "Connection"

    @property
    def http(self) -> httpx.AsyncClient:
        return self.connection.http

    async def drive(self, steps: Steps[T]) -> T:
        from asyncio import sleep

        result = None
        try:
            while True:
                step = steps.send(result)
                result = await (self.exchange(step) if isinstance(step, Exchange) else sleep(step))
        except StopIteration as end:
            return end.value

    async def exchange(self, step: Exchange) -> httpx.Response | httpx.TransportError:
        try:
            reply = await self.http.send(step.request, stream=True)
            try:
                if step.sink and reply.is_success:
                    async for chunk in reply.aiter_bytes():
                        step.sink.write(chunk)
                else:
                    await reply.aread()
            finally:
                await reply.aclose()
        except httpx.TransportError as error:
            return error
        return reply


class call(Generic[P, T]):
    """Makes a generator method blocking or awaitable, as its object is. `Class.method.steps` is the generator."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self.steps, self.__doc__ = steps, steps.__doc__

    @overload
    def __get__(self, owner: None, kind: type) -> "call[P, T]": ...
    @overload
    def __get__(self, owner: Blocking, kind: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, owner: Awaiting, kind: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, owner: Any, kind: type) -> Any:
        if owner is None:
            return self
        bound = self.steps.__get__(owner)
        return wraps(bound)(lambda *args, **kwargs: owner.drive(bound(*args, **kwargs)))


def family(kind: type[FitserveError]) -> list[type[FitserveError]]:
    return [kind, *(member for child in kind.__subclasses__() for member in family(child))]


def error_of(reply: httpx.Response) -> FitserveError:
    """The error that the service raised. A proxy's reply has only its status to go by."""
    is_problem = reply.headers.get("content-type", "").startswith("application/problem+json")
    problem: dict[str, Any] = reply.json() if is_problem else {"detail": f"{reply.url} answered {reply.status_code}."}
    status = 503 if reply.status_code in (502, 504) else reply.status_code
    kinds = [kind for kind in family(FitserveError) if kind.status == status] or [FitserveError]
    error = next((kind for kind in kinds if kind.code == problem.get("code")), kinds[0])(problem["detail"])
    error.status, error.errors = reply.status_code, problem.get("errors", [])
    return error


class Connection:
    """Builds requests, and tries again those that are safe to repeat."""

    def __init__(self, http: Any, retries: int) -> None:
        self.http, self.retries, self.reached = http, retries, False

    def send(
        self,
        method: str,
        path: str,
        query: dict[str, Any] | None = None,
        content: bytes | Path | None = None,
        *,
        creates: bool = False,
        repeatable: bool = True,
        accept: str = "application/json",
        sink: IO[bytes] | None = None,
    ) -> Steps[httpx.Response]:
        headers = {"Accept": accept} | ({"Idempotency-Key": uuid.uuid4().hex} if creates else {})
        params = {name: value for name, value in (query or {}).items() if value is not None}
        inline = None if isinstance(content, Path) else content
        request = self.http.build_request(method, path, params=params, content=inline, headers=headers)
        if isinstance(content, Path):
            request.stream, request.headers["Content-Length"] = FileStream(content), str(content.stat().st_size)
        attempt = 0
        while True:
            reply = yield Exchange(request, sink)
            if isinstance(reply, httpx.Response):
                self.reached = True
                if reply.is_success:
                    return reply
                error, again = error_of(reply), reply.status_code in RETRIED_STATUSES and repeatable
            else:
                cause = str(reply) or type(reply).__name__
                error = Unavailable(f"No answer from {self.http.base_url}: {cause}. Is `fitserve serve` running there?")
                # A service that never answered is more likely absent than restarting.
                again = self.reached if isinstance(reply, httpx.ConnectError) else repeatable and sink is None
            if not again or attempt >= self.retries:
                raise error
            yield min(FIRST_PAUSE_S * 2**attempt, LONGEST_PAUSE_S)
            attempt += 1
