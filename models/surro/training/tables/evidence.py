"""A small MLP whose penalties are set by the evidence as it trains (MacKay, 1992).

Each feature's weights, and each later layer's, have a normal prior of their own. With Σ the inverse of the penalised
Gauss-Newton matrix, the data determine γ = Σᵢ (1 - αΣᵢᵢ) of a group's weights, and the evidence is highest at
α = γ / |w|². A feature that tells nothing is thus switched off, and on exact values all the penalties fade away.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from surro.training import levenberg_marquardt as lm
from surro.training.gram import gram
from surro.training.loss import Loss, SquaredError
from surro.training.mlp import Linearisation, Mlp, columns
from surro.training.recipe.coding import network_of
from surro.training.recipe.losses import CrossEntropy
from surro.training.tables.learner import FLOPS, Fit, Pace
from surro.training.tables.noise import Noise
from surro.training.tables.rows import Rows
from surro.training.tables.sweep import sweep

_USUAL_STEPS = 60
_BATCH = 12_000  # rows in a step, at most; the others are swept afterwards
_WARM_UP, _INTERVAL = 6, 3  # steps before the first estimate of the penalties, and between estimates
_WINDOW, _GAIN = 15, 0.93  # training ends when that many steps no longer cut the loss to this share


@dataclass(frozen=True)
class Posterior:
    weights: Tensor
    precisions: Tensor  # of each group's prior
    noise: Noise | None  # None for a classifier
    determined: float = 0.0  # Σ γ


@dataclass(frozen=True)
class Evidence:
    hidden: tuple[int, ...]
    activation: str = "algebraic"
    robust: bool = True
    steps: int = 400
    varies = True

    @property
    def name(self) -> str:
        return f"{'-'.join(map(str, self.hidden))} {self.activation}{', robust' * self.robust}"

    def mlp(self, rows: Rows) -> Mlp:
        return rows.mlp(self.hidden, self.activation)

    def seconds(self, rows: Rows) -> float:
        """That a fit nominally takes, with these rows in each step."""
        mlp = self.mlp(rows)
        return _USUAL_STEPS * (len(rows) * (mlp.widths[-1] * mlp.size + 200) + mlp.size**2) * mlp.size / FLOPS

    def fit(self, rows: Rows, pace: Pace, start: Fit | None = None) -> Fit:
        mlp, batch = self.mlp(rows), rows.sample[:_BATCH]
        while len(batch) > 500 and pace.lacks(self.seconds(batch) / (6 if start else 1.5)):
            batch = batch[: len(batch) * 2 // 3]
        whole = len(batch) == len(rows)
        training = _Training(mlp, batch)
        posterior = start.state if start else training.prior(pace.run.rng, self.robust)
        if whole or start is None:
            steps = min(self.steps, 100) if rows.decoder.softmax else self.steps
            posterior = training.run(posterior, pace.share(1 if whole else 0.6), steps, start is None)
        if not whole:
            penalty = posterior.precisions[training.groups] / (2 if posterior.noise is None else 1)
            weights = sweep(
                mlp, posterior.weights, penalty, lambda some: _plain_loss(some, posterior), rows, batch, pace
            )
            posterior = replace(posterior, weights=weights)
        return Fit(network_of(rows.encoder, mlp.member(posterior.weights), rows.decoder).members, posterior)


def _plain_loss(rows: Rows, posterior: Posterior) -> tuple[Loss, float]:
    """A loss, and what to multiply it by for a sum over the rows."""
    if posterior.noise is None:
        return CrossEntropy.of(columns(rows.table.y[rows.index]), rows.columns), len(rows)
    target = columns(rows.z)
    return SquaredError(target, (1 / posterior.noise.variance).expand_as(target)), 1


class _Training:
    def __init__(self, mlp: Mlp, rows: Rows) -> None:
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
        noise = None if self.rows.decoder.softmax else Noise.initial(len(self.z), robust)
        precisions = self._usual_precisions / (1 if noise else 30)  # logits are much larger than standardised values
        return Posterior(self.mlp.initial(rng), precisions, noise)

    def run(self, posterior: Posterior, pace: Pace, steps: int, cold: bool) -> Posterior:
        state, losses = lm.State(posterior.weights, 1e-2 if cold else 1e-6), []
        trust = posterior.noise.trust(self.mlp(state.weights, self.x), self.z, cold) if posterior.noise else None
        problem, total = self._problem(posterior, trust)
        for step in range(1, steps + 1):
            if pace.lacks():
                break
            state = lm.step(problem, state, pace.run.pulse)
            if step % _INTERVAL == 0 and (step > _WARM_UP or not cold):
                posterior, trust = self._reconsidered(replace(posterior, weights=state.weights), problem, total)
                problem, total = self._problem(posterior, trust)
            outputs = self.mlp(state.weights, self.x)
            pace.step(loss := float(problem.loss(outputs) if trust is None else (outputs - self.z).square().mean()))
            losses.append(loss / max(1 - posterior.determined / self.z.numel(), 0.01) ** 2)  # as if rows were left out
            settled = step > (3 if cold else 1) * _WINDOW and losses[-1] > _GAIN * losses[-1 - _WINDOW]
            if settled or losses[-1] < pace.enough:
                break
            state = lm.State(state.weights) if state.stalled else state
        return replace(posterior, weights=state.weights)

    def _problem(self, posterior: Posterior, trust: Tensor | None) -> tuple[lm.Problem, float]:
        """Twice minus the log posterior, divided by the number returned so that its size suits the damping."""
        loss: Loss
        if trust is None:
            loss, total = _plain_loss(self.rows, posterior)[0], 2.0 * len(self.rows)
        else:
            loss = SquaredError(self.z, trust / (total := float(trust.sum())))
        return lm.Problem(self.mlp, self.x, loss, posterior.precisions[self.groups] / total), total

    def _reconsidered(self, posterior: Posterior, problem: lm.Problem, total: float) -> tuple[Posterior, Tensor | None]:
        at = Linearisation(self.mlp, posterior.weights, self.x)
        curvature, alpha = problem.loss.derivatives(at.outputs)[1] * total, posterior.precisions[self.groups]
        matrix = gram(at, curvature)
        matrix.diagonal().add_(alpha + 1e-14 * matrix.diagonal().max())  # else rounding may spoil the factorisation
        eye = torch.eye(self.mlp.size, dtype=torch.float64)
        root = torch.linalg.solve_triangular(torch.linalg.cholesky_ex(matrix)[0], eye, upper=False)  # Σ = rootᵀ root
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
