"""Puts the routes together."""

from collections.abc import Callable
from functools import cache

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from fitserve.api.access import RequireKey
from fitserve.api.freshness import CatchUpFirst, Freshness
from fitserve.api.openapi import document
from fitserve.api.problems import add_handlers
from fitserve.api.quick import QuickPredict
from fitserve.api.request_ids import RequestIds
from fitserve.api.routes.pages import STATIC
from fitserve.api.timing import Timed
from fitserve.discovery import discover
from fitserve.services import Services

EXPOSED_HEADERS = "Location", "X-Request-Id", "Fitserve-Model", "Fitserve-Warnings"


def routes() -> FastAPI:
    """The application without its services, which is enough to describe it."""
    app = FastAPI(docs_url=None, redoc_url=None, generate_unique_id_function=lambda route: route.name)
    for router in discover("fitserve.api.routes", "router"):
        app.include_router(router)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.openapi = cache(lambda: document(app))  # type: ignore[method-assign]
    add_handlers(app)
    return app


def create_app(services: Services, draining: Callable[[], bool] = lambda: False) -> ASGIApp:
    """`draining` says when the server has been told to stop, so that long polls and event streams end."""
    inner = routes()
    inner.state.services, inner.state.draining = services, draining
    app: ASGIApp = Timed(RequireKey(CatchUpFirst(inner, Freshness(services)), services))
    app = QuickPredict(app, services)
    if origins := services.settings.cors_origins:
        app = CORSMiddleware(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=EXPOSED_HEADERS)
    return RequestIds(app)
