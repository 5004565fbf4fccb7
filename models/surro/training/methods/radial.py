"""A Gaussian process whose mean is exactly an MLP, with one radial unit for each row. Best on local detail."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from surro.arrays import Array, Indices
from surro.model.activations import DECAY_FLOOR
from surro.model.network import Layer, Member
from surro.training.budget import FLOPS, Budget
from surro.training.coding.examples import Examples
from surro.training.methods.cross_validation import (
    MANY_FEATURES,
    MANY_ROWS,
    NARROW,
    Fit,
    Learner,
    Narrowed,
    each_cross_validated,
)
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate
from surro.training.solvers.gaussian_process import Family, GaussianProcess, tuned
from surro.training.solvers.kernels import Decaying

_MOST_ROWS, _MOST_FEATURES = 25_000, 120  # of a table that it is tried on
_KEPT_ROWS = 8000  # their covariance takes 0.5 GB
_MAX_WEIGHTS = 300_000
_PATCH, _PATCHES = 320, 4
_EVALUATIONS = 60
_ENTRY = 300  # operations for one entry of one kernel


@dataclass(frozen=True)
class Radial:
    kernels: int
    varies = False

    @property
    def label(self) -> str:
        return f"{self.kernels} kernel{'s' * (self.kernels > 1)}"

    def size(self, rows: int, features: int, columns: int) -> int:
        return self.kernels * (rows * (features + 2 + columns) + 4 * (features + 1) ** 2)

    def fit(self, rows: Examples, budget: Budget, start: Fit | None = None) -> Fit:
        count = self._affordable(rows, budget)
        if start and count < len(start.network.members[0][2].bias):
            return start
        x, z, rng = rows[:count].x, rows[:count].z, budget.run.rng
        kernels = (Decaying(), *[Decaying(fine=True)] * (self.kernels - 1))
        family = Family(kernels, bent=False, powered=False, nugget=(-4, np.sqrt(10), -18))
        parameters = start.state if start else family.prior(x.shape[1])[0].copy()
        for _, _, own in [] if start else family.split(parameters, x.shape[1])[1:]:  # alike, they would stay alike
            own[:-1] += rng.normal(0, 0.3 * self.kernels - 0.1, x.shape[1])
        tuning = replace(budget, until=budget.until - 1.3 * self._seconds(count))
        if not tuning.lacks():
            patches = _patches(x, np.arange(count))
            some = [
                (x[patches[i]], z[patches[i]]) for i in rng.permutation(len(patches))[: _PATCHES * (1 + bool(start))]
            ]
            parameters, _ = tuned(family, parameters, some, None, _EVALUATIONS, tuning.lacks, precision=1e-5)
        process = GaussianProcess(family, parameters, x, z, pulse=budget.run.pulse)
        return Fit(rows.scaling.network(*members(process)), parameters)

    def _seconds(self, rows: int) -> float:
        return (rows**3 / 3 + self.kernels * rows**2 / 2 * _ENTRY) / FLOPS

    def _affordable(self, rows: Examples, budget: Budget) -> int:
        count, features, columns = min(len(rows), _KEPT_ROWS), rows.scaling.features, rows.scaling.columns
        while count > 100 and (
            self.size(count, features, columns) > _MAX_WEIGHTS or budget.lacks(1.7 * self._seconds(count))
        ):
            count = count * 9 // 10
        return count


def members(process: GaussianProcess) -> Iterator[Member]:
    """With u the scaled features, (u + 1)² and (u - 1)² give u and |u|², in which each squared distance is linear."""
    eye, ones = np.eye(process.u.shape[1]), np.ones(process.u.shape[1])
    moments = np.vstack([np.hstack([eye, -eye]) / 4, np.r_[ones, ones] / 2])
    for _, weight, own in process.kernels:
        scales, smoothness = np.exp(own[:-1]), np.exp(own[-1])
        centres = process.u * scales
        offsets = np.square(centres).sum(axis=1) + smoothness - DECAY_FLOOR
        yield (
            Layer(np.vstack([eye, eye]) * scales, np.r_[ones, -ones], "square"),
            Layer(moments, np.r_[0 * ones, -len(ones)], "identity"),
            Layer(np.column_stack([-2 * centres, np.ones(len(centres))]), offsets, "decay"),
            Layer(process.coefficients.T * weight * np.exp(np.sqrt(smoothness)), weight * process.mean, "identity"),
        )


def _patches(x: Array, index: Indices) -> list[Indices]:
    """Sets of nearby rows. Treating them as independent makes tuning cheap, yet keeps the rows as dense as they are."""
    if len(index) <= _PATCH:
        return [index]
    centred = x[index] - x[index].mean(axis=0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])
    return [patch for half in np.array_split(index[order], 2) for patch in _patches(x, half)]


def _learners(problem: Problem) -> Iterator[Learner]:
    rows, features, columns = len(problem.rows), problem.scalings[0].features, problem.scalings[0].columns
    radial = Radial(2 if rows > 10 * features else 1)
    if radial.size(rows, min(features, NARROW), columns) > problem.max_weights:
        return
    if features <= _MOST_FEATURES:
        yield radial
    if features > MANY_FEATURES:
        yield Narrowed(Radial(1))
    if problem.leaderboard.share_of("radial") >= 0.2 and 25 * features <= rows <= MANY_ROWS:
        yield Radial(4)


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    return each_cross_validated(problem, "radial", _learners(problem), budget)


RADIAL = Method("radial", lambda p: p.last and not p.sampler and 6 <= len(p.rows) <= _MOST_ROWS, _propose)
