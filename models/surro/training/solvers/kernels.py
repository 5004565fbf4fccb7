"""Covariance functions, with their gradients.

A kernel maps its parameters and two sets of points to a matrix. With it comes a pull-back, for when the two sets are
the same: from a symmetric gradient with respect to that matrix to those with respect to the parameters and the points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from surro.arrays import Array
from surro.model.activations import DECAY_FLOOR

PullBack = Callable[[Array], tuple[Array, Array]]


def normal(mean: ArrayLike, deviation: ArrayLike, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> Array:
    """(4, parameters): each one's mean, deviation and bounds. The bounds are five deviations away at most."""
    mean, deviation = np.broadcast_arrays(np.asarray(mean, dtype=np.float64), deviation)
    return np.array([mean, deviation, np.maximum(mean - 5 * deviation, low), np.minimum(mean + 5 * deviation, high)])


class Kernel(Protocol):
    def prior(self, inputs: int) -> Array:
        """As `normal` gives it: first for the logarithm of its weight in a sum, then for its own parameters."""

    def __call__(self, parameters: Array, a: Array, b: Array) -> tuple[Array, PullBack]: ...


@dataclass(frozen=True)
class Smooth:
    """A function of distance in the unit cube, Gaussian or Matérn 5/2, with a length for each input.

    A `sheared` one learns a whole triangular map of the inputs, and so finds ridges that are not along the axes.
    """

    matern: bool = False
    sheared: bool = False

    def prior(self, inputs: int) -> Array:
        shears = inputs * (inputs - 1) // 2 * self.sheared
        return normal(np.repeat([0, -0.7, 0], [1, inputs, shears]), np.repeat([5, 2.5, 1], [1, inputs, shears]))

    def __call__(self, parameters: Array, a: Array, b: Array) -> tuple[Array, PullBack]:
        inputs = a.shape[1]
        scale, shear = np.exp(parameters[:inputs]), np.eye(inputs)
        above = np.triu_indices(inputs * self.sheared, 1)
        shear[above] = parameters[inputs:]
        z = a @ (shear * scale)
        squared = cdist(z, b @ (shear * scale), "sqeuclidean")
        if self.matern:
            r = np.sqrt(5 * squared)
            decay = np.exp(-r)
            matrix, slope = (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay
        else:
            matrix = slope = np.exp(np.maximum(-0.5 * squared, -200))  # slope is -2 dk / d(squared)

        def pull_back(gradient: Array) -> tuple[Array, Array]:
            weights = gradient * slope
            by_z = 2 * (weights @ z - weights.sum(axis=1)[:, None] * z)
            return np.r_[(by_z * z).sum(axis=0), (a.T @ by_z * scale)[above]], by_z @ (shear * scale).T

        return matrix, pull_back


@dataclass(frozen=True)
class Decaying:
    """exp(√ε - √(ε + r²)) of standardised features, with a length for each; it is what a `decay` unit computes.

    A small ε makes it rough, which follows local detail as a forest does; a large one makes it Gaussian. A `fine` one
    is expected to be weaker, shorter and rougher. Its parameters are the logarithms of 1 / length, and of ε.
    """

    fine: bool = False

    def prior(self, inputs: int) -> Array:
        mean = np.array([0, -0.5 - np.log(inputs) / 2, 0]) + self.fine * np.array([-1, 1.3, -5])
        table = normal(mean, np.sqrt(10), [-12, -8, np.log(DECAY_FLOOR)], [2, 3, 5])
        return np.repeat(table, [1, inputs, 1], axis=1)

    def __call__(self, parameters: Array, a: Array, b: Array) -> tuple[Array, PullBack]:
        scale, smoothness = np.exp(parameters[:-1]), np.exp(parameters[-1])
        z = a * scale
        root = np.sqrt(cdist(z, b * scale, "sqeuclidean") + smoothness)
        matrix = np.exp(np.maximum(np.sqrt(smoothness) - root, -100))

        def pull_back(gradient: Array) -> tuple[Array, Array]:
            by_log = gradient * matrix
            weights = by_log / root
            sums = weights.sum(axis=1)
            by_z = 2 * (weights @ z - sums[:, None] * z)
            by_smoothness = (by_log.sum() * np.sqrt(smoothness) - sums.sum() * smoothness) / 2
            return np.r_[(by_z * z).sum(axis=0), by_smoothness], by_z * scale

        return matrix, pull_back


@dataclass(frozen=True)
class Product:
    """Πⱼ (1 + Σₚ λⱼₚ Pₚ(aⱼ) Pₚ(bⱼ)) / (1 + Σₚ λⱼₚ), with Pₚ the orthonormal Legendre polynomials.

    It is a prior on every coefficient of a tensor-product polynomial at once. Each input has its own strength, its own
    rate of decay with the degree p, and its own balance of even and odd degrees, so an input that acts strongly but
    linearly costs few points.
    """

    degree: int = 12

    def prior(self, inputs: int) -> Array:
        return normal(np.r_[0, np.repeat([-3, -3, 0], inputs)], np.r_[5, np.repeat([5, 4, 3], inputs)])

    def __call__(self, parameters: Array, a: Array, b: Array) -> tuple[Array, PullBack]:
        spectra, left = self._spectra(parameters), self._basis(a)
        right = left if b is a else self._basis(b)
        factors = (left * spectra[:, None]) @ right.transpose(0, 2, 1)  # (inputs, a, b)
        matrix = factors.prod(axis=0)

        def pull_back(gradient: Array) -> tuple[Array, Array]:
            factors[factors == 0] = 1
            pulled = np.divide(gradient * matrix, factors, out=factors) @ left * spectra[:, None]  # (inputs, a, p)
            by_log = (pulled * left).sum(axis=1)
            by_log -= spectra * by_log.sum(axis=1, keepdims=True)
            by_point = 2 * (pulled * (left @ _derivative(self.degree))).sum(axis=2)
            return (_shapes(self.degree) @ by_log.T).ravel(), by_point.T

        return matrix, pull_back

    def _spectra(self, parameters: Array) -> Array:
        """(inputs, degree + 1), each row summing to 1."""
        logs = parameters.reshape(3, -1).T @ _shapes(self.degree)
        spectra = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100))
        return np.asarray(spectra / spectra.sum(axis=1, keepdims=True))

    def _basis(self, a: Array) -> Array:
        """(inputs, points, degree + 1)."""
        return np.ascontiguousarray(legendre.legvander(2 * a.T - 1, self.degree) * _norms(self.degree))


def _norms(degree: int) -> Array:
    return np.asarray(np.sqrt(2 * np.arange(degree + 1.0) + 1))


@cache
def _shapes(degree: int) -> Array:
    """How strength, decay and evenness enter the logarithm of each λ."""
    p = np.arange(degree + 1)
    return np.array([p > 0, np.maximum(p - 1, 0), (p > 0) & (p % 2 == 0)], dtype=np.float64)


@cache
def _derivative(degree: int) -> Array:
    """The basis times this matrix is its derivative."""
    plain = np.vstack([legendre.legder(np.eye(degree + 1), scl=2), np.zeros(degree + 1)])
    return np.asarray(plain * _norms(degree) / _norms(degree)[:, None])
