"""Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012).

A step solves (JᵀHJ + λI) v = -Jᵀg. The valleys of a network's loss are narrow and curved, so a straight step soon
leaves them. The same factorisation gives the acceleration a that cancels the outputs' second derivative along v, and
v + a/2 follows the valley much further.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from surro.training.gram import gram
from surro.training.loss import Loss
from surro.training.mlp import Linearisation, Mlp

MAX_WEIGHTS = 3000  # past this, factorising for each step costs more than second order gains
_MAX_DAMPING = 1e10


@dataclass(frozen=True)
class Problem:
    """Lower `loss(mlp(weights, x)) + Σ penalty · weights²`."""

    mlp: Mlp
    x: Tensor  # (features, points)
    loss: Loss
    penalty: Tensor | float = 0.0  # one for each weight, or one for all

    def objective(self, weights: Tensor) -> float:
        return float(self.loss(self.mlp(weights, self.x)) + (self.penalty * weights).dot(weights))


@dataclass(frozen=True)
class State:
    weights: Tensor
    damping: float = 1e-2
    objective: float = math.inf
    stalled: bool = False  # no step, however short, lowers the objective


def step(problem: Problem, state: State) -> State:
    """One step that lowers the objective. The problem may differ from the last step's."""
    weights, damping = state.weights, state.damping
    at = Linearisation(problem.mlp, weights, problem.x)
    objective = float(problem.loss(at.outputs) + (problem.penalty * weights).dot(weights))
    residual, curvature = problem.loss.derivatives(at.outputs)
    gradient = at.pull_back(residual) + problem.penalty * weights
    matrix = gram(at, curvature)
    diagonal = matrix.diagonal() + problem.penalty
    while damping < _MAX_DAMPING:
        matrix.diagonal().copy_(diagonal + damping)
        factor, failed = torch.linalg.cholesky_ex(matrix)
        if not failed:
            velocity = -_solve(factor, gradient)
            acceleration = -_solve(factor, at.pull_back(curvature * at.along(velocity)[1]))
            moved = weights + velocity + acceleration / 2
            if (lower := problem.objective(moved)) < objective:
                return State(moved, damping / 3, lower)
        damping *= 2
    return replace(state, objective=objective, stalled=True)


def _solve(factor: Tensor, b: Tensor) -> Tensor:
    half = torch.linalg.solve_triangular(factor, b[:, None], upper=False)
    solution: Tensor = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return solution[:, 0]
