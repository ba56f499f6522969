"""Keeps this process's caches of keys and model references in step with what other processes change."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fitserve.errors import Unavailable
from fitserve.services import Services

POLL_S = 0.25
log = logging.getLogger(__name__)


class Freshness:
    def __init__(self, services: Services) -> None:
        self.store, self.predictions = services.store, services.predictions
        self.revision = self.store.revision()

    def catch_up(self) -> None:
        """While the database is away nothing can change, so what is cached goes on serving."""
        with suppress(Unavailable):
            if (revision := self.store.revision()) != self.revision:
                for listener in self.store.listeners:
                    listener()
                self.revision = revision

    def poll(self, stopping: threading.Event) -> None:
        while not stopping.wait(POLL_S):
            try:
                self.catch_up()
                with suppress(Unavailable):
                    self.predictions.tidy()
            except Exception:
                log.exception("Could not look for changes to models and keys")

    @contextmanager
    def polling(self) -> Iterator[None]:
        stopping = threading.Event()
        threading.Thread(target=self.poll, args=(stopping,), name="freshness", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()


class CatchUpFirst:
    """Catches up before a reply tells of a job or a model, so that no later prediction is older than that reply."""

    def __init__(self, app: ASGIApp, freshness: Freshness) -> None:
        self.app, self.freshness = app, freshness

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            with self.freshness.polling():
                return await self.app(scope, receive, send)
        path = scope["path"]
        if not path.startswith(("/train", "/jobs", "/models")) or path.endswith("/invocations"):
            return await self.app(scope, receive, send)

        async def caught_up(message: Message) -> None:
            if "status" in message or path.endswith("/events"):
                await run_in_threadpool(self.freshness.catch_up)
            await send(message)

        await self.app(scope, receive, caught_up)
