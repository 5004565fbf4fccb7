"""Where a model may be trusted: within its ranges, near its data, and away from where its function failed."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from surro.arrays import Array, Mask
from surro.model.network import Encoder, Tensors, section

Reason = Literal["range", "far_from_data", "failure_region"]

STRIDE = 4.0  # features lie in [-1, 1]; shifted this far apart, all of them can be searched in one sorted array
_PAIRS = 1 << 17  # of a row and a stored point at a time: bounds memory, and stays in cache


@dataclass(frozen=True)
class Balls:
    centres: Array  # (balls, dimensions)
    radii: Array  # (balls,)

    @cached_property
    def _plane(self) -> tuple[Array, Array]:
        """r² - |z - c|² = 2 c·z + (r² - |c|²) - |z|², which is one matrix product for all the balls."""
        return np.ascontiguousarray(2 * self.centres.T), self.radii**2 - np.square(self.centres).sum(axis=1)

    def depth(self, z: Array) -> Array:
        """For each row, the largest r² - |z - c|² of any ball. With radii of 0, minus the least squared distance."""
        slopes, offsets = self._plane
        best, rows = np.empty(len(z)), max(1, _PAIRS // len(offsets))
        for start in range(0, len(z), rows):
            pairs = z[start : start + rows] @ slopes
            pairs += offsets
            pairs.max(axis=1, out=best[start : start + rows])
        return np.asarray(best - np.einsum("ij,ij->i", z, z))

    @cached_property
    def _widest(self) -> "Balls":
        chosen = np.argsort(-self.radii)[:64]
        return Balls(self.centres[chosen], self.radii[chosen])

    def hold(self, z: Array) -> Mask:
        if len(z) < 32:
            return self.depth(z) >= 0
        held = self._widest.depth(z) >= 0  # with several inputs, this settles most rows at a fraction of the cost
        held[~held] = self.depth(z[~held]) >= 0
        return held


@dataclass(frozen=True)
class Cover:
    """The space around a table's rows: the balls about them, cut down to the slabs that hold them all.

    A slab stands for a linear relation that the rows obey. A bridge spans two neighbouring levels of a column, and a
    value on it counts as the nearer level, so that the inside of a grid's cell is as good as its corners.
    """

    encoder: Encoder
    balls: Balls  # among the features
    bridges: Array  # (2, bridges): their starts and their ends, sorted, with feature i shifted by i · STRIDE
    middle: Array  # (inputs,)
    normals: Array  # (inputs, slabs): a slab is where |(x - middle) · normal| <= 1

    def excludes(self, x: Array) -> Mask:
        z = self.encoder(x)
        far = ~self.balls.hold(z)
        if self.bridges.size and far.any():
            far[far] = ~self.balls.hold(self._at_levels(z[far]))
        if self.normals.size:
            far |= np.abs((x - self.middle) @ self.normals).max(axis=1) > 1
        return far

    def _at_levels(self, z: Array) -> Array:
        shifted = z + STRIDE * np.arange(z.shape[1])
        start, end = self.bridges[:, np.searchsorted(self.bridges[1, :-1], shifted)]
        below, above = shifted - start, end - shifted
        return np.where((below > 0) & (above > 0), np.where(below < above, z - below, z + above), z)


@dataclass(frozen=True)
class FailureRegion:
    """The points that are nearer to one of a group of failed calls than to any call that worked."""

    encoder: Encoder
    projection: Array  # (features, directions): distance counts only along the directions that bear on failing
    failed: Balls  # points, as balls of radius 0
    worked: Balls

    def excludes(self, x: Array) -> Mask:
        z = self.encoder(x) @ self.projection
        return self.failed.depth(z) > self.worked.depth(z)


@dataclass(frozen=True)
class Domain:
    low: Array  # (inputs,)
    high: Array
    cover: Cover | None = None
    failures: FailureRegion | None = None
    levels: Array | None = None  # (2, inputs): the only two levels of an input, between which nothing is known; or NaN

    @property
    def is_box(self) -> bool:
        """Whether the ranges are all that there is to check."""
        return self.cover is None and self.failures is None and self.levels is None

    def gaps(self, x: Array) -> dict[Reason, Mask]:
        """For each reason other than `range` that this domain has, the rows of x to which it applies.

        A row beyond the ranges is judged at the nearest point within them.
        """
        if self.is_box:
            return {}
        x = np.minimum(np.maximum(x, self.low), self.high)
        parts: dict[Reason, Cover | FailureRegion | None] = {
            "far_from_data": self.cover,
            "failure_region": self.failures,
        }
        found = {reason: part.excludes(x) for reason, part in parts.items() if part}
        if self.levels is not None:
            between = off_levels(x, self.levels).any(axis=1)
            found["far_from_data"] = np.asarray(between | found.get("far_from_data", False))
        return found

    def tensors(self) -> dict[str, NDArray[Any]]:
        return flat(self)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        cover, failures = section(tensors, "cover"), section(tensors, "failures")
        domain = cls(
            np.asarray(tensors["low"]),
            np.asarray(tensors["high"]),
            Cover(**nested(cover, encoder=Encoder, balls=Balls)) if cover else None,
            FailureRegion(**nested(failures, encoder=Encoder, failed=Balls, worked=Balls)) if failures else None,
            tensors.get("levels"),
        )
        domain.gaps(domain.low[None])  # arrays that do not fit together fail now, and not at a prediction
        return domain


def off_levels(x: Array, levels: Array) -> Mask:
    """(rows, inputs): the values between their input's two levels, or off its only one; rounding aside."""
    low, high = levels
    between = np.minimum(x - low, high - x) > 1e-6 * (high - low)
    return np.asarray(between | ((low == high) & (np.abs(x - low) > 1e-6 * np.abs(low))))


def flat(whole: Any, skip: tuple[str, ...] = ()) -> dict[str, NDArray[Any]]:
    """A dataclass's arrays, with those of a dataclass inside it named `<field>.<its field>`."""
    named = {}
    for field in (field for field in fields(whole) if field.name not in skip):
        if isinstance(part := getattr(whole, field.name), np.ndarray):
            named[field.name] = part
        elif part is not None:
            named |= {f"{field.name}.{name}": array for name, array in flat(part).items()}
    return named


def nested(tensors: Tensors, **kinds: type) -> dict[str, Any]:
    arrays = {name: array for name, array in tensors.items() if "." not in name}
    return arrays | {name: kind(**section(tensors, name)) for name, kind in kinds.items()}
