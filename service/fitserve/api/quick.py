"""`POST /predict` for plain JSON rows, a known key and a loaded model, without the router or a table.

It only ever answers 200. Every other request goes on, unread, to the general route, which documents both.
"""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from time import perf_counter
from typing import Any
from urllib.parse import parse_qsl

import orjson
from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fitserve.errors import FitserveError
from fitserve.schemas.predictions import PredictOptions
from fitserve.services import Services
from fitserve.serving.compiled.rows import Line
from fitserve.serving.metrics import REQUEST_SECONDS
from fitserve.serving.predictor import Predictor
from fitserve.tables.cells import NotPlain

MOST_BYTES = 4 * 2**20
"""Parsing holds the interpreter's lock, so a larger body is left to the general route's reader."""
LOOP_BYTES, LOOP_SECONDS = 2**15, 0.001
"""A request that is larger, or is expected to take longer, is answered in a thread."""
MOST_QUERY_BYTES = 1000
THREADS = 4
JSON = b"content-type", b"application/json"
ANY_JSON, OTHER_FORMATS = (b"", b"*/*", b"application/json"), re.compile(b"csv|parquet", re.IGNORECASE)


def as_json(content: Any) -> bytes:
    return orjson.dumps(content, lambda array: array.tolist(), orjson.OPT_SERIALIZE_NUMPY)


@lru_cache(4096)
def read_query(query: bytes) -> tuple[str, PredictOptions | None] | None:
    """The model's reference and any other options; None where the general route has something to say."""
    given = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    try:
        options = PredictOptions.model_validate(given)
    except ValidationError:
        return None
    return options.model, options if len(given) > 1 else None


def reply(model: Predictor, lines: list[Line], options: PredictOptions | None) -> bytes:
    answer = model.answer_plainly(lines, options)
    return as_json({"model": model.ref, **answer.rows, **answer.shared, "warnings": answer.warnings})


def replay(message: Message, receive: Receive) -> Receive:
    unread = [message]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


class QuickPredict:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.keys, self.predictions = app, services.keys, services.predictions
        self.most_bytes = min(MOST_BYTES, services.settings.max_upload_bytes)
        self.threads = ThreadPoolExecutor(THREADS, "predict")
        self.observe = REQUEST_SECONDS.labels("POST", "/predict", 200).observe

    def admit(self, scope: Scope) -> tuple[Predictor, PredictOptions | None] | None:
        # Reversed, so that the first of a repeated header counts, as it does in the general route.
        headers = dict(reversed(scope["headers"]))
        key, accept = headers.get(b"authorization", b""), headers.get(b"accept", b"")
        if (
            key.startswith(b"Bearer ")
            and (caller := self.keys.known(key[7:]))
            and 0 < int(headers.get(b"content-length", 0)) <= self.most_bytes
            and (accept in ANY_JSON or not OTHER_FORMATS.search(accept))
            and len(scope["query_string"]) <= MOST_QUERY_BYTES
            and (query := read_query(scope["query_string"]))
            and (model := self.predictions.loaded(caller, query[0]))
            and model.program
        ):
            return model, query[1]
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = perf_counter()
        if scope.get("path") != "/predict" or scope["method"] != "POST" or not (admitted := self.admit(scope)):
            return await self.app(scope, receive, send)
        model, options = admitted
        message = await receive()
        pieces = [message.get("body", b"")]
        while message.get("more_body"):
            message = await receive()
            pieces.append(message.get("body", b""))
        if message["type"] == "http.disconnect":
            return None
        body = b"".join(pieces)
        try:
            lines = model.plain_lines(body) if len(body) <= LOOP_BYTES else None
            if lines is not None and options is None and len(lines) * model.row_seconds < LOOP_SECONDS:
                content = reply(model, lines, None)
            else:
                content = await asyncio.get_running_loop().run_in_executor(
                    self.threads, lambda: reply(model, lines or model.plain_lines(body), options)
                )
        except (NotPlain, FitserveError):
            return await self.app(scope, replay({"type": "http.request", "body": body}, receive), send)
        headers = [JSON, (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": content})
        return self.observe(perf_counter() - started)
