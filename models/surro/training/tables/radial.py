"""A Gaussian process whose mean is exactly an MLP, with one radial unit for each row.

The covariance is a sum of kernels w · exp(√ε - √(ε + r²)), each with its own length for every feature. A small ε makes
a kernel rough, which follows local detail as a forest does; a large one makes it Gaussian. All of these are tuned by
the marginal likelihood (Rasmussen and Williams, 2006, chapter 5).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve, lapack
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import cdist

from surro.arrays import Array, Indices
from surro.model.activations import DECAY_FLOOR
from surro.model.network import Layer, Member
from surro.training.tables.learner import FLOPS, Fit, Pace
from surro.training.tables.rows import Rows

MAX_ROWS = 8000  # their covariance takes 0.5 GB
MAX_WEIGHTS = 300_000
_PATCH, _PATCHES = 320, 4
_EVALUATIONS = 60
_PRIOR = 0.1  # each parameter's precision about its usual value
_ENTRY = 1e-8  # nominal seconds for one entry of one kernel


@dataclass(frozen=True)
class Kernel:
    scales: Array  # (features,): 1 / length
    smoothness: float  # ε
    weight: float

    def __call__(self, a: Array, b: Array) -> tuple[Array, Array]:
        """The matrix, and √(ε + r²)."""
        root = np.sqrt(cdist(a * self.scales, b * self.scales, "sqeuclidean") + self.smoothness)
        return np.exp(np.maximum(np.sqrt(self.smoothness) + np.log(self.weight) - root, -100)), root

    def member(self, centres: Array, coefficients: Array) -> Member:
        """With u the scaled features, (u + 1)² and (u - 1)² give u and |u|², in which each r² is linear."""
        eye, ones, c = np.eye(len(self.scales)), np.ones(len(self.scales)), centres * self.scales
        squares = Layer(np.vstack([eye, eye]) * self.scales, np.r_[ones, -ones], "square")
        moments = np.vstack([np.hstack([eye, -eye]) / 4, np.r_[ones, ones] / 2])
        offsets = np.square(c).sum(axis=1) + self.smoothness - DECAY_FLOOR
        return (
            squares,
            Layer(moments, np.r_[0 * ones, -len(ones)], "identity"),
            Layer(np.column_stack([-2 * c, np.ones(len(c))]), offsets, "decay"),
            Layer(
                coefficients.T * self.weight * np.exp(np.sqrt(self.smoothness)),
                np.zeros(len(coefficients.T)),
                "identity",
            ),
        )


@dataclass(frozen=True)
class Radial:
    kernels: int
    varies = False

    @property
    def name(self) -> str:
        return f"radial, {self.kernels} kernel{'s' * (self.kernels > 1)}"

    def size(self, rows: int, features: int, columns: int) -> int:
        return self.kernels * (rows * (features + 2 + columns) + 4 * (features + 1) ** 2)

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        count = self._affordable(rows, pace)
        if start and count < len(start.members[0][2].bias):
            return start
        x, z = rows[:count].x, rows[:count].z
        mean = z.mean(axis=0)
        tuning = replace(pace, until=pace.until - 1.3 * self._seconds(count))
        logs = _tuned(self._usual(rows.features, pace.run.rng), start.state if start else None, x, z - mean, tuning)
        kernels, nugget = _unpack(logs, rows.features)
        coefficients = _solve(kernels, nugget, x, z - mean, pace)
        (*hidden, last), *others = (kernel.member(x, coefficients) for kernel in kernels)
        return Fit(((*hidden, Layer(last.weight, mean, "identity")), *others), logs)

    def _seconds(self, rows: int) -> float:
        return rows**3 / 3 / FLOPS + self.kernels * rows**2 / 2 * _ENTRY

    def _affordable(self, rows: Rows, pace: Pace) -> int:
        count = min(len(rows), MAX_ROWS)
        while count > 100 and (
            self.size(count, rows.features, rows.columns) > MAX_WEIGHTS or pace.lacks(1.7 * self._seconds(count))
        ):
            count = count * 9 // 10
        return count

    def _usual(self, features: int, rng: np.random.Generator) -> Array:
        """A broad, smooth kernel, and then weaker, rougher ones, which differ so that they can part ways."""
        broad = np.full(features, -0.5 - np.log(features) / 2)
        finer = [
            np.r_[broad + rng.normal(1.3, 0.3 * self.kernels - 0.1, features), -5, -1] for _ in range(self.kernels - 1)
        ]
        return np.concatenate([broad, [0, 0], *finer, [-4]])


def _unpack(logs: Array, features: int) -> tuple[list[Kernel], float]:
    parts = np.exp(logs[:-1]).reshape(-1, features + 2)
    return [Kernel(part[:-2], part[-2], part[-1]) for part in parts], float(np.exp(logs[-1]))


def _solve(kernels: list[Kernel], nugget: float, x: Array, z: Array, pace: Pace) -> Array:
    matrix, step = np.zeros((len(x), len(x))), max(1, (1 << 16) // len(x))
    for start in range(0, len(x), step):  # the lower triangle alone
        end = start + step
        matrix[start:end, :end] = sum(kernel(x[start:end], x[:end])[0] for kernel in kernels)
        pace.run.report()
    matrix.flat[:: len(x) + 1] += nugget
    factor = lapack.dpotrf(matrix.T, lower=0, overwrite_a=1, clean=0)[0]
    return np.asarray(cho_solve((factor, False), z, check_finite=False))


def _tuned(usual: Array, start: Array | None, x: Array, z: Array, pace: Pace) -> Array:
    """The logarithms of the kernels' parameters and of the nugget."""
    patches = _patches(x, np.arange(len(x)), _PATCH)
    patches = [patches[i] for i in pace.run.rng.permutation(len(patches))[: _PATCHES * (1 if start is None else 2)]]
    features = x.shape[1]

    def objective(logs: Array) -> tuple[float, Array]:
        value, gradient, loss = _misfit(*_unpack(logs, features), [(x[patch], z[patch]) for patch in patches])
        pace.step(loss)
        away = logs - usual
        return value + _PRIOR * float(away @ away) / 2, gradient + _PRIOR * away

    def check(intermediate_result: object) -> None:
        if pace.lacks():
            raise StopIteration

    first = usual if start is None else start
    if pace.lacks():
        return first
    each = [(-8.0, 3.0)] * features + [(np.log(DECAY_FLOOR), 5.0), (-12.0, 2.0)]
    low, high = np.transpose(each * (len(usual) // len(each)) + [(-18.0, 3.0)])
    found = minimize(
        objective,
        first,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(low, high),
        options={"maxfun": _EVALUATIONS, "ftol": 1e-5, "maxls": 5, "maxcor": 20},
        callback=check,
    )
    return np.asarray(found.x)


def _patches(x: Array, index: Indices, most: int) -> list[Indices]:
    """Sets of nearby rows. Treating them as independent makes tuning cheap, yet keeps the rows as dense as they are."""
    if len(index) <= most:
        return [index]
    centred = x[index] - x[index].mean(axis=0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])
    return [patch for half in np.array_split(index[order], 2) for patch in _patches(x, half, most)]


def _misfit(kernels: list[Kernel], nugget: float, patches: list[tuple[Array, Array]]) -> tuple[float, Array, float]:
    """Minus the log likelihood at the best overall scale, its gradient, and the mean squared leave-one-out error."""
    solved, volume = [], 0.0
    for x, z in patches:
        parts = [kernel(x, x) for kernel in kernels]
        factor = lapack.dpotrf(sum(matrix for matrix, _ in parts) + nugget * np.eye(len(x)), lower=1)[0]
        volume += z.shape[1] * np.log(factor.diagonal()).sum()
        lower = lapack.dpotri(factor, lower=1)[0]
        inverse = lower + np.tril(lower, -1).T
        solved.append((x, z, parts, inverse, inverse @ z))
    values = sum(z.size for _, z in patches)
    scale = max(sum(np.vdot(z, a) for _, z, _, _, a in solved) / values, 1e-30)
    gradient, left_out = np.zeros(len(kernels) * (len(kernels[0].scales) + 2) + 1), 0.0
    for x, z, parts, inverse, a in solved:
        by_matrix = (z.shape[1] * inverse - a @ (a.T / scale)) / 2
        by_kernel = [
            _pull_back(k, x, by_matrix * matrix, root) for k, (matrix, root) in zip(kernels, parts, strict=True)
        ]
        gradient += np.concatenate([*by_kernel, [nugget * by_matrix.trace()]])
        left_out += np.square(a / inverse.diagonal()[:, None]).sum() / values
    return float(values / 2 * np.log(scale) + volume), gradient, float(left_out)


def _pull_back(kernel: Kernel, x: Array, by_log: Array, root: Array) -> Array:
    """From the gradient by the logarithm of each entry, to that by the logarithms of the kernel's parameters."""
    u, by_square, total = x * kernel.scales, by_log / (-2 * root), by_log.sum()
    sums = by_square.sum(axis=1)
    by_smoothness = total * np.sqrt(kernel.smoothness) / 2 + sums.sum() * kernel.smoothness
    return np.append(4 * (sums @ np.square(u) - (u * (by_square @ u)).sum(axis=0)), [by_smoothness, total])
