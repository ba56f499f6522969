"""A request's file, from the raw body or the multipart field `file`."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.datastructures import UploadFile

from fitserve.api.access import ServicesDep
from fitserve.api.routing import read_body
from fitserve.errors import InvalidInput
from fitserve.schemas.predictions import PredictRequest
from fitserve.tables.reader import Body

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


async def file_body(request: Request, services: ServicesDep) -> AsyncIterator[Body]:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        yield await read_body(request, services.settings.max_upload_bytes)
        return
    async with request.form() as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise InvalidInput("The form has no file in the field `file`.", loc=("body", "file"))
        yield await file.read()


FileBody = Annotated[Body, Depends(file_body)]
