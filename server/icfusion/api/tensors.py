"""The Open Inference Protocol's messages, to frames and from results."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    SkipValidation,
    ValidationError,
)

from icfusion._values import explain
from icfusion.api.forms import check_names, from_base64
from icfusion.errors import InputError, TooLargeError
from icfusion.frames import FrameInput
from icfusion.options import Options
from icfusion.results import Result

JSON_LENGTH = "Inference-Header-Content-Length"

_NUMBERS = {
    "UINT8": "u1", "UINT16": "<u2", "UINT32": "<u4", "INT16": "<i2", "INT32": "<i4", "INT64": "<i8",
    "FP16": "<f2", "FP32": "<f4", "FP64": "<f8",
}  # fmt: skip
_UNKNOWN = -1000.0  # JSON has no NaN; no position or temperature is this low
_MOST_JSON_VALUES = 4_000_000
_VALUES_A_CONTAINER = 20  # a parsed list or object takes the memory of so many numbers
_OF_THE_PROTOCOL = ("binary_data_output", "content_type", "headers", "priority", "timeout")

Parameters = dict[str, bool | int | float | str | None]
OutputName = Literal["boxes", "ir_boxes", "scores", "class_ids", "labels", "peak_celsius"]


def _null_as(empty: object) -> BeforeValidator:
    """KServe's and MLServer's clients send null for what they leave out."""
    return BeforeValidator(lambda given: empty if given is None else given)


class Layout(BaseModel):
    name: str
    datatype: str
    shape: list[int]


INPUTS = [Layout(name=name, datatype="BYTES", shape=[1]) for name in ("rgb", "ir")]
OUTPUTS = [
    Layout(name="boxes", datatype="FP32", shape=[-1, 4]),
    Layout(name="ir_boxes", datatype="FP32", shape=[-1, 4]),
    Layout(name="scores", datatype="FP32", shape=[-1]),
    Layout(name="class_ids", datatype="INT64", shape=[-1]),
    Layout(name="labels", datatype="BYTES", shape=[-1]),
    Layout(name="peak_celsius", datatype="FP32", shape=[-1]),
]


class Tensor(BaseModel):
    name: str
    datatype: str
    shape: Annotated[list[NonNegativeInt], Field(max_length=4)]
    parameters: Parameters | None = None
    data: SkipValidation[list[Any] | None] = None


class Wanted(BaseModel):
    name: OutputName
    parameters: Annotated[Parameters, _null_as({})] = {}


class Question(BaseModel):
    id: Annotated[str, Field(max_length=200)] | None = None
    parameters: Annotated[dict[str, Any], _null_as({})] = {}
    inputs: Annotated[list[Tensor], Field(max_length=2)]
    outputs: Annotated[list[Wanted], Field(max_length=len(OUTPUTS)), _null_as([])] = []

    def options(self) -> Options:
        ours = {key: value for key, value in self.parameters.items() if key not in _OF_THE_PROTOCOL}
        return Options.parse(ours)


class Answer(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: Parameters
    outputs: list[Tensor]


def _without_references(schema: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_without_references(part, definitions) for part in schema]
    if not isinstance(schema, dict):
        return schema
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    return {key: _without_references(part, definitions) for key, part in schema.items()}


_SCHEMA = Question.model_json_schema()
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_JSON = {"application/json": {"schema": _without_references(_SCHEMA, _SCHEMA.pop("$defs"))}}
DOCUMENT = {
    "requestBody": {"required": True, "content": _JSON | _BINARY},
    "responses": {"200": {"content": _BINARY}},
}


def read(chunks: list[bytes], json_length: str | None) -> tuple[Question, dict[str, FrameInput]]:
    """A body is JSON, followed by the bytes of any binary tensors in their order."""
    body = b"".join(chunks)
    if json_length is not None and not (json_length.isdecimal() and len(json_length) < 10):
        raise InputError(JSON_LENGTH, "expected a number of bytes")
    position = len(body) if json_length is None else int(json_length)
    head = body[:position]
    # Parsed, each of these takes far more memory than its text.
    if (
        head.count(b",") + _VALUES_A_CONTAINER * (head.count(b"[") + head.count(b"{"))
        > _MOST_JSON_VALUES
    ):
        raise TooLargeError("body", "too many JSON values. Send the tensors as binary data")
    try:
        question = Question.model_validate_json(head)
    except ValidationError as error:
        raise InputError("body", explain(error)) from error

    check_names(tensor.name for tensor in question.inputs)
    frames = {}
    for tensor in question.inputs:
        size, raw = (tensor.parameters or {}).get("binary_data_size"), None
        if size is not None:
            if not isinstance(size, int) or not 0 <= size <= len(body) - position:
                raise InputError(tensor.name, "binary_data_size does not fit the body")
            raw, position = memoryview(body)[position : position + size], position + size
        frames[tensor.name] = (_file if tensor.datatype == "BYTES" else _array)(tensor, raw)
        tensor.data = None  # the question is kept until the answer, and this is large
    return question, frames


def _file(tensor: Tensor, raw: memoryview | None) -> FrameInput:
    if math.prod(tensor.shape) == 1:
        if raw is not None and int.from_bytes(raw[:4], "little") == len(raw) - 4:
            return raw[4:]
        if raw is None and isinstance(tensor.data, list) and len(tensor.data) == 1:
            return from_base64(tensor.name, tensor.data[0])
    raise InputError(tensor.name, "a BYTES tensor must hold exactly one file")


def _array(tensor: Tensor, raw: memoryview | None) -> FrameInput:
    if (kind := _NUMBERS.get(tensor.datatype)) is None:
        raise InputError(tensor.name, f"expected the datatype BYTES, {', '.join(_NUMBERS)}")
    try:
        values = np.array(tensor.data, kind) if raw is None else np.frombuffer(raw, kind)
        return values.reshape(tensor.shape)
    except (ValueError, TypeError, OverflowError) as error:
        expected = f"{tensor.datatype} values of shape {tensor.shape}"
        raise InputError(tensor.name, f"the data is not {expected}") from error


def write(
    result: Result, question: Question, name: str, version: str
) -> tuple[bytes, bytes | None]:
    """The JSON, and the binary data that follows it if any was asked for."""
    hits = result.detections
    columns: dict[str, list[Any]] = {
        "boxes": [side for hit in hits for side in hit.box],
        "ir_boxes": [side for hit in hits for side in hit.ir_box or [_UNKNOWN] * 4],
        "scores": [hit.score for hit in hits],
        "class_ids": [hit.class_id for hit in hits],
        "labels": [hit.label for hit in hits],
        "peak_celsius": [_UNKNOWN if h.peak_celsius is None else h.peak_celsius for h in hits],
    }
    wanted: dict[str, Parameters] = {each.name: each.parameters for each in question.outputs}
    layouts = {layout.name: layout for layout in OUTPUTS}
    outputs, tail = [], []
    for key in wanted or layouts:
        layout = layouts[key]
        tensor = Tensor(name=key, datatype=layout.datatype, shape=[len(hits), *layout.shape[1:]])
        if wanted.get(key, {}).get("binary_data", question.parameters.get("binary_data_output")):
            tail.append(_packed(columns[key], layout.datatype))
            tensor.parameters = {"binary_data_size": len(tail[-1])}
        else:
            tensor.data = columns[key]
        outputs.append(tensor)

    parameters: Parameters = {f"{key}_status": each.status for key, each in result.sensors.items()}
    parameters |= {"alignment": result.alignment, "model_id": result.model.id}
    if result.warnings:
        parameters["warnings"] = "; ".join(result.warnings)
    answer = Answer(
        model_name=name, model_version=version, id=question.id, parameters=parameters,
        outputs=outputs,
    )  # fmt: skip
    return answer.model_dump_json(exclude_none=True).encode(), b"".join(tail) if tail else None


def _packed(values: list[Any], datatype: str) -> bytes:
    if datatype != "BYTES":
        return np.array(values, _NUMBERS[datatype]).tobytes()
    return b"".join(len(text).to_bytes(4, "little") + text for text in map(str.encode, values))
