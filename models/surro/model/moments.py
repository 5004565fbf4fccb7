"""The sign, size and spread of each column of values, at any magnitude."""

import numpy as np

from surro.arrays import Array

_ROUNDING = 16 * np.finfo(np.float64).eps  # of a value: what a few hundred operations leave
_CANCELLED, _FEW_VALUES = 1e-10, 32  # subtracting large terms leaves more, but in a few steps


def one_sign(y: Array) -> Array:
    """For each column, 1 if it is positive throughout, -1 if negative throughout, and otherwise 0."""
    return np.asarray((y > 0).all(axis=0), dtype=np.float64) - (y < 0).all(axis=0)


def rms(values: Array) -> Array:
    """Each column's root mean square, with no overflow or underflow on the way."""
    largest = np.abs(values).max(axis=0)
    return np.asarray(largest * np.sqrt(np.square(values / np.where(largest > 0, largest, 1)).mean(axis=0)))


def mean_and_deviation(y: Array) -> tuple[Array, Array]:
    """Of each column. A constant column has exactly its value, and no deviation even with rounding errors."""
    mean = y[0] + ((y - y[0]) / len(y)).sum(axis=0)
    size = rms(y - mean)
    for j in np.flatnonzero((size > 0) & (size <= _CANCELLED * np.abs(mean))):
        if size[j] <= _ROUNDING * abs(mean[j]) or len(np.unique(y[:, j])) <= min(_FEW_VALUES, len(y) / 2):
            size[j] = 0
    return mean, size
