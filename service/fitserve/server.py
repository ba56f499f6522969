"""Starts the API and the worker."""

import gc
import logging
import signal
import socket
import sys
import threading
from contextlib import nullcontext
from urllib.parse import quote

import uvicorn

from fitserve.api.app import create_app
from fitserve.demo import add_demo
from fitserve.keys import admin_key
from fitserve.services import Services
from fitserve.settings import Settings
from fitserve.worker.supervisor import Worker

DRAIN_S = 20


def announce(services: Services, listener: socket.socket) -> None:
    """The key goes to a terminal, never to a log."""
    settings = services.settings
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    source = "FITSERVE_API_KEY" if settings.api_key else settings.key_file
    fragment = f"#key={quote(admin_key(settings, services.store))}" if sys.stdout.isatty() else ""
    print(f"fitserve is at {url}, with the key in {source}\nSwagger UI: {url}/docs{fragment}", flush=True)


def open_services(settings: Settings) -> Services:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    return Services(settings)


def serve(settings: Settings) -> None:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        sys.exit(f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another with --port.")
    services = open_services(settings)
    if settings.demo:
        add_demo(services)
    app = create_app(services, lambda: server.should_exit)
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=DRAIN_S, ws="none")
    server: uvicorn.Server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has drained; the worker must still be stopped after that.
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, server.handle_exit)
    announce(services, listener)
    gc.freeze()
    with Worker(services) if settings.jobs else nullcontext():
        server.run([listener])
    services.close()


def work(settings: Settings) -> None:
    services, stop = open_services(settings), threading.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    with Worker(services):
        stop.wait()
    services.close()
