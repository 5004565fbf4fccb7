"""A Gaussian process on warped inputs and outputs, tuned by its marginal likelihood (Rasmussen and Williams, ch. 5).

The covariance is σ² (Σ wₖ kernelₖ + nugget I) about a constant mean. The mean and σ² have closed forms; the rest is
found by L-BFGS on the analytic gradient, under wide normal priors.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.optimize import Bounds, minimize

from surro.arrays import Array
from surro.training.scarce.kernels import Kernel
from surro.training.scarce.warps import BoxCox, bend

LEAST_NUGGET = 3e-14  # about the rounding error of a kernel's entries, summed along a row
_REACH = 5  # ranges of the known values, beyond which no prediction goes
_BLOCK = 1 << 17  # kernel entries at a time


@dataclass(frozen=True)
class Family:
    """A sum of kernels. Its parameters are the log nugget, the output's power, each input's bend, and then each
    kernel's log weight and own parameters."""

    kernels: tuple[Kernel, ...]
    warped: bool = True  # whether the output's power is learned

    def prior(self, inputs: int) -> tuple[Array, Array]:
        means, deviations = [np.r_[-14, 1, np.zeros(inputs)]], [np.r_[10, 1, np.full(inputs, 1.5)]]
        for mean, deviation in (kernel.prior(inputs) for kernel in self.kernels):
            means.append(np.r_[0, mean])
            deviations.append(np.r_[5, deviation])
        return np.concatenate(means), np.concatenate(deviations)

    def split(self, parameters: Array, inputs: int) -> list[tuple[Kernel, float, Array]]:
        """Each kernel with its weight and its own parameters. The weights sum to 1."""
        ends = np.cumsum([1 + len(kernel.prior(inputs)[0]) for kernel in self.kernels])
        parts = np.split(parameters[2 + inputs :], ends[:-1])
        weights = np.exp([part[0] for part in parts])
        return [(k, w, part[1:]) for k, w, part in zip(self.kernels, weights / weights.sum(), parts, strict=True)]


class Process:
    """Conditioned on the values y, which are not all equal, at the points u of the unit cube."""

    def __init__(self, family: Family, parameters: Array, u: Array, y: Array, warp: BoxCox) -> None:
        self.family, self.parameters, self.u, self.y, self.warp = family, parameters, u, y, warp
        self._power, self._bends = float(parameters[1]), parameters[2 : 2 + u.shape[1]]
        self._kernels = family.split(parameters, u.shape[1])
        self._bent, self._by_bend = bend(u, self._bends)
        self._z, self._by_power = warp(y, self._power)
        matrix = self._covariance()
        self._factor = _cholesky(matrix, np.exp(parameters[0]))
        self._ones, weights = cho_solve((self._factor, True), np.c_[np.ones(len(y)), self._z], check_finite=False).T
        self._mean = weights.sum() / self._ones.sum()
        self._weights = weights - self._mean * self._ones
        self._variance = max(float((self._z - self._mean) @ self._weights) / len(y), 1e-300)

    def __call__(self, u: Array) -> Array:
        blocks = self._blocks(bend(u, self._bends)[0], self._bent)
        return self._unwarped(np.concatenate([block @ self._weights for block in blocks]) + self._mean)

    def _covariance(self) -> Array:
        return np.vstack(list(self._blocks(self._bent, self._bent)))

    def _blocks(self, a: Array, b: Array) -> Iterator[Array]:
        """The covariance of a and b, some rows at a time."""
        for part in np.array_split(a, 1 + len(a) * len(b) // _BLOCK):
            yield np.asarray(sum(weight * kernel(own, part, b)[0] for kernel, weight, own in self._kernels))

    def _unwarped(self, z: Array) -> Array:
        span = np.ptp(self.y)
        with np.errstate(over="ignore"):
            return np.clip(
                self.warp.inverse(z, self._power), self.y.min() - _REACH * span, self.y.max() + _REACH * span
            )

    @cached_property
    def _inverse(self) -> Array:
        lower = lapack.dpotri(self._factor, lower=1)[0]
        return np.asarray(lower + np.tril(lower, -1).T)

    @cached_property
    def _precisions(self) -> Array:
        return np.asarray(self._inverse.diagonal() - self._ones**2 / self._ones.sum())

    @cached_property
    def left_out(self) -> Array:
        """The prediction at each point from all the others (Dubrule, 1983)."""
        return self._unwarped(self._z - self._weights / self._precisions)

    @property
    def left_out_variance(self) -> Array:
        return self._slope(self._z) ** 2 / self._precisions

    def posterior(self, u: Array) -> tuple[Array, Array]:
        """The covariance between the outputs at these points, to first order, and the noise's variance."""
        bent = bend(u, self._bends)[0]
        cross, prior = (np.vstack(list(self._blocks(points, bent))) for points in (self._bent, bent))
        half = solve_triangular(self._factor, cross, lower=True, check_finite=False)
        slope = self._slope(self._mean + self._weights @ cross)
        noise = np.exp(self.parameters[0]) + LEAST_NUGGET
        return (prior - half.T @ half) * np.outer(slope, slope), noise * slope**2

    def _slope(self, z: Array) -> Array:
        """What one σ of the process comes to at these values, as a share of the output's range."""
        step = 1e-4 * self._z.std()
        z = np.clip(z, self._z.min(), self._z.max())
        rise = (self._unwarped(z + step) - self._unwarped(z)) / np.ptp(self.y)
        return np.asarray(np.sqrt(self._variance) * rise / step)


class Likelihood(Process):
    """A process that keeps each kernel's matrix and pull-back."""

    def _covariance(self) -> Array:
        self._parts = [(weight, *kernel(own, self._bent, self._bent)) for kernel, weight, own in self._kernels]
        return np.asarray(sum(weight * matrix for weight, matrix, _ in self._parts))

    def misfit(self) -> tuple[float, Array]:
        """Minus the log marginal likelihood of y, up to a constant, and its gradient."""
        logs = self.warp.logs(self.y).sum()
        value = (
            len(self.y) / 2 * np.log(self._variance) + np.log(self._factor.diagonal()).sum() - (self._power - 1) * logs
        )
        by_matrix = (self._inverse - np.outer(self._weights, self._weights / self._variance)) / 2
        by_bent, parts = np.zeros_like(self._bent), []
        for weight, matrix, pull_back in self._parts:
            by_own, by_points = pull_back(by_matrix)
            by_bent += weight * by_points
            parts.append(weight * np.r_[np.vdot(by_matrix, matrix), by_own])
        total = sum(part[0] for part in parts)
        for part, (_, weight, _) in zip(parts, self._kernels, strict=True):
            part[0] -= weight * total
        by_nugget = np.exp(self.parameters[0]) * by_matrix.trace()
        by_power = self._weights @ self._by_power / self._variance - logs
        return float(value), np.concatenate([[by_nugget, by_power], (by_bent * self._by_bend).sum(axis=0), *parts])


def tuned(
    family: Family, start: Array, u: Array, y: Array, warp: BoxCox, steps: int, go_on: Callable[[], bool]
) -> tuple[Array, float]:
    """The parameters after about `steps` evaluations of the likelihood, and their misfit."""
    mean, deviation = family.prior(u.shape[1])

    def objective(parameters: Array) -> tuple[float, Array]:
        value, gradient = Likelihood(family, parameters, u, y, warp).misfit()
        away = (parameters - mean) / deviation
        return value + float(away @ away) / 2, gradient + away / deviation

    def check(intermediate_result: object) -> None:
        if not go_on():
            raise StopIteration

    low, high = mean - 5 * deviation, mean + 5 * deviation
    warped = family.warped and len(np.unique(y)) > 0.9 * len(y)  # stretching tied values is a false gain
    low[:2], high[:2] = (-36, -2 if warped else 1), (3, 3 if warped else 1)
    found = minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(low, high),
        options={"maxfun": steps, "maxiter": steps, "maxcor": 30, "ftol": 1e-6, "maxls": 8},
        callback=check,
    )
    return found.x, float(found.fun)


def _cholesky(matrix: Array, nugget: float) -> Array:
    diagonal, jitter = matrix.diagonal().copy(), LEAST_NUGGET
    while True:
        np.fill_diagonal(matrix, diagonal * (1 + jitter) + nugget)
        factor, failed = lapack.dpotrf(matrix, lower=1)
        if not failed:
            return np.asarray(factor)
        jitter *= 10
