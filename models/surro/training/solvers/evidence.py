"""A small MLP whose penalties are set by the evidence as it trains (MacKay, 1992).

Each feature's weights, and each later layer's, have a normal prior of their own. With Σ the inverse of the penalised
Gauss-Newton matrix, the data determine γ = Σᵢ (1 - αΣᵢᵢ) of a group's weights, and the evidence is highest at
α = γ / |w|². A feature that tells nothing is thus switched off, and on exact values all the penalties fade away.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor

from surro.training.budget import Budget, OutOfTime
from surro.training.coding.examples import Examples
from surro.training.solvers import levenberg_marquardt as lm
from surro.training.solvers.losses import CrossEntropy, Loss, SquaredError
from surro.training.solvers.mlp import Linearisation, Mlp, blocks, columns

_WARM_UP, _INTERVAL = 6, 3  # steps before the first estimate of the penalties, and between estimates
_WINDOW, _GAIN = 15, 0.93  # training ends when that many steps no longer cut the loss to this share
_PASSES, _PASS_GAIN = 30, 1e-3  # over all the rows; each must remove this share of the objective for another to follow
_FREEDOM = 4  # of Student's t
_LEAST_VARIANCE = 1e-20
_TILT_PRIOR = 10.0


@dataclass(frozen=True)
class Noise:
    """How far the values are to be trusted. It is normal and even or, if `robust`, Student's t with a size
    that depends on the prediction.

    Tensors of values are (outputs, points). A value's trust is its weight in least squares.
    """

    robust: bool
    variance: Tensor  # (outputs, 1)
    tilt: Tensor  # (outputs, 2): of the log variance, by the prediction and by its tanh

    @classmethod
    def initial(cls, outputs: int, robust: bool) -> Self:
        """Low, so that the network learns before the penalties are first judged."""
        zeros = torch.zeros(outputs, 2, dtype=torch.float64)
        return cls(robust, zeros[:, :1] + 0.01, zeros)

    def trust(self, predicted: Tensor, values: Tensor, blind: bool = False, doubt: Tensor | float = 0.0) -> Tensor:
        """`blind` while the predictions mean nothing yet. `doubt` is their own variance."""
        variance = self._variances(predicted)
        if blind or not self.robust:
            return 1 / variance
        return (_FREEDOM + 1) / (_FREEDOM * variance + (predicted - values).square() + doubt)

    def updated(self, predicted: Tensor, values: Tensor, trust: Tensor, leverage: Tensor) -> tuple[Self, Tensor]:
        """One step of expectation-maximisation, from the trust with which the predictions were fitted."""
        scaled = trust * (predicted - values).square()  # about 1 - leverage, where the variance is right
        freedom = (1 - leverage).sum(1, keepdim=True)
        ratio = (scaled.sum(1, keepdim=True) / freedom).clamp(min=1e-3)
        noise = replace(self, variance=(self.variance * ratio).clamp(_LEAST_VARIANCE, 1e3))
        if self.robust:
            noise = noise._tilted(predicted, scaled / ratio - (1 - leverage))
        return noise, noise.trust(predicted, values, doubt=leverage / trust)

    def _tilted(self, predicted: Tensor, excess: Tensor) -> Self:
        """A step of Fisher scoring."""
        basis = _basis(predicted)
        information = basis @ basis.mT + _TILT_PRIOR * torch.eye(2)
        score = (basis @ excess.clamp(max=10)[..., None])[..., 0] - _TILT_PRIOR * self.tilt
        return replace(self, tilt=self.tilt + torch.linalg.solve(information, score))

    def _variances(self, predicted: Tensor) -> Tensor:
        return self.variance * (self.tilt[:, None] @ _basis(predicted))[:, 0].clamp(-8, 8).exp()


def _basis(predicted: Tensor) -> Tensor:
    return torch.stack([predicted, predicted.tanh()], 1)


@dataclass(frozen=True)
class Posterior:
    weights: Tensor
    precisions: Tensor  # of each group's prior
    noise: Noise | None  # None for a classifier
    determined: float = 0.0  # Σ γ


def _plain_loss(rows: Examples, posterior: Posterior) -> tuple[Loss, float]:
    """A loss, and what to multiply it by for a sum over the rows."""
    if posterior.noise is None:
        return CrossEntropy.of(columns(rows.y), rows.scaling.columns, rows.scaling.trained_columns), len(rows)
    target = columns(rows.z)
    return SquaredError(target, (1 / posterior.noise.variance).expand_as(target)), 1


class EvidenceTraining:
    def __init__(self, mlp: Mlp, rows: Examples) -> None:
        self.mlp, self.rows, self.x, self.z = mlp, rows, columns(rows.x), columns(rows.z)

    @cached_property
    def groups(self) -> Tensor:
        """Each weight's group: one for each feature, then the first biases, then each layer's weights and biases."""
        features, *widths = self.mlp.widths
        parts = [torch.arange(features + 1).repeat(widths[0])]
        for i, (inputs, units) in enumerate(pairwise(widths)):
            parts.append((features + 1 + 2 * i + (torch.arange(inputs + 1) == inputs)).repeat(units))
        return torch.cat(parts)

    @cached_property
    def _usual_precisions(self) -> Tensor:
        features, *widths = self.mlp.widths
        return torch.tensor([features] * features + [1] + [n for w in widths[:-1] for n in (w, 1)], dtype=torch.float64)

    def prior(self, rng: np.random.Generator, robust: bool) -> Posterior:
        noise = None if self.rows.scaling.decoder.softmax else Noise.initial(len(self.z), robust)
        precisions = self._usual_precisions / (1 if noise else 30)  # logits are much larger than standardised values
        return Posterior(self.mlp.initial(rng), precisions, noise)

    def run(self, posterior: Posterior, budget: Budget, steps: int, cold: bool, enough: float) -> Posterior:
        """`enough` is a loss that there is no need to better."""
        state, losses = lm.State(posterior.weights, 1e-2 if cold else 1e-6), []
        trust = posterior.noise.trust(self.mlp(state.weights, self.x), self.z, cold) if posterior.noise else None
        problem, total = self._problem(posterior, trust)
        for step in range(1, steps + 1):
            if budget.lacks():
                break
            state = lm.step(problem, state, budget.run.pulse)
            if step % _INTERVAL == 0 and (step > _WARM_UP or not cold):
                posterior, trust = self._reconsidered(replace(posterior, weights=state.weights), problem, total) or (
                    posterior,
                    trust,
                )
                problem, total = self._problem(posterior, trust)
            outputs = self.mlp(state.weights, self.x)
            budget.run.step(
                loss := float(problem.loss(outputs) if trust is None else (outputs - self.z).square().mean())
            )
            losses.append(loss / max(1 - posterior.determined / self.z.numel(), 0.01) ** 2)  # as if rows were left out
            settled = step > (3 if cold else 1) * _WINDOW and losses[-1] > _GAIN * losses[-1 - _WINDOW]
            if settled or losses[-1] < enough:
                break
            state = lm.State(state.weights) if state.stalled else state
        return replace(posterior, weights=state.weights)

    def sweep(self, posterior: Posterior, rows: Examples, budget: Budget) -> Posterior:
        """Steps over more rows than can be held, of which this training's are a sample."""
        share = len(self.rows) / len(rows)
        loss, total = _plain_loss(self.rows, posterior)
        penalty = posterior.precisions[self.groups] / (2 if posterior.noise is None else 1) * share / total

        def through_all(weights: Tensor) -> tuple[float, Tensor]:
            value, gradient = float((penalty * weights).dot(weights)), penalty * weights
            for block in blocks(self.mlp, len(rows)):
                budget.check()
                at = Linearisation(self.mlp, weights, columns(rows[block].x))
                own, factor = _plain_loss(rows[block], posterior)
                value += factor * share / total * float(own(at.outputs))
                gradient += factor * share / total * at.pull_back(own.derivatives(at.outputs)[0])
            return value, gradient

        # Damping in units of the prior holds back the directions that the sample leaves undetermined.
        problem = _Sampled(self.mlp, self.x, loss, penalty, penalty, through_all=through_all)
        state = lm.State(posterior.weights, 3 / share)
        with suppress(OutOfTime):
            for _ in range(_PASSES):
                before, state = state.objective, lm.step(problem, state, budget.check)
                if state.stalled or state.objective > (1 - _PASS_GAIN) * before:
                    break
        return replace(posterior, weights=state.weights)

    def _problem(self, posterior: Posterior, trust: Tensor | None) -> tuple[lm.LeastSquares, float]:
        """Twice minus the log posterior, divided by the number returned so that its size suits the damping."""
        loss: Loss
        if trust is None:
            loss, total = _plain_loss(self.rows, posterior)[0], 2.0 * len(self.rows)
        else:
            loss = SquaredError(self.z, trust / (total := float(trust.sum())))
        return lm.LeastSquares(self.mlp, self.x, loss, posterior.precisions[self.groups] / total), total

    def _reconsidered(
        self, posterior: Posterior, problem: lm.LeastSquares, total: float
    ) -> tuple[Posterior, Tensor | None] | None:
        at = Linearisation(self.mlp, posterior.weights, self.x)
        curvature, alpha = problem.loss.derivatives(at.outputs)[1] * total, posterior.precisions[self.groups]
        matrix = lm.gram(at, curvature)
        matrix.diagonal().add_(alpha + 1e-14 * matrix.diagonal().max())  # else rounding may spoil the factorisation
        if (factor := lm.cholesky(matrix)) is None:
            return None
        eye = torch.eye(self.mlp.size, dtype=torch.float64)
        root = torch.linalg.solve_triangular(factor, eye, upper=False)  # Σ = rootᵀ root
        determined = torch.bincount(self.groups, (1 - alpha * root.square().sum(0)).nan_to_num().clamp(min=0))
        squares, features = torch.bincount(self.groups, posterior.weights.square()), len(self.x)
        # One more weight of the usual size in each group keeps a small group's estimate steady.
        usual = 1 / self._usual_precisions
        usual[:features] = (squares[:features].sum() + usual[0]) / (determined[:features].sum() + 1)
        posterior = replace(
            posterior, precisions=(determined + 1) / (squares + usual), determined=float(determined.sum())
        )
        if posterior.noise is None:
            return posterior, None
        leverage = self._leverage(at, root, curvature, posterior.determined)
        noise, trust = posterior.noise.updated(at.outputs, self.z, curvature, leverage)
        return replace(posterior, noise=noise), trust

    def _leverage(self, at: Linearisation, root: Tensor, curvature: Tensor, determined: float) -> Tensor:
        """How far each value draws the fit toward itself. Among many values, the mean will do for each."""
        if len(self.z) > 1 or self.z.numel() > 6 * self.mlp.size:
            return torch.full_like(self.z, min(determined / self.z.numel(), 0.99))
        jacobian = self.x.new_empty(self.mlp.size, self.z.numel())
        at.write_jacobian(at.deltas(torch.ones_like(self.z)), slice(None), jacobian)
        return ((root @ jacobian).square().sum(0) * curvature).nan_to_num(math.inf).clamp(max=0.99)


@dataclass(frozen=True)
class _Sampled(lm.LeastSquares):
    """The objective and its gradient come from all the rows, and the curvature from a sample."""

    through_all: Callable[[Tensor], tuple[float, Tensor]] = field(kw_only=True)
    passes: list[tuple[Tensor, float, Tensor]] = field(default_factory=list)

    chord_iterations, backoff = 0, 10  # each try is a pass over all the rows

    def objective(self, weights: Tensor, outputs: Tensor) -> float:
        return self._pass(weights)[1]

    def gradient(self, weights: Tensor, at: Linearisation, residual: Tensor) -> Tensor:
        return self._pass(weights)[2]

    def _pass(self, weights: Tensor) -> tuple[Tensor, float, Tensor]:
        if not self.passes or self.passes[-1][0] is not weights:
            self.passes[:] = [(weights, *self.through_all(weights))]
        return self.passes[-1]
