"""UM-Bridge 1.0, the protocol of uncertainty-quantification tools. A model has one input and one output vector.

https://um-bridge-benchmarks.readthedocs.io/en/docs/umbridge/protocol.html
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Request
from pydantic import ConfigDict, Field

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.model.prediction import Policy, Prediction
from surro.model.rows import as_rows
from surro.schema import Document, Integer, Number
from surro_service.api.parameters import TheStore
from surro_service.api.predictor import predictor_of
from surro_service.api.route_policy import RoutePolicy
from surro_service.api.served import Served
from surro_service.documents import MAX_INTEGER
from surro_service.prediction import PredictOptions

_First = Annotated[Integer, Field(ge=0, le=0, description="0, since there is one vector each way.")]


class BridgeConfig(Document):
    version: Annotated[Integer, Field(ge=1, le=MAX_INTEGER)] | None = None
    out_of_domain: Policy = "reject"


class BridgeModel(Document):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "sine_ratio"}]})

    name: str
    config: BridgeConfig | None = None


class BridgePoint(BridgeModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "sine_ratio", "input": [[0, 0]]}]})

    input: Annotated[list[list[Number]], Field(min_length=1, max_length=1)]
    """One vector. A category is its index."""


def _example(**fields: Any) -> ConfigDict:
    return ConfigDict(
        json_schema_extra={"examples": [{"name": "sine_ratio", "input": [[0, 0]], "outWrt": 0, **fields}]}
    )


class BridgeGradient(BridgePoint):
    model_config = _example(inWrt=0, sens=[1])

    outWrt: _First
    inWrt: _First
    sens: list[Number]


class BridgeJacobian(BridgePoint):
    model_config = _example(inWrt=0, vec=[1, 0])

    outWrt: _First
    inWrt: _First
    vec: list[Number]


class BridgeHessian(BridgePoint):
    model_config = _example(inWrt1=0, inWrt2=0, sens=[1], vec=[1, 0])

    outWrt: _First
    inWrt1: _First
    inWrt2: _First
    sens: list[Number]
    vec: list[Number]


class BridgeError(Document):
    error: dict[Literal["type", "message"], str]


router = APIRouter(prefix="/umbridge", tags=["UM-Bridge"], responses={"default": {"model": BridgeError}})

_POLICY = RoutePolicy(key="predict", basic_auth=True, log="failures")


@router.get("/Info")
@_POLICY
def info(store: TheStore) -> dict[str, Any]:
    return {"protocolVersion": 1.0, "models": store.models.names()}


@router.post("/ModelInfo")
@_POLICY
async def model_info(request: Request, body: BridgeModel) -> dict[str, Any]:
    await _served(request, body)
    return {"support": dict.fromkeys(["Evaluate", "Gradient", "ApplyJacobian", "ApplyHessian"], True)}


@router.post("/InputSizes")
@_POLICY
async def input_sizes(request: Request, body: BridgeModel) -> dict[str, Any]:
    return {"inputSizes": [len((await _served(request, body)).inputs)]}


@router.post("/OutputSizes")
@_POLICY
async def output_sizes(request: Request, body: BridgeModel) -> dict[str, Any]:
    return {"outputSizes": [len((await _served(request, body)).columns)]}


@router.post("/Evaluate")
@_POLICY
async def evaluate(request: Request, body: BridgePoint) -> dict[str, Any]:
    return await _answer(request, body, lambda found: found.outputs.tolist())


@router.post("/Gradient")
@_POLICY
async def gradient(request: Request, body: BridgeGradient) -> dict[str, Any]:
    """`sens` times the Jacobian."""
    return await _answer(request, body, lambda found: _applied(found.jacobian[0].T, sens=body.sens), jacobian=True)


@router.post("/ApplyJacobian")
@_POLICY
async def apply_jacobian(request: Request, body: BridgeJacobian) -> dict[str, Any]:
    """The Jacobian times `vec`."""
    return await _answer(request, body, lambda found: _applied(found.jacobian[0], vec=body.vec), jacobian=True)


@router.post("/ApplyHessian")
@_POLICY
async def apply_hessian(request: Request, body: BridgeHessian) -> dict[str, Any]:
    """The Hessian of `sens` times the outputs, times `vec`."""
    vectors = {"sens": body.sens, "vec": body.vec}
    return await _answer(request, body, lambda found: _applied(found.hessian[0].T, **vectors), hessian=True)


async def _served(request: Request, body: BridgeModel) -> Served:
    return await predictor_of(request).cache.get(body.name, body.config.version if body.config else None)


async def _answer(request: Request, body: BridgePoint, output: Callable[[Any], Any], **asked: bool) -> dict[str, Any]:
    served = await _served(request, body)

    def write(prediction: Prediction) -> dict[str, Any]:
        answer = {"output": output(prediction)}
        if served.missed_goal:
            answer["tolerance_met"] = False
        if len(prediction.out_of_domain_rows):
            answer["out_of_domain_rows"] = [0]
        return answer

    options = PredictOptions(model=body.name, **dict(body.config or ()), **asked)
    x = as_rows(body.input, served.model.card.inputs, "indices")
    return await predictor_of(request).predict(served, x, options, write)


def _applied(derivatives: Array, **vectors: list[float]) -> Any:
    """The derivatives, with their last axes summed against the vectors in turn."""
    for name, vector in vectors.items():
        if len(vector) != derivatives.shape[-1]:
            raise InvalidInput(f"{name} has {len(vector)} value(s), but the model needs {derivatives.shape[-1]}")
        with np.errstate(all="ignore"):
            derivatives = derivatives @ np.array(vector)
    if not np.isfinite(derivatives).all():
        raise InvalidInput(f"the product is not finite: {' or '.join(vectors)} is too large")
    return derivatives.tolist()
