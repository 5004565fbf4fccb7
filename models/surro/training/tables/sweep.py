"""Gauss-Newton steps over more rows than can be held: the gradient from all of them, the curvature from a sample."""

from collections.abc import Callable

import torch
from torch import Tensor

from surro.training.gram import gram
from surro.training.loss import Loss
from surro.training.mlp import Linearisation, Mlp, columns
from surro.training.recipe.objective import blocks
from surro.training.tables.learner import Pace
from surro.training.tables.rows import Rows

_PASSES = 30
_GAIN = 1e-3  # the share of the objective that a step must remove for another to follow

LossOf = Callable[[Rows], tuple[Loss, float]]  # a loss, and the factor that makes it a sum over the rows


def sweep(mlp: Mlp, weights: Tensor, penalty: Tensor, loss_of: LossOf, rows: Rows, sample: Rows, pace: Pace) -> Tensor:
    """Weights that are no worse on all the rows."""

    def through_all(weights: Tensor) -> tuple[float, Tensor] | None:
        value, gradient = float((penalty * weights).dot(weights)), penalty * weights
        for block in blocks(mlp, len(rows)):
            if pace.lacks():
                return None
            pace.run.report()
            at, (loss, factor) = Linearisation(mlp, weights, columns(rows[block].x)), loss_of(rows[block])
            value += factor * float(loss(at.outputs))
            gradient += factor * at.pull_back(loss.derivatives(at.outputs)[0])
        return value, gradient

    # Damping in units of the prior holds back the directions that the sample leaves undetermined.
    here, damping, x = through_all(weights), 3 * len(rows) / len(sample), columns(sample.x)
    loss, factor = loss_of(sample)
    for _ in range(_PASSES):
        if here is None or pace.lacks():
            break
        at = Linearisation(mlp, weights, x)
        matrix = gram(at, loss.derivatives(at.outputs)[1] * (factor * len(rows) / len(sample)))
        matrix.diagonal().add_(penalty * (1 + damping) + 1e-14 * matrix.diagonal().max())
        root = torch.linalg.cholesky_ex(matrix)[0]
        velocity = -torch.cholesky_solve(here[1][:, None], root)[:, 0]
        bend = at.pull_back(loss.derivatives(at.outputs)[1] * at.along(velocity)[1]) * (
            factor * len(rows) / len(sample)
        )
        moved = weights + velocity - torch.cholesky_solve(bend[:, None], root)[:, 0] / 2
        if (there := through_all(moved)) is None or not there[0] < here[0]:
            damping *= 10
            continue
        gain, weights, here, damping = 1 - there[0] / here[0], moved, there, damping / 3
        pace.run.report()
        if gain < _GAIN:
            break
    return weights
