"""Calls to a Python function that have been paid for, and where they are kept."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import safetensors.numpy

from surro.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Evaluations:
    x: Array  # (points, inputs)
    y: Array  # (points, outputs); NaN throughout where the call failed
    seconds: Array  # (points,)
    errors: list[str]  # of each point; empty where there was none

    def __len__(self) -> int:
        return len(self.x)

    @property
    def failed(self) -> Mask:
        return np.asarray(np.isnan(self.y[:, 0]))

    def take(self, rows: Indices) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.seconds[rows], [self.errors[row] for row in rows])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        x, y, seconds = (np.concatenate(arrays) for arrays in zip(*((p.x, p.y, p.seconds) for p in parts), strict=True))
        return cls(x, y, seconds, [error for part in parts for error in part.errors])

    def to_bytes(self) -> bytes:
        errors = np.frombuffer(json.dumps(self.errors).encode(), dtype=np.uint8)
        return safetensors.numpy.save({"x": self.x, "y": self.y, "seconds": self.seconds, "errors": errors})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors = safetensors.numpy.load(data)
        return cls(tensors["x"], tensors["y"], tensors["seconds"], json.loads(tensors["errors"].tobytes()))


class EvaluationStore(Protocol):
    """One job's view of the lasting record of one function's evaluations."""

    def claim(self) -> bool:
        """Try to become the only job that calls this function, until `release`."""

    def release(self) -> None: ...

    def read(self) -> tuple[list[Evaluations], int]:
        """What is stored, oldest first, and how many calls this job began before it was interrupted."""

    def write(self, arrived: Evaluations | None, calls: int) -> None:
        """Store what has arrived, and add to this job's count of calls."""

    def discard(self) -> None:
        """Drop every stored evaluation: the function has changed."""
