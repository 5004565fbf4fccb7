"""One output's teacher: Gaussian processes of several families, averaged with weights that their errors suggest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls

from surro.arrays import Array, Indices
from surro.training.scarce.kernels import Product, Radial
from surro.training.scarce.process import Family, Process, tuned
from surro.training.scarce.warps import BoxCox

TUNING_POINTS = 350  # more than these tell little about the parameters, at a cubic cost
FOLDS = 5
_STEPS, _WARM_STEPS = 150, 40
_GAUSSIAN, _MATERN, _RIDGES, _POLYNOMIAL = Radial(), Radial(rough=True), Radial(sheared=True), Product()

# The cheapest come first, in case time runs out.
FAMILIES = (
    Family((_MATERN,), warped=False),
    Family((_GAUSSIAN,)),
    Family((_POLYNOMIAL,)),
    Family((_RIDGES,)),
    Family((_GAUSSIAN,) * 3),
    Family((_POLYNOMIAL, _RIDGES)),
    Family((_POLYNOMIAL,) * 2),
    Family((_RIDGES,) * 2),
)


@dataclass(frozen=True)
class Blend:
    processes: list[Process]  # every one that was tried; none for a constant
    weights: Array
    y: Array
    left_out: Array  # a prediction at each point that did not use its value

    @classmethod
    def fit(cls, u: Array, y: Array, earlier: Self | None, rng: np.random.Generator, go_on: Callable[[], bool]) -> Self:
        """Its errors are optimistic, since the parameters were tuned on every point; see `cross_validated`."""
        if np.ptp(y) == 0:
            return cls([], np.empty(0), y, y)
        warp, rows = BoxCox.of(y), _tuning_rows(y, rng)
        before = {process.family: process for process in earlier.processes} if earlier else {}
        processes: list[Process] = []
        for family in FAMILIES:
            if processes and not (_suits(family, u) and go_on()):
                continue
            starts = [(_start(family, u, rng), _STEPS)]
            if family in before:
                starts.append((before[family].parameters, _STEPS // 2))
            found = [tuned(family, start, u[rows], y[rows], warp, steps, go_on) for start, steps in starts[::-1]]
            processes.append(Process(family, min(found, key=lambda pair: pair[1])[0], u, y, warp))
        return cls._weighed(processes, y, np.array([process.left_out for process in processes]))

    def cross_validated(self, rng: np.random.Generator, go_on: Callable[[], bool]) -> Self:
        """With weights and errors from processes that were tuned again without the points on which they are judged.

        Folds for which there is no time keep the errors that they had.
        """
        if not self.processes:
            return self
        errors = [np.linalg.norm(process.left_out - self.y) for process in self.processes]
        rivals = [p for p, error in zip(self.processes, errors, strict=True) if error <= 4 * min(errors)]
        fold = rng.permutation(len(self.y)) % FOLDS
        left_out = np.array([process.left_out for process in rivals])
        for k in range(FOLDS):
            others = np.flatnonzero(fold != k)
            rows = others[_tuning_rows(self.y[others], rng)]
            for process, predictions in zip(rivals, left_out, strict=True):
                if not go_on():
                    break
                family, u, y, warp = process.family, process.u, process.y, process.warp
                again, _ = tuned(family, process.parameters, u[rows], y[rows], warp, _WARM_STEPS, go_on)
                predictions[fold == k] = Process(family, again, u, y, warp).left_out[fold == k]
        return self._weighed(rivals, self.y, left_out)

    @classmethod
    def _weighed(cls, processes: list[Process], y: Array, left_out: Array) -> Self:
        """The weights, positive and of sum 1, with the least squared error.

        That error is itself noisy, and flatters a family with many parameters; so such a family is handicapped, and
        a ridge shares the weight among those that are about as good.
        """
        handicaps = np.array([[1 + len(process.parameters) / len(y) / 2] for process in processes])
        misses = (left_out - y) / np.ptp(y) * handicaps
        sizes = np.linalg.norm(misses, axis=1) + 1e-30
        system = np.vstack([misses.T, np.diag(sizes) / 2, np.full(len(sizes), sizes.min())]) / sizes.min()
        weights = nnls(system, np.eye(1, len(system), len(system) - 1)[0])[0]
        weights[weights < 0.07 * weights.sum()] = 0
        weights /= weights.sum()
        return cls(processes, weights, y, weights @ left_out)

    @property
    def members(self) -> list[tuple[float, Process]]:
        """The processes that have weight, the heaviest first."""
        return [(self.weights[i], self.processes[i]) for i in np.argsort(-self.weights) if self.weights[i]]

    def variances(self, u: Array) -> tuple[Array, Array]:
        """At each known point once it is left out, and at these points; by the heaviest process."""
        if not self.processes:
            return np.ones(len(self.y)), np.ones(len(u))
        process = self.members[0][1]
        covariance, noise = process.posterior(u)
        return process.left_out_variance + 1e-60, np.abs(covariance.diagonal()) + noise + 1e-60

    def __call__(self, u: Array) -> Array:
        if not self.processes:
            return np.full(len(u), self.y[0])
        return np.asarray(sum(weight * process(u) for weight, process in self.members))


def _tuning_rows(y: Array, rng: np.random.Generator) -> Indices:
    return rng.permutation(len(y))[:TUNING_POINTS]


def _suits(family: Family, u: Array) -> bool:
    """Whether there are points enough for its parameters."""
    points, inputs = u.shape
    if inputs == 1 and _RIDGES in family.kernels:
        return False
    return (family == FAMILIES[1] and points > 10) or len(family.prior(inputs)[0]) <= min(points, TUNING_POINTS) * 0.65


def _start(family: Family, u: Array, rng: np.random.Generator) -> Array:
    points, inputs = u.shape
    start, deviation = family.prior(inputs)
    start[0] = -8
    if family in FAMILIES[:2]:  # these start near the points' spacing, lest quick waves be taken for noise
        start[-inputs:] = np.log(points ** (1 / inputs) / 3)
    if len(family.kernels) > 1:  # alike, they would stay alike
        start[2 + inputs :] += 0.15 * rng.normal(0, deviation[2 + inputs :])
    return start
