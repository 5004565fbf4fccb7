"""`POST /predict`."""

from typing import Any

from fastapi import APIRouter, Request, Response

from surro_service.api import formats
from surro_service.api.predictor import PREDICT_POLICY, predictor_of
from surro_service.prediction import NPY, PredictAnswer, PredictOptions, PredictRequest

router = APIRouter(tags=["predictions"])

_FILE = {NPY: {"schema": {"type": "string", "format": "binary"}}}
_EXAMPLES = {
    "Rows in order": {"model": "sine_ratio", "inputs": [[0, 0], [0.5, 0.25]]},
    "Derivatives": {"model": "sine_ratio", "inputs": [[0, 0]], "jacobian": True, "hessian": True},
    "Clipped to the ranges": {"model": "sine_ratio", "inputs": [[0, 1000]], "out_of_domain": "clip"},
}


def _description() -> dict[str, Any]:
    """What FastAPI cannot see of a route that reads its own body."""
    examples = {name: {"value": value} for name, value in _EXAMPLES.items()}
    json = {"schema": PredictRequest.model_json_schema(), "examples": examples}
    options = PredictOptions.model_json_schema()["properties"]
    query = [
        {"name": name, "in": "query", "description": "Only with a `.npy` body.", "schema": schema}
        for name, field in options.items()
        for schema in [{key: value for key, value in field.items() if key != "default"}]
    ]
    return {"parameters": query, "requestBody": {"required": True, "content": {"application/json": json, **_FILE}}}


@router.post("/predict", responses={200: {"model": PredictAnswer, "content": _FILE}}, openapi_extra=_description())
@PREDICT_POLICY
async def predict(request: Request) -> Response:
    """Evaluates a model on rows of inputs. Train `sine_ratio` first, and the examples work as they stand.

    For bulk work, send a 2-D `.npy` array, with the other fields in the query. The answer is then `.npy` too.
    """
    return await formats.respond(predictor_of(request), request)
