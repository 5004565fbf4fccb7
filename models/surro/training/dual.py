"""The Levenberg-Marquardt step for a network with more weights than there are values to fit.

With A = √H J, the identity (AᵀA + λI)⁻¹Aᵀ = Aᵀ(AAᵀ + λI)⁻¹ moves the solve from weights to values. J is never formed:
a layer's share of it is an outer product of deltas and inputs, so its share of AAᵀ is the elementwise product of their
two Gram matrices.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from surro.training.levenberg_marquardt import MAX_DAMPING, Problem, State, follow_valley, solve
from surro.training.mlp import Linearisation


def step(problem: Problem, state: State, pulse: Callable[[], None]) -> State:
    """As `levenberg_marquardt.step`, for a penalty that is the same on every weight."""
    weights, damping, penalty = state.weights, state.damping, float(problem.penalty)
    at = Linearisation(problem.mlp, weights, problem.x)
    objective = problem.objective(weights, at.outputs)
    residual, curvature = problem.loss.derivatives(at.outputs)
    root = curvature.sqrt().clamp_min(1e-100)
    matrix = kernel(at, root, pulse)
    diagonal = matrix.diagonal().clone()
    outward = at.along(weights)[0] if penalty else 0.0

    while damping < MAX_DAMPING:
        pulse()
        matrix.diagonal().copy_(diagonal + damping + penalty)
        factor, failed = torch.linalg.cholesky_ex(matrix)
        if not failed:
            shrink, correction = penalty / (penalty + damping), partial(_least_squares, at, root, factor)
            velocity = -correction(residual / root.square() - shrink * outward) - shrink * weights
            moved, lower = follow_valley(problem, weights, at, velocity, correction)
            if lower < objective:
                return State(moved, damping / 3, lower)
        damping *= 4
    return replace(state, objective=objective, stalled=True)


def _least_squares(at: Linearisation, root: Tensor, factor: Tensor, change: Tensor) -> Tensor:
    """The damped change of weights that accounts for this change of outputs."""
    return at.pull_back(root * solve(factor, (root * change).reshape(-1)).view_as(root))


def kernel(at: Linearisation, root: Tensor, pulse: Callable[[], None]) -> Tensor:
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
