"""Conformal prediction intervals: the prediction, plus or minus a multiple of the error that is usual at that point.

A table's also widen away from its rows, and by the errors on new runs or levels as a query leaves the known ones.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput
from surro.model.domain import Balls, flat, nested
from surro.model.network import Encoder, Network, Tensors, section

USUAL_LEVEL = 0.95
_WIDEST = 200.0  # as a logarithm, so that a relative bound stays finite
UNTESTED = 3  # usual distances from the rows, past which held-out errors say nothing
_RISE = 4  # a gap's error is reached in full at a quarter of the usual distance between groups


@dataclass(frozen=True)
class Distance:
    """From the nearest of some points, as a multiple of the usual distance between them."""

    encoder: Encoder
    points: Balls  # of radius 0
    usual: Array  # (1,)

    def __call__(self, x: Array) -> Array:
        """(rows, 1)."""
        return np.asarray(np.sqrt(np.maximum(-self.points.depth(self.encoder(x)), 0))[:, None] / self.usual)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self | None:
        return cls(**nested(tensors, encoder=Encoder, points=Balls)) if tensors else None


@dataclass(frozen=True)
class Gap:
    """The further error of a query that is on none of a table's runs, or between a column's levels."""

    distance: Distance | None  # from those; None if the inputs do not tell them apart
    size: Array  # (outputs,): at the usual level

    def __call__(self, x: Array) -> Array:
        far = self.distance(x) if self.distance else np.ones((len(x), 1))
        return np.asarray(np.clip(_RISE * far, 0, np.maximum(far, 1)) * self.size)


@dataclass(frozen=True)
class Intervals:
    """A held-out point's score is its error over its spread. Of n such scores, a new point's is at most the
    ⌈(n + 1) · level⌉-th smallest with probability `level` (Lei and others, 2018).
    """

    spread: Network  # a point's inputs, followed by its predicted outputs -> the usual size of each output's error
    relative: Mask  # (outputs,): whether errors are those of the output's logarithm
    ranks: Indices  # (kept,): rising from 1 to n
    scores: Array  # (kept, outputs): the scores of those ranks
    rows: Distance | None = None  # from a table's rows
    drift: Array | None = None  # (outputs,): added for each usual distance past those that were tested
    gaps: tuple[Gap, ...] = ()
    levels: Array | None = None  # as a domain's: nothing is known of the error between them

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
        if self.rows and self.drift is not None:
            far = self.rows(x)
            half = half * np.maximum(far, 1) + np.maximum(far - UNTESTED, 0) * self.drift
        if self.gaps:
            ratio = NormalDist().inv_cdf((1 + level) / 2) / NormalDist().inv_cdf((1 + USUAL_LEVEL) / 2)
            half = np.hypot.reduce([half, *(ratio * gap(x) for gap in self.gaps)])
        lower, upper = y - half, y + half
        if self.relative.any():
            factor = np.exp(np.sign(y) * np.minimum(half, _WIDEST) * self.relative)
            lower, upper = np.where(self.relative, y / factor, lower), np.where(self.relative, y * factor, upper)
        return lower, upper

    def tensors(self) -> dict[str, NDArray[Any]]:
        spread = {f"spread.{name}": array for name, array in self.spread.tensors().items()}
        gaps = {f"gaps.{k}.{name}": array for k, gap in enumerate(self.gaps) for name, array in flat(gap).items()}
        return flat(self, skip=("spread", "gaps")) | spread | gaps

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        spread = Network.from_tensors(section(tensors, "spread"))
        relative, ranks, scores = tensors["relative"], tensors["ranks"], tensors["scores"]
        if scores.shape != ranks.shape + relative.shape or relative.shape != spread.decoder.centre.shape:
            raise ValueError("the intervals' arrays do not fit together")
        own = [section(tensors, f"gaps.{k}") for k in range(sum(name.endswith(".size") for name in tensors))]
        gaps = tuple(Gap(Distance.from_tensors(section(gap, "distance")), gap["size"]) for gap in own)
        rows = Distance.from_tensors(section(tensors, "rows"))
        return cls(spread, relative, ranks, scores, rows, tensors.get("drift"), gaps, tensors.get("levels"))
