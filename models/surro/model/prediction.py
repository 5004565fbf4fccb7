"""What is asked of a model and what it answers, whether it is local or behind the service."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from surro.arrays import Array, Indices

Policy = Literal["reject", "allow", "clip"]
Format = Literal["torchscript", "onnx", "c"]

SUFFIXES: dict[Format, str] = {"torchscript": ".pt", "onnx": ".onnx", "c": ".c"}


def format_named_by(path: str | os.PathLike[str]) -> Format | None:
    return next((format for format, suffix in SUFFIXES.items() if Path(path).suffix.lower() == suffix), None)


@dataclass(slots=True)
class Prediction:
    """Every array's first axis is the rows, even when one row was given."""

    outputs: Array  # (rows, columns)
    out_of_domain_rows: Indices
    labels: list[str] | None = None
    jacobian: Array | None = None  # (rows, columns, inputs)
    hessian: Array | None = None  # (rows, columns, inputs, inputs)
    lower: Array | None = None  # (rows, columns)
    upper: Array | None = None
