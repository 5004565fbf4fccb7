"""Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012).

A step solves (JᵀHJ + λI) v = -Jᵀg. The valleys of a network's loss are narrow and curved, so a straight step soon
leaves them. The same factorisation gives the acceleration a that cancels the outputs' second derivative along v, and
v + a/2 follows the valley much further. It also serves to cancel what curvature is left, by a few chord iterations
toward the outputs that the linear model promised. Each costs a twentieth of a step, and together they cut the error
at a given time about threefold.

With more weights than values, the identity (AᵀA + λI)⁻¹Aᵀ = Aᵀ(AAᵀ + λI)⁻¹, for A = √H J, moves the solve from weights
to values. J is then never formed: a layer's share of it is an outer product of deltas and inputs, so its share of AAᵀ
is the elementwise product of their two Gram matrices.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import torch
from scipy.linalg.blas import dsyrk
from torch import Tensor

from surro.training.solvers.losses import Loss
from surro.training.solvers.mlp import Linearisation, Mlp

_MAX_DAMPING = 1e10
_BLOCK = 1 << 19  # Jacobian entries at a time: 4 MiB stays in cache between being written and being multiplied

Pulse = Callable[[], None]  # a large step takes seconds, so it calls this often, which may raise to abandon it


@dataclass(frozen=True)
class LeastSquares:
    """Lower `loss(mlp(weights, x)) + Σ penalty · weights²`."""

    mlp: Mlp
    x: Tensor  # (features, points)
    loss: Loss
    penalty: Tensor | float = 0.0  # one for each weight, or one for all
    damping_unit: Tensor | float = 1.0  # likewise

    chord_iterations: ClassVar[int] = 4
    backoff: ClassVar[float] = 2  # by which the damping grows after a step that fails

    def objective(self, weights: Tensor, outputs: Tensor) -> float:
        """`outputs` are the network's at these weights."""
        return float(self.loss(outputs) + (self.penalty * weights).dot(weights))

    def gradient(self, weights: Tensor, at: Linearisation, residual: Tensor) -> Tensor:
        """Half that of the objective."""
        return at.pull_back(residual) + self.penalty * weights


@dataclass(frozen=True)
class State:
    weights: Tensor
    damping: float = 1e-2
    objective: float = math.inf
    stalled: bool = False  # no step, however short, lowers the objective


def step(problem: LeastSquares, state: State, pulse: Pulse = lambda: None, by_values: bool = False) -> State:
    """One step that lowers the objective. The problem may differ from the last step's.

    `by_values` needs one penalty for all the weights.
    """
    weights, damping = state.weights, state.damping
    at = Linearisation(problem.mlp, weights, problem.x)
    objective = problem.objective(weights, at.outputs)
    system = (_ByValues if by_values else _ByWeights)(problem, weights, at, pulse)
    diagonal = system.matrix.diagonal() + problem.penalty
    while damping < _MAX_DAMPING:
        pulse()
        system.matrix.diagonal().copy_(diagonal + damping * problem.damping_unit)
        if (factor := cholesky(system.matrix)) is not None:
            velocity, correction = system.velocity(factor, damping), partial(system.correction, factor)
            moved, lower = _follow_valley(problem, weights, at, velocity, correction)
            if lower < objective:
                return State(moved, damping / 3, lower)
        damping *= problem.backoff * (2 if by_values else 1)  # there, the factorisation is most of the cost
    return replace(state, objective=objective, stalled=True)


class _ByWeights:
    def __init__(self, problem: LeastSquares, weights: Tensor, at: Linearisation, pulse: Pulse) -> None:
        residual, self._curvature = problem.loss.derivatives(at.outputs)
        self._at, self._gradient = at, problem.gradient(weights, at, residual)
        self.matrix = gram(at, self._curvature, pulse)

    def velocity(self, factor: Tensor, damping: float) -> Tensor:
        return -solve(factor, self._gradient)

    def correction(self, factor: Tensor, change: Tensor) -> Tensor:
        """The damped change of weights that accounts for this change of outputs."""
        return solve(factor, self._at.pull_back(self._curvature * change))


class _ByValues:
    def __init__(self, problem: LeastSquares, weights: Tensor, at: Linearisation, pulse: Pulse) -> None:
        self._residual, curvature = problem.loss.derivatives(at.outputs)
        self._at, self._weights, self._penalty = at, weights, float(problem.penalty)
        self._root = curvature.sqrt().clamp_min(1e-100)
        self._outward = at.along(weights)[0] if self._penalty else 0.0
        self.matrix = kernel(at, self._root, pulse)

    def velocity(self, factor: Tensor, damping: float) -> Tensor:
        shrink = self._penalty / (self._penalty + damping)
        change = self._residual / self._root.square() - shrink * self._outward
        return -self.correction(factor, change) - shrink * self._weights

    def correction(self, factor: Tensor, change: Tensor) -> Tensor:
        return self._at.pull_back(self._root * solve(factor, (self._root * change).reshape(-1)).view_as(self._root))


def _follow_valley(
    problem: LeastSquares, weights: Tensor, at: Linearisation, velocity: Tensor, correction: Callable[[Tensor], Tensor]
) -> tuple[Tensor, float]:
    """The end of a step that sets out with this velocity, and its objective."""
    first, second = at.along(velocity)
    promised, excess = at.outputs + first, second / 2
    best, lowest = weights + velocity, math.inf
    for _ in range(1 + problem.chord_iterations):
        moved = best - correction(excess)
        outputs = problem.mlp(moved, problem.x)
        if not (objective := problem.objective(moved, outputs)) < lowest:
            break
        best, lowest, excess = moved, objective, outputs - promised
    return best, lowest


def cholesky(matrix: Tensor) -> Tensor | None:
    """The lower factor, from the lower triangle; None if rounding has left the matrix indefinite."""
    factor, failed = torch.linalg.cholesky_ex(matrix)
    return None if failed else factor


def solve(factor: Tensor, b: Tensor) -> Tensor:
    """A⁻¹b, given the Cholesky factor of A."""
    half = torch.linalg.solve_triangular(factor, b[:, None], upper=False)
    solution: Tensor = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return solution[:, 0]


def gram(at: Linearisation, curvature: Tensor, pulse: Pulse = lambda: None) -> Tensor:
    """JᵀHJ for the diagonal H given as (outputs, points). Only the lower triangle is to be read."""
    size, points = at.mlp.size, curvature.shape[1]
    total = curvature.new_zeros(size, size)
    width = min(points, max(256, _BLOCK // size))
    buffer = curvature.new_empty(size * width)
    for output, root in enumerate(curvature.sqrt()):
        seed = torch.zeros_like(curvature)
        seed[output] = root
        deltas = at.deltas(seed)
        for start in range(0, points, width):
            pulse()
            block = buffer[: size * min(width, points - start)].view(size, -1)
            at.write_jacobian(deltas, slice(start, start + width), block)
            _add_square(total, block)
    return total


def _add_square(total: Tensor, block: Tensor) -> None:
    """total += block blockᵀ. BLAS does half the work for a symmetric product, but torch has no call for that."""
    if block.is_cpu:
        dsyrk(1.0, block.numpy().T, beta=1.0, c=total.numpy().T, trans=1, overwrite_c=1)
    else:
        total.addmm_(block, block.T)


def kernel(at: Linearisation, root: Tensor, pulse: Pulse = lambda: None) -> Tensor:
    """AAᵀ, (outputs × points, outputs × points), with `root` the square root of H's diagonal."""
    outputs, points = root.shape
    seeds = torch.eye(outputs, dtype=root.dtype, device=root.device)
    by_output = [at.deltas(root * seed[:, None]) for seed in seeds]
    total = root.new_zeros(outputs, points, outputs, points)
    for inputs, parts in zip(at.inputs, zip(*by_output, strict=True), strict=True):
        pulse()
        deltas = torch.cat(parts, dim=1)  # (units, outputs × points)
        total.addcmul_((deltas.T @ deltas).view_as(total), (inputs.T @ inputs)[:, None, :])
    return total.view(root.numel(), -1)
