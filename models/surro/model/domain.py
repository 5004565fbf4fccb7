"""Where a model may be trusted."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from surro.arrays import Array, Mask
from surro.model.network import Tensors

Reason = Literal["range", "far_from_data", "failure_region"]


@dataclass(frozen=True)
class Domain:
    low: Array  # (inputs,)
    high: Array

    @property
    def is_box(self) -> bool:
        """Whether the ranges are all that there is to check."""
        return True

    def gaps(self, x: Array) -> dict[Reason, Mask]:
        """For each reason other than `range` that this domain has, the rows of x to which it applies."""
        return {}

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"low": self.low, "high": self.high}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        return cls(np.asarray(tensors["low"]), np.asarray(tensors["high"]))
