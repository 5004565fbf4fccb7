"""Scoring weights on the rows that a descent is judged by."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from surro.training.goal import Goal, surely_below
from surro.training.loss import Loss, SquaredError
from surro.training.metrics import nrmse
from surro.training.mlp import Mlp
from surro.training.recipe.losses import CrossEntropy, Huber
from surro.training.recipe.method import rows_per_second
from surro.training.recipe.objective import Examples, blocks

_WORST_CASE_MARGIN = 0.4  # a referee's rows seldom include the worst point


def judged_rows(mlp: Mlp, seconds: float) -> int:
    """As many as can be scored often in that time."""
    return max(100, min(50_000, 2_000_000 // mlp.widths[-1], int(rows_per_second(mlp) * seconds / 50)))


class Referee:
    """Holds the outputs of the weights that it last scored."""

    def __init__(self, mlp: Mlp, examples: Examples, loss: str, report: Callable[[], None], validates: bool) -> None:
        self.validates = validates  # otherwise its rows are training rows
        self._mlp, self._examples, self._name, self._report = mlp, examples, loss, report
        self._target = torch.cat([examples[block][1] for block in blocks(mlp, len(examples))], dim=1)
        self._z = torch.zeros_like(self._target)
        self._threshold = self._target.new_full((len(self._target), 1), math.inf)
        self.variance = 1.0 if loss == "cross_entropy" else float(self._target.var(1, correction=0).mean()) or 1.0

    def __len__(self) -> int:
        return len(self._examples)

    def loss(self, target: Tensor) -> Loss:
        """What training lowers."""
        if self._name == "cross_entropy":
            return CrossEntropy.of(target, len(self._examples.decoder.centre))
        return Huber(target, self._threshold) if self._name == "huber" else SquaredError.mean(target)

    def score(self, weights: Tensor) -> float:
        parts = []
        for block in blocks(self._mlp, len(self._examples)):
            self._report()
            parts.append(self._mlp(weights, self._examples[block][0]))
        self._z = torch.cat(parts, dim=1)
        return self._score(self._z)

    def score_of_constant(self) -> float:
        """What knowing nothing of the inputs scores."""
        if self._name == "cross_entropy":
            return float(torch.special.entr(self._target[0].long().bincount() / len(self)).sum())
        return self._score(self._target.mean(dim=1, keepdim=True))

    def _score(self, z: Tensor) -> float:
        """As a share of the variance. Huber's threshold moves, so the mean absolute error stands in for that loss."""
        if self._name == "huber":
            return float((z - self._target).abs().mean().square()) / self.variance
        return float(self.loss(self._target)(z)) / self.variance

    def tighten(self) -> bool:
        """Keep Huber's threshold near 1.345 robust deviations of the residuals, and say whether it has moved."""
        if self._name != "huber":
            return False
        wanted = 2 * (self._z - self._target).abs().median(dim=1, keepdim=True).values.clamp_min(1e-100)
        if moved := bool((1.25 * wanted < self._threshold).any()):
            self._threshold = wanted
        return moved

    def meets(self, goal: Goal) -> bool:
        """Whether the goal is met with room to spare."""
        if not goal.bounds.all() or np.isinf(goal.bounds).all():
            return False
        y, z = self._examples.rows.y, self._z.cpu().numpy().T
        if self._name == "cross_entropy":
            wrong = ((z.argmax(axis=1) if z.shape[1] > 1 else z[:, 0] > 0) != y[:, 0]).sum()
            return surely_below(wrong, len(y), goal.tolerance[0])
        with np.errstate(all="ignore"):
            predicted = self._examples.decoder(z)
            margin = min(0.5 + len(y) / 4000, 0.85) if self.validates else 0.5  # few rows flatter their choice
            if (nrmse(y, predicted) > margin * goal.tolerance).any():
                return False
            miss = np.abs(predicted - y) / _WORST_CASE_MARGIN
            return not ((miss > goal.max_abs_error) | (miss > goal.max_rel_error * np.abs(y))).any()
