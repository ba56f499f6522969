"""Gives each request an id, which its reply and its lines in the log carry."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable
from itertools import count

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fitserve.logs import facts, request_id

HEADER = b"x-request-id"
ACCEPTABLE = re.compile(rb"[\w.:=/+-]{1,128}")
log = logging.getLogger(__name__)


class RequestIds:
    def __init__(self, app: ASGIApp) -> None:
        self.app, self.stem, self.numbers = app, secrets.token_hex(6).encode() + b"-%d", count(1)
        self.logs_requests = log.isEnabledFor(logging.INFO)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given = dict(scope["headers"]).get(HEADER)
        identity = given if given and ACCEPTABLE.fullmatch(given) else self.stem % next(self.numbers)
        # Each request has a task, and so a context, of its own.
        request_id.set(identity.decode())
        started = time.perf_counter()

        def marked(message: Message) -> Awaitable[None]:
            if "status" in message:
                message["headers"] = [*message.get("headers", ()), (HEADER, identity)]
                if self.logs_requests:
                    ms = round(1000 * (time.perf_counter() - started), 2)
                    told = facts(method=scope["method"], path=scope["path"], status=message["status"], ms=ms)
                    log.info("Request answered", extra=told)
            return send(message)

        await self.app(scope, receive, marked)
