"""Monotone changes of variable under which a function may be simpler."""

from dataclasses import dataclass

import numpy as np

from surro.arrays import Array


def bend(u: Array, amount: Array) -> tuple[Array, Array]:
    """[0, 1] onto itself, and the derivative with respect to `amount`.

    It is the logarithm of the distance from a point outside: of the input itself when amount = ln(high / low).
    """
    amount = np.where(np.abs(amount) < 1e-6, 1e-6, amount)
    bent = np.log1p(np.expm1(amount) * u) / amount
    return bent, (np.exp(amount) * u / (1 + np.expm1(amount) * u) - bent) / amount


@dataclass(frozen=True)
class BoxCox:
    """(vᵖ - 1) / p of v = (y - origin) / unit, which is positive. The power 1 is linear, and 0 the logarithm."""

    origin: float
    unit: float

    @classmethod
    def of(cls, y: Array) -> "BoxCox":
        """The origin is 0 for values of one sign, unless they are so far from it that powers would hardly bend them."""
        low, high = y.min(), y.max()
        span = high - low
        if 0 < low < 20 * span or -20 * span < high < 0:
            return cls(0.0, float(np.sign(low) * np.exp(np.log(np.abs(y)).mean())))
        origin = low - span / 2
        return cls(float(origin), float(np.exp(np.log(y - origin).mean())))

    def logs(self, y: Array) -> Array:
        return np.asarray(np.log((y - self.origin) / self.unit))

    def __call__(self, y: Array, power: float) -> tuple[Array, Array]:
        """The warped values, and their derivative with respect to the power."""
        power, logs = _nonzero(power), self.logs(y)
        warped = np.expm1(power * logs) / power
        return warped, (logs * np.exp(power * logs) - warped) / power

    def inverse(self, z: Array, power: float) -> Array:
        power = _nonzero(power)
        if power == 1:
            return self.origin + self.unit * (1 + z)
        return np.asarray(self.origin + self.unit * np.exp(np.log1p(np.maximum(power * z, 1e-12 - 1)) / power))


def _nonzero(power: float) -> float:
    return power if abs(power) > 1e-7 else 1e-7
