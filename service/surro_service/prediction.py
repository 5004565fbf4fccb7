"""What `/predict` is asked and what it answers. Light to import, since the client uses the same types."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from surro.schema import Document, Integer, Name, Number
from surro_service.documents import MAX_INTEGER

NPY = "application/x-npy"
MAX_ROWS = 1_000_000
MAX_BYTES = 128 << 20
MAX_VALUES = MAX_BYTES // 8  # in a request, and in an answer

Rows = list[list[float]] | list[dict[str, float]]


class PredictOptions(Document):
    """All of a request but its rows. With a binary body, these are the query's parameters."""

    model: Name
    version: Annotated[Integer, Field(ge=1, le=MAX_INTEGER)] | None = None
    """By default, the current one."""
    out_of_domain: Literal["reject", "allow", "clip"] = "reject"
    """`allow` answers anyway. `clip` clips to the ranges, and still refuses a row for any other reason."""
    jacobian: StrictBool = False
    hessian: StrictBool = False
    interval: Annotated[Number, Field(gt=0, lt=1)] | None = None
    """A level such as 0.95, which adds `lower` and `upper`."""


class PredictRequest(PredictOptions):
    inputs: list[list[float | str]] | list[dict[str, float | str]]
    """Rows, each a list in the order of the model's inputs or an object by name. A category is its text."""


class PredictAnswer(Document):
    model: str
    version: int
    outputs: Rows
    """Lists or objects, as the inputs were. A classifier has one probability for each class."""
    labels: list[str] | None = None
    """A classifier's most probable class for each row."""
    out_of_domain_rows: list[int] | None = None
    """With `allow` and `clip`; from 0."""
    jacobian: list[list[list[float]]] | None = None
    """`[row][output][input]`, in the user's units."""
    hessian: list[list[list[list[float]]]] | None = None
    """`[row][output][input][input]`, in the user's units."""
    lower: Rows | None = None
    upper: Rows | None = None
    tolerance_met: Literal[False] | None = None
    """Present only when the version missed its goal."""
