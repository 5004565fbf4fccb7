"""Points in a target's box."""

import numpy as np
from scipy.stats import qmc

from surro.arrays import Array
from surro.targets.definition import Target
from surro.targets.source import box


def sobol(count: int, inputs: int, rng: np.random.Generator) -> Array:
    """(count, inputs) in the unit cube. Any first part of them is evenly spread too."""
    return qmc.Sobol(inputs, rng=rng).random_base2(max(count - 1, 1).bit_length())[:count]


def toward_edges(unit: Array) -> Array:
    """Chebyshev's spacing: denser at the faces, where a fit's errors are largest."""
    return np.asarray((1 - np.cos(np.pi * unit)) / 2)


def place(target: Target, unit: Array) -> Array:
    """From the unit cube to the box: uniformly, or log-uniformly for an input declared `log`."""
    low, high = box(target)
    x = low + unit * (high - low)
    log = np.array([column.scale == "log" for column in target.inputs])
    x[:, log] = np.exp(np.log(low[log]) + unit[:, log] * (np.log(high[log]) - np.log(low[log])))
    return np.where(unit >= 1, high, np.clip(x, low, high))


def uniform(target: Target, count: int, rng: np.random.Generator) -> Array:
    """Independent points from the distribution on which errors are measured."""
    return place(target, rng.random((count, len(target.inputs))))
