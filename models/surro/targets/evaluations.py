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

    @property
    def valued(self) -> Self:
        return self.take(np.flatnonzero(~self.failed))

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


@dataclass(frozen=True)
class Series:
    """Evaluations that were made while a function behaved in one way."""

    id: str
    evaluations: Evaluations  # oldest first
    vouched: bool = True  # whether they are known to come from this very code


@dataclass(frozen=True)
class Stored:
    """What a job finds in the store."""

    series: Sequence[Series] = ()  # the last to be used comes first
    before: str | None = None  # the series that was in use before this job first began
    own: str | None = None  # the one that this job was using when it was interrupted
    own_calls: int = 0  # that it had begun by then
    all_calls: int = 0  # of every job


class EvaluationStore(Protocol):
    """One job's view of the lasting record of one function's evaluations."""

    def claim(self) -> bool:
        """Try to become the only job that calls this function, until `release`."""

    def release(self) -> None: ...

    def read(self) -> Stored: ...

    def write(self, series: str | None, arrived: Evaluations | None, calls: int) -> None:
        """Add what has arrived to a series, which is then the one in use, and add to this job's count of calls.

        It must not raise for a fault that may pass: the calls that are running would be lost.
        """
