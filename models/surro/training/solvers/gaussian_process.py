"""A Gaussian process, perhaps on warped inputs and outputs, tuned by its marginal likelihood.

The covariance is σ² (Σ wₖ kernelₖ + nugget I) about a constant mean, and is the same for every column of values. The
means and σ² have closed forms; the rest is found by L-BFGS on the analytic gradient, under wide normal priors
(Rasmussen and Williams, 2006, chapter 5).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.optimize import Bounds, minimize
from scipy.special import boxcox, inv_boxcox

from surro.arrays import Array, Indices
from surro.errors import TrainingFailed
from surro.training.solvers.kernels import Kernel, normal

_JITTERS = 3e-14 * 10.0 ** np.arange(13)  # from about the rounding error of a kernel's entries, summed along a row
_REACH = 5  # ranges of the known values, beyond which no prediction goes
_BLOCK = 1 << 17  # kernel entries at a time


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

    @np.errstate(over="ignore", invalid="ignore")
    def __call__(self, y: Array, power: float) -> tuple[Array, Array]:
        """The warped values, and their derivative with respect to the power."""
        power, logs = _nonzero(power), self.logs(y)
        warped = np.asarray(boxcox((y - self.origin) / self.unit, power), dtype=np.float64)
        return warped, (logs * np.exp(power * logs) - warped) / power

    def inverse(self, z: Array, power: float) -> Array:
        power = _nonzero(power)
        if power == 1:
            return self.origin + self.unit * (1 + z)
        return np.asarray(self.origin + self.unit * inv_boxcox(np.maximum(power * z, 1e-12 - 1) / power, power))


def _nonzero(power: float) -> float:
    return power if abs(power) > 1e-7 else 1e-7


@dataclass(frozen=True)
class Family:
    """A sum of kernels. Its parameters are the log nugget, the output's power, each input's bend, and then each
    kernel's log weight and own parameters."""

    kernels: tuple[Kernel, ...]
    bent: bool = True  # whether the inputs, which must then lie in the unit cube, are bent
    powered: bool = True  # whether the output's power is learned
    nugget: tuple[float, float, float] = (-14, 10, -36)  # its logarithm's mean, deviation and lower bound

    @cache  # noqa: B019 (families are few, and last)
    def prior(self, inputs: int) -> Array:
        power = normal([1], 1, -2, 3) if self.powered else normal([1], 1, 1, 1)
        own = [normal([self.nugget[0]], *self.nugget[1:], 3), power, normal(np.zeros(inputs * self.bent), 1.5)]
        return np.hstack([*own, *(kernel.prior(inputs) for kernel in self.kernels)])

    @cache  # noqa: B019
    def _starts(self, inputs: int) -> list[int]:
        sizes = [kernel.prior(inputs).shape[1] for kernel in self.kernels]
        return [int(start) for start in np.cumsum([2 + inputs * self.bent, *sizes[:-1]])]

    def split(self, parameters: Array, inputs: int) -> list[tuple[Kernel, float, Array]]:
        """Each kernel with its weight and its own parameters. The weights sum to 1."""
        parts = np.split(parameters, self._starts(inputs))[1:]
        weights = np.exp([part[0] for part in parts])
        return [(k, w, part[1:]) for k, w, part in zip(self.kernels, weights / weights.sum(), parts, strict=True)]


class GaussianProcess:
    """Conditioned on the values y (points, columns) at the points u. Only one column can have a warp."""

    def __init__(
        self,
        family: Family,
        parameters: Array,
        u: Array,
        y: Array,
        warp: BoxCox | None = None,
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        self.family, self.parameters, self.u, self.y, self.warp = family, parameters, u, y, warp
        self.kernels, self._power = family.split(parameters, u.shape[1]), float(parameters[1])
        self._bent, self._by_bend = self._bend(u)
        self._z, self._by_power = warp(y, self._power) if warp else (y, 0 * y)
        self._factor = self._factorise(pulse)
        solved = cho_solve((self._factor, True), np.c_[np.ones(len(y)), self._z], check_finite=False)
        self._ones = solved[:, :1]
        self.mean = solved[:, 1:].sum(axis=0) / self._ones.sum()
        self.coefficients = solved[:, 1:] - self.mean * self._ones
        self.variance = max(float(np.vdot(self._z - self.mean, self.coefficients)) / y.size, 1e-300)

    def __call__(self, u: Array) -> Array:
        blocks = self._blocks(self._bend(u)[0], self._bent)
        return self._unwarped(np.concatenate([block @ self.coefficients for block in blocks]) + self.mean)

    @property
    def noise(self) -> float:
        """Its standard deviation, among the warped values."""
        return float(np.sqrt(self.variance * np.exp(self.parameters[0])))

    @cached_property
    def left_out(self) -> Array:
        """The prediction at each point from all the others (Dubrule, 1983)."""
        precisions = self._inverse.diagonal()[:, None] - self._ones**2 / self._ones.sum()
        return self._unwarped(self._z - self.coefficients / precisions)

    def left_out_together(self, rows: Indices) -> Array:
        """The predictions at these points from all the others."""
        precision = self._inverse[np.ix_(rows, rows)] - self._ones[rows] @ self._ones[rows].T / self._ones.sum()
        return self._unwarped(self._z[rows] - np.linalg.solve(precision, self.coefficients[rows]))

    def posterior(self, u: Array) -> tuple[Array, Array]:
        """For one column: the covariance between these points' values, to first order, and the noise's variance."""
        bent = self._bend(u)[0]
        cross, prior = (np.vstack(list(self._blocks(points, bent))) for points in (self._bent, bent))
        half = solve_triangular(self._factor, cross, lower=True, check_finite=False)
        z, step = (
            np.clip(self.mean + self.coefficients[:, 0] @ cross, self._z.min(), self._z.max()),
            self._z.std() / 1e4,
        )
        slope = np.sqrt(self.variance) * (self._unwarped(z + step) - self._unwarped(z)) / np.ptp(self.y) / step
        return (prior - half.T @ half) * np.outer(slope, slope), (np.exp(self.parameters[0]) + _JITTERS[0]) * slope**2

    def _bend(self, u: Array) -> tuple[Array, Array]:
        return bend(u, self.parameters[2 : 2 + u.shape[1]]) if self.family.bent else (u, u[:, :0])

    def _factorise(self, pulse: Callable[[], None]) -> Array:
        for jitter in _JITTERS:
            matrix = self._covariance(pulse)
            np.fill_diagonal(matrix, matrix.diagonal() * (1 + jitter) + np.exp(self.parameters[0]))
            factor, failed = lapack.dpotrf(matrix, lower=1, overwrite_a=1)
            if not failed and np.isfinite(factor.diagonal()).all():
                return np.asarray(factor)
        raise TrainingFailed("a Gaussian process's covariance could not be factorised")

    def _covariance(self, pulse: Callable[[], None]) -> Array:
        """Its lower triangle, laid out so that LAPACK needs no copy."""
        points = self._bent
        matrix, width = np.zeros((len(points),) * 2, order="F"), max(1, _BLOCK // len(points))
        for start in range(0, len(points), width):
            pulse()
            matrix[start:, start : start + width] = self._kernel(points[start : start + width], points[start:]).T
        return matrix

    def _kernel(self, a: Array, b: Array) -> Array:
        return np.asarray(sum(weight * kernel(own, a, b)[0] for kernel, weight, own in self.kernels))

    def _blocks(self, a: Array, b: Array) -> Iterator[Array]:
        """The covariance of a and b, some rows at a time."""
        return (self._kernel(part, b) for part in np.array_split(a, 1 + len(a) * len(b) // _BLOCK))

    def _unwarped(self, z: Array) -> Array:
        if not self.warp:
            return z
        reach = _REACH * np.ptp(self.y)
        with np.errstate(over="ignore"):
            return np.clip(self.warp.inverse(z, self._power), self.y.min() - reach, self.y.max() + reach)

    @cached_property
    def _inverse(self) -> Array:
        lower = lapack.dpotri(self._factor, lower=1)[0]
        return np.asarray(lower + np.tril(lower, -1).T)


class _Likelihood(GaussianProcess):
    """A process that keeps each kernel's matrix and pull-back."""

    def _covariance(self, pulse: Callable[[], None]) -> Array:
        self._parts = [(weight, *kernel(own, self._bent, self._bent)) for kernel, weight, own in self.kernels]
        return np.asarray(sum(weight * matrix for weight, matrix, _ in self._parts)).T

    def misfit(self, variance: float) -> tuple[float, Array]:
        """Minus the log likelihood, up to a constant, and its gradient, with σ² at its best over all patches."""
        logs, columns = self.warp.logs(self.y).sum() if self.warp else 0.0, self.y.shape[1]
        value = self.y.size / 2 * np.log(variance) + columns * np.log(self._factor.diagonal()).sum()
        by_matrix = (columns * self._inverse - self.coefficients @ (self.coefficients.T / variance)) / 2
        by_bent, parts = np.zeros_like(self._bent), []
        for weight, matrix, pull_back in self._parts:
            by_own, by_points = pull_back(by_matrix)
            by_bent += weight * by_points
            parts.append(weight * np.r_[np.vdot(by_matrix, matrix), by_own])
        total = sum(part[0] for part in parts)
        for part, (_, weight, _) in zip(parts, self.kernels, strict=True):
            part[0] -= weight * total
        by_nugget = np.exp(self.parameters[0]) * by_matrix.trace()
        by_power = np.vdot(self.coefficients, self._by_power) / variance - logs
        by_bends = (by_bent * self._by_bend).sum(axis=0) if self.family.bent else []
        return float(value - (self._power - 1) * logs), np.concatenate([[by_nugget, by_power], by_bends, *parts])


Patches = Sequence[tuple[Array, Array]]  # sets of points with their values, which are taken to be independent


def misfit(family: Family, parameters: Array, patches: Patches, warp: BoxCox | None) -> tuple[float, Array]:
    """Minus the log posterior of the parameters, up to a constant, and its gradient."""
    each = [_Likelihood(family, parameters, u, y, warp) for u, y in patches]
    variance = float(np.average([one.variance for one in each], weights=[one.y.size for one in each]))
    values, gradients = zip(*(one.misfit(variance) for one in each), strict=True)
    mean, deviation, _, _ = family.prior(patches[0][0].shape[1])
    away = (parameters - mean) / deviation
    return sum(values) + float(away @ away) / 2, sum(gradients) + away / deviation


def tuned(
    family: Family,
    start: Array,
    patches: Patches,
    warp: BoxCox | None,
    steps: int,
    stop: Callable[[], bool] = lambda: False,
    precision: float = 1e-6,
) -> tuple[Array, float]:
    """The parameters after about `steps` evaluations of their misfit, or once `stop` says so; and that misfit."""

    def objective(parameters: Array) -> tuple[float, Array]:
        return misfit(family, parameters, patches, warp)

    def check(intermediate_result: object) -> None:
        if stop():
            raise StopIteration

    (u, y), *_ = patches
    low, high = family.prior(u.shape[1])[2:].copy()
    if not warp or len(np.unique(y)) <= 0.9 * y.size:  # stretching tied values is a false gain
        low[1] = high[1] = 1
    found = minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(low, high),
        options={"maxfun": steps, "maxiter": steps, "maxcor": 30, "ftol": float(precision), "maxls": 8},
        callback=check,
    )
    return found.x, float(found.fun)
