"""Points in a target's box."""

import numpy as np
from scipy.stats import qmc

from surro.arrays import Array, Mask
from surro.targets.definition import Target
from surro.targets.source import Function, Table, box

WIDE_RATIO = 20


def sobol(count: int, inputs: int, rng: np.random.Generator) -> Array:
    """(count, inputs) in the unit cube. Any first part of them is evenly spread too."""
    return qmc.Sobol(inputs, rng=rng).random_base2(max(count - 1, 1).bit_length())[:count]


def toward_edges(unit: Array) -> Array:
    """Chebyshev's spacing: denser at the faces, where a fit's errors are largest."""
    return np.asarray((1 - np.cos(np.pi * unit)) / 2)


def on_faces(unit: Array, rng: np.random.Generator) -> Array:
    """The same points with some coordinates, and for many points all, moved to the nearer face."""
    return np.where(rng.random(unit.shape) < rng.uniform(0, 1.5, (len(unit), 1)), unit.round(), unit)


def spread_out(target: Target) -> Target:
    """The target with a log scale on each input that spans a wide ratio, so that points reach its small end too."""
    inputs = [
        column.model_copy(update={"scale": "log"}) if column.scale is None and _is_wide(*column.bounds) else column
        for column in target.inputs
    ]
    return target.model_copy(update={"inputs": inputs})


def _is_wide(low: float, high: float) -> bool:
    return 0 < low <= high / WIDE_RATIO or low / WIDE_RATIO <= high < 0


def place(target: Target, unit: Array) -> Array:
    """From the unit cube to the box: uniformly, or log-uniformly for an input declared `log`."""
    low, high = box(target)
    x = low + unit * (high - low)
    if (log := _is_log(target)).any():
        start, stop = np.log(np.abs([low[log], high[log]]))
        x[:, log] = np.sign(low[log]) * np.exp(start + unit[:, log] * (stop - start))
    return np.where(unit >= 1, high, np.where(unit <= 0, low, np.clip(x, low, high)))


def locate(target: Target, x: Array) -> Array:
    """The inverse of `place`."""
    low, high, t = (np.log(np.abs(v), out=v.copy(), where=_is_log(target)) for v in (*box(target), x))
    return np.asarray(np.clip((t - low) / (high - low), 0, 1))


def _is_log(target: Target) -> Mask:
    return np.array([column.scale == "log" for column in target.inputs])


def uniform(target: Target, count: int, rng: np.random.Generator) -> Array:
    """Independent points from the distribution on which errors are measured."""
    return place(target, rng.random((count, len(target.inputs))))


def valued(function: Function, x: Array) -> Table:
    """Those of the points at which the function has a value, and the values."""
    y = function.evaluate(x)
    finite = np.isfinite(y).all(axis=1)
    return Table(function.target, x[finite], y[finite])
