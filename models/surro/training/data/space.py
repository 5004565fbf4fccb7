"""Where a target's inputs may lie. Every point that training draws comes through here, from the unit cube."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.stats import qmc

from surro.arrays import Array, Indices, Mask
from surro.model.domain import FailureRegion
from surro.targets.definition import Input, Target
from surro.targets.source import box
from surro.training.data.statistics import is_log_spread, survey

WIDE_RATIO = 20  # of a range's ends, from which its small end needs a logarithm to be seen


@dataclass(frozen=True)
class Space:
    inputs: list[Input]
    low: Array  # (inputs,)
    high: Array
    log: Mask  # the inputs that are drawn log-uniformly
    log_origins: Array  # for an input whose logarithm is worth seeing, the point that it is taken from; otherwise NaN
    failures: FailureRegion | None = None

    @classmethod
    def of(cls, target: Target, rows: Array | None = None) -> Self:
        """`rows` are a table's inputs."""
        columns = [None] * len(target.inputs) if rows is None else survey(rows).T
        origins = [_log_origin(column, values) for column, values in zip(target.inputs, columns, strict=True)]
        log = np.array([column.scale == "log" for column in target.inputs])
        return cls(target.inputs, *box(target), log, np.array(origins))

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def varying(self) -> Indices:
        return np.flatnonzero(self.low < self.high)

    @property
    def is_continuous(self) -> bool:
        return not any(column.categories for column in self.inputs)

    @property
    def spread_out(self) -> Self:
        """The same with every wide input drawn log-uniformly, so that points reach its small end too."""
        return replace(self, log=self.log_origins == 0)

    def crowding(self, x: Array) -> Array:
        """The density of `spread_out`'s points at x, over that of this space's own."""
        wide = (self.log_origins == 0) & ~self.log
        low, high = self.low[wide], self.high[wide]
        return np.asarray(np.abs((high - low) / (x[:, wide] * np.log(high / low))).prod(axis=1))

    def place(self, unit: Array) -> Array:
        """From the unit cube."""
        low, high, log = self.low, self.high, self.log
        x = low + unit * (high - low)
        if log.any():
            start, stop = np.log(np.abs([low[log], high[log]]))
            x[:, log] = np.sign(low[log]) * np.exp(start + unit[:, log] * (stop - start))
        return np.where(unit >= 1, high, np.where(unit <= 0, low, np.clip(x, low, high)))

    def locate(self, x: Array) -> Array:
        """The inverse of `place`."""
        low, high, t = (np.log(np.abs(v), out=v.copy(), where=self.log) for v in (self.low, self.high, x))
        return np.asarray(np.clip((t - low) / np.where(high == low, 1, high - low), 0, 1))

    def uniform(self, count: int, rng: np.random.Generator) -> Array:
        """Independent points from the distribution on which errors are measured."""
        return self.place(rng.random((count, len(self))))

    def allows(self, x: Array) -> Mask:
        """The points at which the function is thought to have a value."""
        return ~self.failures.excludes(x) if self.failures else np.ones(len(x), dtype=np.bool_)


def _log_origin(column: Input, values: Array | None) -> float:
    """The one rule for the logarithms of inputs: a declared scale, a wide range, or rows that crowd its small end."""
    (low, high), (small, large) = column.bounds, sorted(map(abs, column.bounds))
    if column.scale or column.categories or low == high:
        return 0.0 if column.scale == "log" and low < high else np.nan
    one_sign = low > 0 or high < 0
    # Rows that are drawn from zero up also have a wide range, with its small end about one gap from zero.
    clear_of_zero = values is None or small > large / min(len(values) / 2, 1000)
    if one_sign and small <= large / WIDE_RATIO and clear_of_zero:
        return 0.0
    if values is None or not values.any():
        return np.nan
    if low == 0 and values.mean() < 0.1 * high:  # such as a count or a dose
        origin = -float(np.median(values[values > 0])) / 4
        return origin if is_log_spread(values - origin) else np.nan
    return 0.0 if one_sign and is_log_spread(values) else np.nan


def sobol(count: int, inputs: int, rng: np.random.Generator) -> Array:
    """(count, inputs) in the unit cube. Any first part of them is evenly spread too."""
    return qmc.Sobol(inputs, rng=rng).random_base2(max(count - 1, 1).bit_length())[:count]


def toward_edges(unit: Array) -> Array:
    """Chebyshev's spacing: denser at the faces, where a fit's errors are largest."""
    return np.asarray((1 - np.cos(np.pi * unit)) / 2)


def on_faces(unit: Array, rng: np.random.Generator) -> Array:
    """The same points with some coordinates, and for many points all, moved to the nearer face."""
    return np.where(rng.random(unit.shape) < rng.uniform(0, 1.5, (len(unit), 1)), unit.round(), unit)


def near_faces(count: int, inputs: int, rng: np.random.Generator) -> Array:
    """Most coordinates are just inside a face, where a root or a logarithm is steepest."""
    unit, depth = rng.random((count, inputs)), 10 ** rng.uniform(-4, -1, (count, inputs))
    return np.where(rng.random(unit.shape) < 0.7, np.abs(unit.round() - depth), unit)
