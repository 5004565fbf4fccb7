"""Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012).

A step solves (JᵀHJ + λI) v = -Jᵀg. The valleys of a network's loss are narrow and curved, so a straight step soon
leaves them. The same factorisation gives the acceleration a that cancels the outputs' second derivative along v, and
v + a/2 follows the valley much further. It also serves to cancel what curvature is left, by a few chord iterations
toward the outputs that the linear model promised. Each costs a twentieth of a step, and together they cut the error
at a given time about threefold.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from surro.training.gram import gram
from surro.training.loss import Loss
from surro.training.mlp import Linearisation, Mlp

MAX_DAMPING = 1e10
_CORRECTIONS = 4


@dataclass(frozen=True)
class Problem:
    """Lower `loss(mlp(weights, x)) + Σ penalty · weights²`."""

    mlp: Mlp
    x: Tensor  # (features, points)
    loss: Loss
    penalty: Tensor | float = 0.0  # one for each weight, or one for all

    def objective(self, weights: Tensor, outputs: Tensor | None = None) -> float:
        """`outputs` are the network's at these weights, if they are at hand."""
        outputs = self.mlp(weights, self.x) if outputs is None else outputs
        return float(self.loss(outputs) + (self.penalty * weights).dot(weights))


@dataclass(frozen=True)
class State:
    weights: Tensor
    damping: float = 1e-2
    objective: float = math.inf
    stalled: bool = False  # no step, however short, lowers the objective


def step(problem: Problem, state: State, pulse: Callable[[], None] = lambda: None) -> State:
    """One step that lowers the objective. The problem may differ from the last step's.

    A large step takes seconds, so it calls `pulse` often, which may raise to abandon it.
    """
    weights, damping = state.weights, state.damping
    at = Linearisation(problem.mlp, weights, problem.x)
    objective = problem.objective(weights, at.outputs)
    residual, curvature = problem.loss.derivatives(at.outputs)
    gradient = at.pull_back(residual) + problem.penalty * weights
    matrix = gram(at, curvature, pulse)
    diagonal = matrix.diagonal() + problem.penalty
    while damping < MAX_DAMPING:
        pulse()
        matrix.diagonal().copy_(diagonal + damping)
        factor, failed = torch.linalg.cholesky_ex(matrix)
        if not failed:
            correction = partial(_least_squares, at, curvature, factor)
            moved, lower = follow_valley(problem, weights, at, -solve(factor, gradient), correction)
            if lower < objective:
                return State(moved, damping / 3, lower)
        damping *= 2
    return replace(state, objective=objective, stalled=True)


def follow_valley(
    problem: Problem, weights: Tensor, at: Linearisation, velocity: Tensor, correction: Callable[[Tensor], Tensor]
) -> tuple[Tensor, float]:
    """The end of a step that sets out with this velocity, and its objective.

    `correction` gives the damped change of weights that accounts for a change of outputs.
    """
    first, second = at.along(velocity)
    promised, excess = at.outputs + first, second / 2
    best, lowest = weights + velocity, math.inf
    for _ in range(1 + _CORRECTIONS):
        moved = best - correction(excess)
        outputs = problem.mlp(moved, problem.x)
        if not (objective := problem.objective(moved, outputs)) < lowest:
            break
        best, lowest, excess = moved, objective, outputs - promised
    return best, lowest


def _least_squares(at: Linearisation, curvature: Tensor, factor: Tensor, change: Tensor) -> Tensor:
    return solve(factor, at.pull_back(curvature * change))


def solve(factor: Tensor, b: Tensor) -> Tensor:
    """A⁻¹b, given the Cholesky factor of A."""
    half = torch.linalg.solve_triangular(factor, b[:, None], upper=False)
    solution: Tensor = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return solution[:, 0]
