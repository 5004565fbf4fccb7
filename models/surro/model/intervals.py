"""Conformal prediction intervals: the prediction, plus or minus a multiple of the error that is usual at that point."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput
from surro.model.network import Network, Tensors, section


@dataclass(frozen=True)
class Intervals:
    """A held-out point's score is its error over its spread. Of n such scores, a new point's is at most the
    ⌈(n + 1) · level⌉-th smallest with probability `level` (Lei and others, 2018).
    """

    spread: Network  # a point's inputs, followed by its predicted outputs -> the usual size of each output's error
    relative: Mask  # (outputs,): whether errors are those of the output's logarithm
    ranks: Indices  # (kept,): rising from 1 to n
    scores: Array  # (kept, outputs): the scores of those ranks

    def bounds(self, x: Array, y: Array, level: float) -> tuple[Array, Array]:
        """The lower and upper bounds around the predictions y, each shaped like them."""
        points = int(self.ranks[-1])
        rank = math.ceil((points + 1) * level - 1e-9)
        if rank > points:
            raise InvalidInput(
                f"an interval at level {level} needs {math.ceil(level / (1 - level) - 1e-9)} held-out points, and "
                f"this model has {points}; the highest level that they support is {points}/{points + 1}",
                points=points,
            )
        half = self.scores[np.searchsorted(self.ranks, rank)] * self.spread(np.hstack([x, y]))
        lower, upper = y - half, y + half
        if self.relative.any():
            factor = np.exp(np.sign(y) * half * self.relative)
            lower, upper = np.where(self.relative, y / factor, lower), np.where(self.relative, y * factor, upper)
        return lower, upper

    def tensors(self) -> dict[str, NDArray[Any]]:
        spread = {f"spread.{name}": array for name, array in self.spread.tensors().items()}
        return {**spread, "relative": self.relative, "ranks": self.ranks, "scores": self.scores}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        spread = Network.from_tensors(section(tensors, "spread"))
        relative, ranks, scores = tensors["relative"], tensors["ranks"], tensors["scores"]
        if scores.shape != ranks.shape + relative.shape or relative.shape != spread.decoder.centre.shape:
            raise ValueError("the intervals' arrays do not fit together")
        return cls(spread, relative, ranks, scores)
