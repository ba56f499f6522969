"""The Open Inference Protocol over REST."""

from typing import Annotated, Any

from fastapi import APIRouter, Path
from starlette.datastructures import Headers

from fitserve import __version__
from fitserve.api.access import AnyCaller, ServicesDep
from fitserve.api.foreign import decoded_by, loose_json, options_of
from fitserve.api.routes.health import get_readiness
from fitserve.api.routes.models import ModelName, ModelRef
from fitserve.errors import InvalidInput
from fitserve.schemas import protocols
from fitserve.schemas.common import NAME, Paging
from fitserve.schemas.protocols import InferenceRequest, InferenceResponse, ModelMetadata, ModelReady, TensorMetadata
from fitserve.serving.protocols.inference import add_binary_data, inputs_of, outputs_of, rows_of

JSON_LENGTH = "Inference-Header-Content-Length"
Version = Annotated[str, Path(pattern=f"^{NAME}$", description="A version's number, or an alias.", examples=["1"])]


def decode(headers: Headers, content: bytes) -> Any:
    length = headers.get(JSON_LENGTH, str(len(content)))
    if not length.isdecimal() or len(length) > 18 or int(length) > len(content):
        raise InvalidInput(f"{JSON_LENGTH} must be the number of bytes of JSON.", loc=("header", JSON_LENGTH))
    document = loose_json(content[: int(length)])
    if JSON_LENGTH in headers:
        add_binary_data(document, content[int(length) :])
    return document


def reference(name: str, version: str) -> str:
    return f"{name}{':' if version.isdecimal() else '@'}{version}"


router = APIRouter(tags=["predicting"], route_class=decoded_by(decode))


@router.get("/v2")
async def get_server_metadata(caller: AnyCaller) -> protocols.ServerMetadata:
    return protocols.ServerMetadata(name="fitserve", version=__version__, extensions=[])


@router.get("/v2/health/live")
async def get_server_live() -> protocols.ServerLive:
    return protocols.ServerLive(live=True)


@router.get("/v2/health/ready")
def get_server_ready(services: ServicesDep) -> protocols.ServerReady:
    get_readiness(services)
    return protocols.ServerReady(live=True, ready=True)


@router.get("/v2/models/{ref}")
def get_model_metadata(caller: AnyCaller, ref: ModelRef, services: ServicesDep) -> ModelMetadata:
    """A tensor for each column, and the outputs that the model gives for its example."""
    model, name = services.predictions.predictor(caller, ref), ref.partition(":")[0].partition("@")[0]
    answer = services.predictions.predict(model, model.info.example.model_dump_json().encode(), options_of(ref, None))
    outputs = [TensorMetadata(name=t.name, datatype=t.datatype, shape=[-1, t.shape[1]]) for t in outputs_of(answer)]
    listed = services.models.list_versions(caller, name, Paging(limit=1000)).items
    versions, inputs = [str(item.version) for item in reversed(listed)], inputs_of(model.info.features)
    return ModelMetadata(name=name, versions=versions, platform="fitserve", inputs=inputs, outputs=outputs)


@router.get("/v2/models/{name}/versions/{version}")
def get_version_metadata(caller: AnyCaller, name: ModelName, version: Version, services: ServicesDep) -> ModelMetadata:
    return get_model_metadata(caller, reference(name, version), services)


@router.get("/v2/models/{ref}/ready")
def get_model_ready(caller: AnyCaller, ref: ModelRef, services: ServicesDep) -> ModelReady:
    """Loads the model, so that the first prediction need not."""
    return ModelReady(name=services.predictions.predictor(caller, ref).ref.partition(":")[0], ready=True)


@router.get("/v2/models/{name}/versions/{version}/ready")
def get_version_ready(caller: AnyCaller, name: ModelName, version: Version, services: ServicesDep) -> ModelReady:
    return get_model_ready(caller, reference(name, version), services)


@router.post("/v2/models/{ref}/infer", response_model_exclude_none=True)
def infer(caller: AnyCaller, ref: ModelRef, wanted: InferenceRequest, services: ServicesDep) -> InferenceResponse:
    """The outputs `predict` and `predict_proba`, and any others that `/predict` gives for each row."""
    model = services.predictions.predictor(caller, ref)
    rows, (name, version) = rows_of(wanted, model.features), model.ref.split(":")
    answer = services.predictions.predict_rows(model, rows, options_of(ref, wanted.parameters))
    return InferenceResponse(
        model_name=name,
        model_version=version,
        id=wanted.id,
        parameters={"warnings": " ".join(answer.warnings)} if answer.warnings else None,
        outputs=outputs_of(answer, [output.name for output in wanted.outputs or []]),
    )


@router.post("/v2/models/{name}/versions/{version}/infer", response_model_exclude_none=True)
def infer_with_version(
    caller: AnyCaller, name: ModelName, version: Version, wanted: InferenceRequest, services: ServicesDep
) -> InferenceResponse:
    return infer(caller, reference(name, version), wanted, services)
