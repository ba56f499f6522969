"""Which service to call, and with which key."""

import os
from pathlib import Path

from fitserve.errors import InvalidInput, listing
from fitserve.nearby import Nearby, running

DEFAULT_URL = "http://127.0.0.1:8000"


def choose(services: list[Nearby]) -> str:
    """The only service, or the one that was started in this folder, or the one on the usual port."""
    here = [service for service in services if service.key_file and service.key_file.parents[1] == Path.cwd()]
    for some in services, here, [service for service in services if service.url == DEFAULT_URL]:
        if len(some) == 1:
            return some[0].url
    if services:
        raise InvalidInput(f"Several services are running: {listing([s.url for s in services])}. Set FITSERVE_URL.")
    return DEFAULT_URL


def locate(url: str | None, key: str | None) -> tuple[str, str | None]:
    """A key that was found on this machine goes only to the service that it belongs to."""
    url, key = url or os.environ.get("FITSERVE_URL"), key or os.environ.get("FITSERVE_API_KEY")
    services = [] if url and key else running()
    url = (url or choose(services)).rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise InvalidInput(f"The service's URL must start with http:// or https://, not {url!r:.80}.")
    for service in services:
        if not key and service.key_file and service.url == url.replace("//localhost:", "//127.0.0.1:"):
            return service.url, service.key_file.read_text().strip()
    return url, key and key.strip()
