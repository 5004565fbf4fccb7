"""Encoders and decoders that bring inputs and outputs to a size near 1."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from surro.arrays import Array, Mask
from surro.model.network import AFFINE, LOG, Decoder, Encoder


@dataclass(frozen=True)
class Feature:
    """One row of an `Encoder`."""

    source: int
    kind: int = AFFINE
    origin: float = 0.0
    centre: float = 0.0
    scale: float = 1.0


def ranged(source: int, low: float, high: float, log_origin: float | None = None) -> Feature:
    """The feature that maps [low, high] onto [-1, 1], linearly or by the logarithm of the distance from an origin."""
    if log_origin is not None:
        low, high = np.log(np.abs([low - log_origin, high - log_origin]))
    scale = 2 / (high - low) if abs(high - low) > 1e-307 else 0.0  # or it would overflow
    return Feature(source, AFFINE if log_origin is None else LOG, log_origin or 0.0, low + (high - low) / 2, scale)


def encoder(features: Iterable[Feature]) -> Encoder:
    source, kind, origin, centre, scale = np.array([astuple(f) for f in features], dtype=np.float64).reshape(-1, 5).T
    return Encoder(source.astype(np.int64), kind.astype(np.int64), origin.copy(), centre.copy(), scale.copy())


def one_sign(y: Array) -> Array:
    """For each column, 1 if it is positive throughout, -1 if negative throughout, and otherwise 0."""
    return np.asarray((y > 0).all(axis=0), dtype=np.float64) - (y < 0).all(axis=0)


def rms(values: Array) -> Array:
    """Each column's root mean square, with no overflow or underflow on the way."""
    largest = np.abs(values).max(axis=0)
    return np.asarray(largest * np.sqrt(np.square(values / np.where(largest > 0, largest, 1)).mean(axis=0)))


@np.errstate(all="ignore")
def rests_on_few(values: Array, few: int) -> Mask:
    """For each column, whether its mean square is in effect that of so few rows."""
    return np.asarray(((values / rms(values)) ** 4).mean(axis=0) > len(values) / few)


def mean_and_deviation(y: Array) -> tuple[Array, Array]:
    """Of each column. A constant column has exactly its value and 0."""
    mean = y[0] + ((y - y[0]) / len(y)).sum(axis=0)
    return mean, rms(y - mean)


def standardising(y: Array, log: Mask | bool = False) -> Decoder:
    """The decoder under which these outputs, or the logarithms of those chosen, have mean 0 and deviation 1."""
    sign = one_sign(y) * log
    plain = Decoder(np.zeros(len(sign)), np.ones(len(sign)), sign)
    return Decoder(*mean_and_deviation(plain.inverse(y)), sign)
