"""The same calls, blocking and awaitable."""

from typing import Any, Self

import httpx

from fitserve.client.address import locate
from fitserve.client.calls import Awaiting, Blocking, Connection
from fitserve.client.model_calls import ModelCalls
from fitserve.client.service_calls import ServiceCalls

LOOPBACK = "127.0.0.1", "localhost", "::1"


def http_options(url: str | None, key: str | None, timeout_s: float) -> dict[str, Any]:
    url, key = locate(url, key)
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {key}"} if key else {},
        "timeout": httpx.Timeout(timeout_s, connect=10),
        # Plain HTTP needs no certificates, which are slow to load; and a proxy is no way to this machine.
        "verify": url.startswith("https"),
        "trust_env": httpx.URL(url).host not in LOOPBACK,
    }


class RemoteModel(ModelCalls["RemoteModel"], Blocking):
    """A model on the service."""


class AsyncRemoteModel(ModelCalls["AsyncRemoteModel"], Awaiting):
    """A model on the service."""


class Client(ServiceCalls[RemoteModel], Blocking):
    """Without arguments it uses FITSERVE_URL and FITSERVE_API_KEY, or else the service on this machine."""

    def __init__(self, url: str | None = None, key: str | None = None, timeout_s: float = 600, retries: int = 8):
        self.connection = Connection(httpx.Client(**http_options(url, key, timeout_s)), retries)

    def model(self, ref: str) -> RemoteModel:
        """`name`, `name:version` or `name@alias`. Nothing is asked of the service yet."""
        return RemoteModel(self, ref)

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(ServiceCalls[AsyncRemoteModel], Awaiting):
    """`Client`, with every call awaitable."""

    def __init__(self, url: str | None = None, key: str | None = None, timeout_s: float = 600, retries: int = 8):
        self.connection = Connection(httpx.AsyncClient(**http_options(url, key, timeout_s)), retries)

    def model(self, ref: str) -> AsyncRemoteModel:
        return AsyncRemoteModel(self, ref)

    async def close(self) -> None:
        await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
