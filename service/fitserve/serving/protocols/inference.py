"""The Open Inference Protocol's tensors."""

import struct
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import orjson

from fitserve.errors import InvalidInput, suggest
from fitserve.learning.task import Answer
from fitserve.schemas.datasets import Feature
from fitserve.schemas.protocols import Datatype, InferenceRequest, Tensor, TensorMetadata
from fitserve.serving.compiled.rows import Row
from fitserve.serving.protocols import from_columns, from_lines

INPUT_TYPES: dict[str, Datatype] = {"integer": "INT64", "number": "FP64", "boolean": "BOOL"}
OUTPUT_TYPES: dict[frozenset[type], Datatype] = {
    frozenset({bool}): "BOOL",
    frozenset({int}): "INT64",
    frozenset({float}): "FP64",
    frozenset({int, float}): "FP64",
    frozenset(): "FP64",
}
OUTPUT_NAMES = {"predictions": "predict", "probabilities": "predict_proba"}
PACKED = {"BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8"} | {
    f"{name}{8 * size}": f"<{code}{size}" for name, code in (("INT", "i"), ("UINT", "u")) for size in (1, 2, 4, 8)
}


def unpack(datatype: str, packed: bytes) -> list[Any]:
    if datatype != "BYTES":
        return np.frombuffer(packed, PACKED[datatype]).tolist()
    texts, start = [], 0
    while start < len(packed):
        (length,) = struct.unpack_from("<I", packed, start)
        (text,) = struct.unpack_from(f"{length}s", packed, start + 4)
        texts.append(text.decode())
        start += 4 + length
    return texts


def add_binary_data(document: Any, packed: bytes) -> None:
    """Give its `data` to each input that has it after the JSON, as Triton's clients send it by default."""
    start = 0
    try:
        for tensor in document["inputs"]:
            if (size := tensor.get("parameters", {}).get("binary_data_size")) is not None:
                tensor["data"] = unpack(tensor["datatype"], struct.unpack_from(f"{size:d}s", packed, start)[0])
                start += size
    except (AttributeError, KeyError, TypeError, ValueError, struct.error) as error:
        raise InvalidInput("The binary data does not fit the inputs' `datatype` and `binary_data_size`.") from error
    if start != len(packed):
        raise InvalidInput(f"The inputs have {start:,} bytes of binary data, but {len(packed):,} were sent.")


def flat(data: list[Any]) -> list[Any]:
    while data and all(isinstance(item, list) for item in data):
        data = [value for item in data for value in item]
    return data


def values_of(tensor: Tensor) -> list[Any]:
    values = flat(tensor.data)
    if len(values) != prod(tensor.shape):
        raise InvalidInput(f"Input {tensor.name!r:.80} has {len(values):,} values, but the shape {tensor.shape}.")
    return values


def rows_of(request: InferenceRequest, features: Sequence[str]) -> list[Row]:
    first = request.inputs[0]
    if len(request.inputs) == 1 and first.name not in features and first.shape[1:] == [len(features)]:
        values = values_of(first)
        return from_lines(features, [values[i : i + len(features)] for i in range(0, len(values), len(features))])
    for tensor in request.inputs:
        if prod(tensor.shape[1:]) != 1:
            raise InvalidInput(
                f"Input {tensor.name!r:.80} has the shape {tensor.shape}. Send a tensor of [rows, 1] for each column, "
                f"or one of [rows, {len(features)}]."
            )
    return from_columns([tensor.name for tensor in request.inputs], list(map(values_of, request.inputs)))


def inputs_of(features: Sequence[Feature]) -> list[TensorMetadata]:
    return [TensorMetadata(name=f.name, datatype=INPUT_TYPES.get(f.type, "BYTES"), shape=[-1, 1]) for f in features]


def tensor_of(name: str, field: Any) -> Tensor:
    """A field of an answer. Rows that make no matrix of one type go as a JSON text each."""
    rows = field.tolist() if isinstance(field, np.ndarray) else list(field)
    lines = [row if isinstance(row, list) else [row] for row in rows]
    values, widths = [value for line in lines for value in line], {len(line) for line in lines} or {1}
    types = frozenset(map(type, values)) - {type(None)}
    if len(widths) == 1 and (types in OUTPUT_TYPES or types == {str}):
        return Tensor(name=name, datatype=OUTPUT_TYPES.get(types, "BYTES"), shape=[len(rows), *widths], data=values)
    texts = [orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY).decode() for row in rows]
    return Tensor(name=name, datatype="BYTES", shape=[len(rows), 1], data=texts)


def outputs_of(answer: Answer, wanted: Sequence[str] = ()) -> list[Tensor]:
    fields = {OUTPUT_NAMES.get(name, name): field for name, field in answer.rows.items()}
    for name in wanted:
        if name not in fields:
            raise InvalidInput(f"The model has no output {name!r:.80}. {suggest(name, fields)}", loc=("outputs",))
    return [tensor_of(name, fields[name]) for name in dict.fromkeys(wanted or fields)]
