"""Covariance functions on the unit cube, with their gradients.

A kernel maps its parameters and two sets of points to a matrix. With it comes a pull-back, for when the two sets are
the same: from a symmetric gradient with respect to that matrix to those with respect to the parameters and the points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from numpy.polynomial import legendre
from scipy.spatial.distance import cdist

from surro.arrays import Array

PullBack = Callable[[Array], tuple[Array, Array]]


class Kernel(Protocol):
    def prior(self, inputs: int) -> tuple[Array, Array]:
        """The mean and the deviation of each parameter."""

    def __call__(self, parameters: Array, a: Array, b: Array) -> tuple[Array, PullBack]: ...


@dataclass(frozen=True)
class Radial:
    """A function of distance, Gaussian or Matérn 5/2, with a length for each input.

    A `sheared` one learns a whole triangular map of the inputs, and so finds ridges that are not along the axes.
    """

    rough: bool = False
    sheared: bool = False

    def prior(self, inputs: int) -> tuple[Array, Array]:
        shears = inputs * (inputs - 1) // 2 * self.sheared
        return np.r_[np.full(inputs, -0.7), np.zeros(shears)], np.r_[np.full(inputs, 2.5), np.ones(shears)]

    def __call__(self, parameters: Array, a: Array, b: Array) -> tuple[Array, PullBack]:
        inputs = a.shape[1]
        scale, shear = np.exp(parameters[:inputs]), np.eye(inputs)
        above = np.triu_indices(inputs * self.sheared, 1)
        shear[above] = parameters[inputs:]
        z = a @ (shear * scale)
        squared = cdist(z, b @ (shear * scale), "sqeuclidean")
        if self.rough:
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
class Product:
    """Πⱼ (1 + Σₚ λⱼₚ Pₚ(aⱼ) Pₚ(bⱼ)) / (1 + Σₚ λⱼₚ), with Pₚ the orthonormal Legendre polynomials.

    It is a prior on every coefficient of a tensor-product polynomial at once. Each input has its own strength, its own
    rate of decay with the degree p, and its own balance of even and odd degrees, so an input that acts strongly but
    linearly costs few points.
    """

    degree: int = 12

    def prior(self, inputs: int) -> tuple[Array, Array]:
        return np.repeat([-3.0, -3.0, 0.0], inputs), np.repeat([5.0, 4.0, 3.0], inputs)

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
