"""Open Inference Protocol v2, as KServe and Triton speak it, with the binary tensor extension.

https://github.com/kserve/open-inference-protocol/blob/main/specification/protocol/inference_rest.md
"""

import asyncio
import reprlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, StrictBool
from starlette.exceptions import HTTPException

import surro
from surro.arrays import Array
from surro.errors import DamagedModel, InvalidInput, TooLarge
from surro.model.prediction import Policy, Prediction
from surro.schema import Document, Integer
from surro_service.api import health
from surro_service.api.bodies import SMALL_BYTES, parse_json
from surro_service.api.chunked_json import cut, dumps, encoded
from surro_service.api.json_call import JSON_HEADERS
from surro_service.api.pages import inline_schema
from surro_service.api.predictor import PREDICT_POLICY, Body, Reply, predictor_of
from surro_service.api.problems import validated
from surro_service.api.route_policy import RoutePolicy
from surro_service.api.served import Served, check_rows
from surro_service.prediction import MAX_VALUES, PredictOptions
from surro_service.store.loose_files import STORE_OUTAGES

_HEADER_LENGTH = "inference-header-content-length"
_Count = Annotated[Integer, Field(ge=0, le=1 << 40)]


class InferenceError(Document):
    error: str


class Parameters(BaseModel):
    """The protocol lets clients add parameters of their own, which are ignored."""

    out_of_domain: Policy = "reject"
    binary_data_size: _Count | None = None
    binary_data: StrictBool | None = None
    binary_data_output: StrictBool = False
    classification: Literal[0] = 0
    shared_memory_region: None = None


class InputTensor(Document):
    name: Literal["inputs"]
    shape: Annotated[list[_Count], Field(min_length=2, max_length=2)]
    datatype: Literal["FP64"]
    parameters: Parameters = Parameters()
    data: list[Any] | None = None
    """Row after row, flat or nested. A category is its index."""


class RequestedOutput(Document):
    name: Literal["outputs"]
    parameters: Parameters = Parameters()


class InferenceRequest(Document):
    id: str | None = None
    parameters: Parameters = Parameters()
    inputs: Annotated[list[InputTensor], Field(min_length=1, max_length=1)]
    outputs: Annotated[list[RequestedOutput], Field(max_length=1)] | None = None


router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"], responses={"default": {"model": InferenceError}})

_METADATA_POLICY = RoutePolicy(key="predict", log="failures")
_TENSOR = {"name": "inputs", "shape": [1, 2], "datatype": "FP64", "data": [0, 0]}
_EXAMPLES = {"For sine_ratio": {"value": {"inputs": [_TENSOR]}}}
_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": inline_schema(InferenceRequest), "examples": _EXAMPLES}},
    },
    "responses": {"200": {"content": {"application/octet-stream": {}}}},
}


@router.get("")
@_METADATA_POLICY
async def server_metadata() -> dict[str, Any]:
    return {"name": "surro", "version": surro.__version__, "extensions": ["binary_tensor_data"]}


@router.get("/health/live")
@health.PROBE_POLICY
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", dependencies=[health.READY])
@health.PROBE_POLICY
async def server_ready() -> dict[str, bool]:
    return {"ready": True}


@router.get("/models/{name}")
@_METADATA_POLICY
async def model_metadata(request: Request, name: str) -> dict[str, Any]:
    return await version_metadata(request, name, None)


@router.get("/models/{name}/ready")
@_METADATA_POLICY
async def model_ready(request: Request, name: str) -> dict[str, Any]:
    return await version_ready(request, name, None)


@router.post("/models/{name}/infer", openapi_extra=_BODY)
@PREDICT_POLICY
async def model_infer(request: Request, name: str) -> Response:
    return await version_infer(request, name, None)


@router.get("/models/{name}/versions/{version}")
@_METADATA_POLICY
async def version_metadata(request: Request, name: str, version: int | None) -> dict[str, Any]:
    served = await predictor_of(request).cache.get(name, version)
    versions = [served.version]
    if version is None:
        with suppress(*STORE_OUTAGES):  # a client asks this before it predicts, which needs no database
            detail = await asyncio.to_thread(request.app.state.store.models.get, name)
            versions = [stored.version for stored in detail.versions]
    return {
        "name": name,
        "versions": [str(number) for number in versions],
        "platform": "surro",
        "inputs": [{"name": "inputs", "datatype": "FP64", "shape": [-1, len(served.inputs)]}],
        "outputs": [{"name": "outputs", "datatype": "FP64", "shape": [-1, len(served.columns)]}],
    }


@router.get("/models/{name}/versions/{version}/ready")
@_METADATA_POLICY
async def version_ready(request: Request, name: str, version: int | None) -> dict[str, Any]:
    try:
        await predictor_of(request).cache.get(name, version)
    except DamagedModel as error:
        raise HTTPException(400, str(error)) from None  # in this protocol, a 4xx means "not ready"
    return {"name": name, "ready": True}


@router.post("/models/{name}/versions/{version}/infer", openapi_extra=_BODY)
@PREDICT_POLICY
async def version_infer(request: Request, name: str, version: int | None) -> Response:
    read = partial(_read, name, version, request.headers.get(_HEADER_LENGTH))
    return await predictor_of(request).respond(request, read)


@dataclass(frozen=True)
class _Call:
    options: PredictOptions
    request: InferenceRequest
    x: Array

    def rows(self, served: Served) -> Array:
        return self.x

    def reply(self, served: Served, prediction: Prediction) -> Reply:
        y = np.ascontiguousarray(prediction.outputs, "<f8")
        tensor: dict[str, object] = {"name": "outputs", "datatype": "FP64", "shape": y.shape}
        answer: dict[str, object] = {"model_name": served.name, "model_version": str(served.version)}
        if self.request.id is not None:
            answer["id"] = self.request.id
        parameters: dict[str, object] = {"tolerance_met": False} if served.missed_goal else {}
        if self.options.out_of_domain != "reject":  # as text, since a parameter cannot be a list
            parameters["out_of_domain_rows"] = dumps(encoded(prediction.out_of_domain_rows)).decode()
        if parameters:
            answer["parameters"] = parameters
        if not self._wants_binary():
            return dumps(answer | {"outputs": [tensor | {"data": encoded(y.ravel())}]}), JSON_HEADERS
        head = dumps(answer | {"outputs": [tensor | {"parameters": {"binary_data_size": y.nbytes}}]})
        return head + y.data, {"content-type": "application/octet-stream", _HEADER_LENGTH: str(len(head))}

    def _wants_binary(self) -> bool:
        asked = self.request.outputs[0].parameters.binary_data if self.request.outputs else None
        return self.request.parameters.binary_data_output if asked is None else asked


def _read(name: str, version: int | None, header_length: str | None, body: Body) -> _Call:
    split = len(body)
    if header_length is not None:
        if not (header_length.isdecimal() and len(header_length) < 20 and int(header_length) <= len(body)):
            raise InvalidInput(f"Inference-Header-Content-Length must be a count of bytes, at most {len(body)}")
        split = int(header_length)
    text = body if split == len(body) else body[:split]
    text, earlier = cut(text, b"data") if len(text) > SMALL_BYTES else (text, iter(()))
    request = validated(InferenceRequest, parse_json(text))
    fields = {"model": name, "version": version, "out_of_domain": request.parameters.out_of_domain}
    return _Call(
        validated(PredictOptions, fields), request, _array(request.inputs[0], earlier, memoryview(body)[split:])
    )


def _array(tensor: InputTensor, earlier: Iterable[bytes], binary: memoryview) -> Array:
    rows, width = tensor.shape
    check_rows(rows)
    if max(rows * width, width) > MAX_VALUES:
        raise TooLarge(f"a tensor of shape {tensor.shape} is over the limit of {MAX_VALUES:,} numbers")
    size = tensor.parameters.binary_data_size
    if (size is None) == (tensor.data is None):
        raise InvalidInput("the input needs either data or the parameter binary_data_size")
    if (size or 0) != len(binary):
        raise InvalidInput(f"binary_data_size is {size}, but {len(binary)} bytes follow the JSON")
    if tensor.data is None:
        if size != 8 * rows * width:
            raise InvalidInput(f"FP64 of shape {tensor.shape} takes {8 * rows * width} bytes, not {size}")
        return np.frombuffer(binary, "<f8").reshape(rows, width)
    packed, count = bytearray(), 0
    for items in chain(map(parse_json, earlier), [tensor.data]):
        packed += _numbers(items, width).tobytes()
        if (count := len(packed) // 8) > rows * width:
            break
    if count != rows * width:
        found = "more" if count > rows * width else count
        raise InvalidInput(f"shape {tensor.shape} calls for {rows * width} numbers, but data has {found}")
    return np.ndarray((rows, width), np.float64, packed)


def _numbers(items: list[Any], width: int) -> Array:
    if items and all(type(item) is list for item in items):
        if wrong := set(map(len, items)) - {width}:
            raise InvalidInput(f"a row of data has {wrong.pop()} numbers, but the shape says {width}")
        items = list(chain.from_iterable(items))
    if not set(map(type, items)) <= {float, int}:
        stray = next(item for item in items if type(item) not in (float, int))
        raise InvalidInput(f"data must hold only numbers, but it has {reprlib.repr(stray)}")
    try:
        return np.array(items, np.float64)
    except OverflowError:
        raise InvalidInput("data has an integer too large for FP64") from None
