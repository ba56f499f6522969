"""A request's file, from the raw body or the multipart field `file`."""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import Depends, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from fitserve.api.access import ServicesDep
from fitserve.errors import InvalidInput, TooLarge
from fitserve.schemas.predictions import PredictRequest
from fitserve.tables.reader import Body

IN_MEMORY = 2**22
BINARY = {"type": "string", "format": "binary"}
FILE_CONTENT = {
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}},
    "text/csv": {"schema": {"type": "string"}},
    "application/octet-stream": {"schema": BINARY},
}
ROWS_CONTENT = {"application/json": {"schema": PredictRequest.model_json_schema()}}


def documented(*contents: dict[str, Any], required: bool = True) -> dict[str, Any]:
    """`openapi_extra` for a route that takes a `FileBody`. Swagger UI offers the first content first."""
    return {"requestBody": {"required": required, "content": {k: v for part in contents for k, v in part.items()}}}


class FormFile:
    """Picks the field `file` out of a multipart body as it arrives."""

    def __init__(self, boundary: bytes) -> None:
        self.content, self.header = bytearray(), bytearray()
        self.inside, self.files = False, 0
        callbacks: Any = {
            "on_header_field": self.on_header,
            "on_header_value": self.on_header,
            "on_header_end": self.on_header_end,
            "on_part_data": self.on_data,
            "on_part_end": self.on_part_end,
        }
        self.parser = MultipartParser(boundary, callbacks)

    def on_header(self, data: bytes, start: int, end: int) -> None:
        self.header += data[start:end]

    def on_header_end(self) -> None:
        if self.header.lower().startswith(b"content-disposition"):
            self.inside = parse_options_header(bytes(self.header))[1].get(b"name") == b"file"
        self.header.clear()

    def on_data(self, data: bytes, start: int, end: int) -> None:
        if self.inside:
            self.content += data[start:end]

    def on_part_end(self) -> None:
        self.files, self.inside = self.files + self.inside, False

    def take(self, chunk: bytes) -> bytes:
        self.parser.write(chunk)
        content, self.content = bytes(self.content), bytearray()
        return content


async def sent_bytes(request: Request, most: int) -> AsyncIterator[bytes]:
    refusal, size = TooLarge(f"The file is over the limit of {most:,} bytes."), 0
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    async for chunk in request.stream():
        size += len(chunk)
        if size > most:
            raise refusal
        yield chunk


async def file_bytes(request: Request, most: int) -> AsyncIterator[bytes]:
    media_type, parameters = parse_options_header(request.headers.get("content-type", ""))
    if media_type.lower() != b"multipart/form-data" or b"boundary" not in parameters:
        async for chunk in sent_bytes(request, most):
            yield chunk
        return
    try:
        form = FormFile(parameters[b"boundary"])
        async for chunk in sent_bytes(request, most):
            yield form.take(chunk)
    except FormParserError as error:
        raise InvalidInput(f"The multipart form is not valid: {error}.", loc=("body",)) from error
    if form.files != 1 or form.inside:
        raise InvalidInput("The multipart form must have one whole file in the field `file`.", loc=("body", "file"))


async def file_body(request: Request, services: ServicesDep) -> AsyncIterator[Body]:
    """A large file goes to a scratch folder, which is removed however the request ends."""
    with ExitStack() as stack:
        held, path = bytearray(), None
        async for chunk in file_bytes(request, services.settings.max_upload_bytes):
            held += chunk
            if len(held) > IN_MEMORY:
                if path is None:
                    path = stack.enter_context(services.store.presence.scratch()) / "body"
                    file = stack.enter_context(path.open("wb"))
                await run_in_threadpool(file.write, held)
                held.clear()
        if path is None:
            yield bytes(held)
            return
        await run_in_threadpool(file.write, held)
        file.close()
        yield path
        await run_in_threadpool(stack.close)


FileBody = Annotated[Body, Depends(file_body, scope="function")]
