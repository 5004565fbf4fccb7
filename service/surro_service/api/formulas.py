"""Formulas without training: checking one as it is typed, and evaluating those that a version was trained on."""

import math
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body
from pydantic import Field

from surro.errors import InvalidInput, TooLarge
from surro.schema import Document, Label, Number
from surro.targets.definition import MAX_FORMULA_INPUTS
from surro.targets.formula import Formula
from surro_service.api.models import ModelName, Version
from surro_service.api.parameters import KNOWN_QUERY, TheStore
from surro_service.api.route_policy import RoutePolicy

MAX_ROWS = 10_000
MAX_OPERATIONS = 50_000_000  # about a second of a formula's slowest functions

router = APIRouter(dependencies=[KNOWN_QUERY])


class Draft(Document):
    formula: str
    inputs: Annotated[list[Label], Field(max_length=MAX_FORMULA_INPUTS)]


class Points(Document):
    inputs: Annotated[list[list[Number]], Field(min_length=1, max_length=MAX_ROWS)]
    """Rows, each in the order of the model's inputs."""


class Truth(Document):
    outputs: list[list[float | None]]
    """Null where a formula has no finite value. A class is its index."""


@router.post("/formulas/check", summary="Check a formula", tags=["targets"], status_code=204)
def check_formula(draft: Annotated[Draft, Body(examples=[{"formula": "0.6 * v^2", "inputs": ["v"]}])]) -> None:
    """Nothing is stored. A 422 gives the `position` of the fault, from 1."""
    Formula.parse(draft.formula, draft.inputs)


@router.post("/models/{name}/versions/{version}/truth", summary="Evaluate a version's formulas", tags=["models"])
@RoutePolicy(refreshes_cache=True)
def evaluate_formulas(
    name: ModelName, version: Version, points: Annotated[Points, Body(examples=[{"inputs": [[0, 1]]}])], store: TheStore
) -> Truth:
    """The true values to hold predictions against. 422 for a model of a table or of a Python function."""
    target = store.models.card(name, version).target
    if target.kind != "formula":
        raise InvalidInput(f"version {version} of {name!r} has no formula; its /samples hold the true values known")
    for at, row in enumerate(points.inputs):
        if len(row) != len(target.inputs):
            raise InvalidInput(f"inputs: row {at} has {len(row)} values, and the model has {len(target.inputs)} inputs")
    formulas = target.formulas()
    most = MAX_OPERATIONS // sum(len(formula.program) for formula in formulas)
    if len(points.inputs) > most:
        raise TooLarge(f"inputs: these formulas are so long that the limit is {most:,} rows")
    x = np.array(points.inputs)
    y = np.column_stack([formula(x) for formula in formulas])
    return Truth(outputs=[[value if math.isfinite(value) else None for value in row] for row in y.tolist()])
