"""The messages of the Open Inference Protocol and of MLflow's scoring protocol."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from fitserve.schemas.common import example
from fitserve.schemas.predictions import WINE

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
LABEL: dict[str, Any] = {"name": "predict", "datatype": "BYTES"}


class ServerMetadata(BaseModel):
    model_config = example({"name": "fitserve", "version": "0.1.0", "extensions": []})
    name: str
    version: str
    extensions: list[str]


class ServerLive(BaseModel):
    model_config = example({"live": True})
    live: bool


class ServerReady(ServerLive):
    model_config = example({"live": True, "ready": True})
    ready: bool


class ModelReady(BaseModel):
    model_config = example({"name": "wine", "ready": True})
    name: str
    ready: bool


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    model_config = example(
        {
            "name": "wine",
            "versions": ["1"],
            "platform": "fitserve",
            "inputs": [{"name": "alcohol", "datatype": "FP64", "shape": [-1, 1]}],
            "outputs": [LABEL | {"shape": [-1, 1]}],
        }
    )
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class Tensor(TensorMetadata):
    shape: list[Annotated[int, Field(ge=0)]] = Field(max_length=8)
    data: list[Any] = Field(description="In row-major order, flat or nested. Null is a missing value.")


class RequestedOutput(BaseModel):
    name: str


class InferenceRequest(BaseModel):
    model_config = example(
        {"inputs": [{"name": name, "shape": [1, 1], "datatype": "FP64", "data": [x]} for name, x in WINE.items()]}
    )
    id: str | None = None
    parameters: dict[str, Any] | None = Field(None, description="May hold the options of `/predict`.")
    inputs: list[Tensor] = Field(min_length=1, description="A tensor for each column, or one matrix of all in order.")
    outputs: list[RequestedOutput] | None = Field(None, description="All, unless some are named.")


class InferenceResponse(BaseModel):
    model_config = example(
        {"model_name": "wine", "model_version": "1", "outputs": [LABEL | {"shape": [1, 1], "data": ["class_0"]}]}
    )
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] | None = Field(None, description="`warnings`, where there are any.")
    outputs: list[Tensor]


class SplitFrame(BaseModel):
    columns: list[str | int] | None = Field(None, description="Without them, values are in the order of `features`.")
    data: list[list[Any]]


class Invocation(BaseModel):
    """Exactly one of the first four fields."""

    model_config = example({"dataframe_records": [WINE]})
    dataframe_split: SplitFrame | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Any] | dict[str, Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None
    params: dict[str, Any] | None = Field(None, description="May hold the options of `/predict`.")


class InvocationResponse(BaseModel):
    model_config = example({"predictions": ["class_0"]})
    predictions: list[Any]
    warnings: list[str] = Field([], description="Present only where there are any.")
