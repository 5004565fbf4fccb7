"""How far a value may pass a bound and still be on it, as `exp(log(10))` passes 10."""

import numpy as np

from surro.arrays import Array

_SINGLE = 2.0**-22  # of the bound: two steps of float32
_DOUBLE = 2.0**-46  # 64 steps of float64, for a sum that should cancel
_SHARE = 1e-6  # of the range, since float32 may not resolve a narrow range that is far from zero


def widened(low: Array, high: Array) -> tuple[Array, Array]:
    """The ranges with room for rounding.

    The room goes by each bound's own size, so that 0 is not taken for 1e-9 in a range from 1e-9 to 1. A bound of zero
    has no size, and a constant no range: these get float64's rounding alone.
    """
    bounds, span = np.array([low, high]), high - low
    room = np.minimum(np.where(bounds == 0, _DOUBLE * span, _SINGLE * np.abs(bounds)), _SHARE * span)
    room = np.where(span == 0, _DOUBLE * np.abs(bounds), room)
    largest = np.finfo(np.float64).max
    with np.errstate(over="ignore"):
        return np.maximum(low - room[0], -largest), np.minimum(high + room[1], largest)


def snapped(x: Array, low: Array, high: Array) -> Array:
    """x, with each value that passes a bound only by rounding put on that bound."""
    lowest, highest = widened(low, high)
    return np.where((x >= lowest) & (x <= highest), x.clip(low, high), x)
