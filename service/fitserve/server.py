"""Starts the API and the worker."""

import gc
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from urllib.parse import quote

import uvicorn
from prometheus_client.multiprocess import mark_process_dead

from fitserve.api.app import create_app
from fitserve.demo import add_demo
from fitserve.errors import Unavailable, Unusable
from fitserve.keys import admin_key
from fitserve.logs import configure_logging
from fitserve.nearby import advertised
from fitserve.processes import STOP_SIGNALS, supervise
from fitserve.services import Services
from fitserve.settings import Settings
from fitserve.worker.supervisor import Worker

DRAIN_S = 20
KEEP_ALIVE_S = 75
"""Longer than the minute that load balancers commonly keep an idle connection, so that they close it first."""
SWITCH_S = 0.0005
"""How long the event loop waits for the interpreter's lock while a thread works on a large request."""
YOUNG_OBJECTS = 20_000
"""The collector runs after this many new containers, so not many times over while one request's rows are parsed."""


def listen(settings: Settings) -> list[socket.socket]:
    """A socket for each worker. Linux deals connections out evenly among sockets that share a port."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    bound = partial(socket.create_server, family=family, backlog=2048)
    try:
        # The first is never a sharing one, so that a port which another service has is refused.
        listeners = [bound((settings.host, settings.port))] * settings.workers
        if settings.workers > 1 and sys.platform == "linux":
            with listeners[0] as first:
                address = first.getsockname()
            listeners = [bound(address, reuse_port=True) for _ in listeners]
    except OSError as error:
        sys.exit(f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another with --port.")
    for listener in listeners:
        # Connections inherit it. Without it, a reply's body can wait 40 ms for the headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listeners


@contextmanager
def announced(services: Services, listener: socket.socket) -> Iterator[None]:
    """The key goes to a terminal, never to a log."""
    settings = services.settings
    if settings.demo:
        add_demo(services)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    key_file = None if settings.api_key else settings.key_file
    fragment = f"#key={quote(admin_key(settings, services.store))}" if sys.stdout.isatty() else ""
    with advertised(url, key_file):
        print(f"fitserve is at {url}, with the key in {key_file or 'FITSERVE_API_KEY'}")
        print(f"Page: {url}/{fragment}\nSwagger UI: {url}/docs{fragment}", flush=True)
        yield


def open_services(settings: Settings) -> closing[Services]:
    configure_logging(settings)
    try:
        return closing(Services(settings))
    except (Unusable, Unavailable) as error:
        sys.exit(error.detail)


def answer(settings: Settings, listener: socket.socket, first: bool, jobs: bool) -> None:
    """Serve requests until told to stop. The first process speaks for the service."""
    with open_services(settings) as services:
        config = uvicorn.Config(
            create_app(services, lambda: server.should_exit),
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_S,
            timeout_graceful_shutdown=DRAIN_S,
            ws="none",
        )
        server: uvicorn.Server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has drained; the worker must still be stopped after that.
        for number in STOP_SIGNALS:
            signal.signal(number, server.handle_exit)
        sys.setswitchinterval(SWITCH_S)
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        with announced(services, listener) if first else nullcontext(), Worker(services) if jobs else nullcontext():
            server.run([listener])


def serve(settings: Settings) -> None:
    listeners = listen(settings)
    if settings.workers == 1:
        return answer(settings, listeners[0], first=True, jobs=settings.jobs)
    configure_logging(settings)
    roles = [partial(answer, settings, listener, place == 0, False) for place, listener in enumerate(listeners)]
    gc.freeze()
    return supervise([*roles, partial(work, settings)] if settings.jobs else roles, mark_process_dead)


def work(settings: Settings) -> None:
    with open_services(settings) as services:
        stop = threading.Event()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: stop.set())
        with Worker(services):
            stop.wait()
