"""The OpenAPI document: FastAPI's, with the key and our errors."""

import json
import re
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from fitserve import __version__
from fitserve.api.access import is_open
from fitserve.api.problems import PROBLEM
from fitserve.schemas.common import Problem

DESCRIPTION = """Upload a table to `/datasets`, post a spec to `/train`, read the scores at `/evaluate`, and call
`/predict`. The examples work as they stand on a service started with `--demo`."""
TAGS = "datasets", "training", "evaluating", "predicting", "models", "operating"
SCHEMAS = "#/components/schemas/"


def document(app: FastAPI) -> dict[str, Any]:
    tags = [{"name": tag} for tag in TAGS]
    spec = get_openapi(
        title="fitserve",
        version=__version__,
        description=DESCRIPTION,
        routes=app.routes,
        tags=tags,
        separate_input_output_schemas=False,
    )
    schemas = spec["components"]["schemas"]
    problem = Problem.model_json_schema(ref_template=SCHEMAS + "{model}")
    schemas |= problem.pop("$defs") | {"Problem": problem}
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    error = {"description": "An error.", "content": {PROBLEM: {"schema": {"$ref": SCHEMAS + "Problem"}}}}
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = error
            operation["security"] = [] if is_open(path) else [{"key": []}]
            for parameter in operation.get("parameters", []):
                # Swagger UI fills a field from `example` only.
                if examples := parameter["schema"].get("examples"):
                    parameter["example"] = examples[0]
    # Pydantic names a generic page `Page_Job_`, which a generated client would show.
    return json.loads(re.sub(r"Page_(\w+)_\b|Page\[(\w+)\]", r"\1\2Page", json.dumps(spec)))
