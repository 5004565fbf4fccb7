"""A large network, trained on a small new batch at every step. Best on kinks, jumps and many inputs.

Each step is the least change of weights, starting from most of the last step, that fits the batch to first order
(Goldshlager, Abrahamsen and Lin's SPRING, 2024). It solves for as many unknowns as the batch has values, however many
weights there are. Batches favour the points with large errors, which are weighted down to make up for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from surro.model.network import Network
from surro.training.budget import FLOPS, Budget
from surro.training.coding.examples import Examples
from surro.training.coding.scalings import Scaling
from surro.training.methods.growth import suits_descent
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate
from surro.training.selection.scheduling import TIME_FOR_SHAPES, between_shapes, successive_halving
from surro.training.solvers.levenberg_marquardt import cholesky, kernel, solve
from surro.training.solvers.mlp import Linearisation, Mlp, Shape, columns

_SHAPES = Shape((1,) * 5), Shape((1, 0.5, 0.5, 0.5), "square"), Shape((1,) * 4, "sin")  # depth suits kinks
_VALUES = 160  # in a batch
_STEPS = 40  # in a round
_FINISHING_ROUNDS = 30
_LOOKED_AT = 3  # points, for each that is chosen
_MOMENTUM = 0.93
_DAMPING = 3e-3  # times the batch's error
_LONGEST_STEP = 0.3
_AVERAGING = 0.1  # weight of the newest step in the running mean, which is the network that is scored


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    if start and start.network and start.state:
        mlp, weights = Mlp.of_member(start.network.members[0])
        scaling = Scaling(start.network.encoder, start.network.decoder)
        return _rounds(problem, budget, scaling, mlp, weights, int(start.state["rounds"][0]))
    trainable = min(1000 * np.sqrt(budget.planned), 12_000) + 1000 + 60 * len(problem.inputs)  # weights, in that time
    streams = [
        _rounds(
            problem, budget, scaling, shape.mlp(scaling.features, scaling.columns, min(trainable, problem.max_weights))
        )
        for shape in _SHAPES
        for scaling in problem.scalings
    ]
    entered = streams if budget.planned >= TIME_FOR_SHAPES else [streams[-len(problem.scalings)]]
    return successive_halving(entered, 1.5 * between_shapes(budget.planned) / len(problem.scalings))


@dataclass(frozen=True)
class _State:
    weights: Tensor
    mean: Tensor
    velocity: Tensor
    rounds: int

    @classmethod
    def at(cls, weights: Tensor, rounds: int) -> Self:
        return cls(weights, weights, torch.zeros_like(weights), rounds)

    def after_a_round(self, rows: Examples, mlp: Mlp, budget: Budget, allowed: float) -> Self:
        """Steps shorten as the noise of the batches comes to matter, and to nothing in the last of the time allowed."""
        weights, mean, velocity = self.weights, self.mean, self.velocity
        rate = (1 + self.rounds / 10) ** -0.5 * np.clip(1.5 * budget.left / max(allowed, 1e-9), 0, 1)
        for x, target, root in _batches(rows, mlp, weights, _batch(mlp), budget.run.rng):
            if budget.lacks():
                break
            velocity = _velocity(Linearisation(mlp, weights, x), target, root, _MOMENTUM * velocity)
            weights = weights + velocity * rate * min(1, _LONGEST_STEP / max(float(velocity.norm()), 1e-300))
            mean = mean.lerp(weights, _AVERAGING)
        return type(self)(weights, mean, velocity, self.rounds + 1)


def _batch(mlp: Mlp) -> int:
    return max(_VALUES // mlp.widths[-1], 24)


def _rounds(
    problem: Problem, budget: Budget, scaling: Scaling, mlp: Mlp, start: Tensor | None = None, earlier: int = 0
) -> Iterator[Candidate]:
    """Ends when the last two thirds of the rounds have gained nothing."""
    run, allowed, batch = budget.run, budget.left, _batch(mlp)
    state = _State.at((mlp.initial(run.rng) if start is None else start).to(run.device(mlp.size)), earlier)
    values = batch * mlp.widths[-1]
    cost = _STEPS * (8e-4 + (3 * values**2 * sum(mlp.widths) + values**3 + 30 * batch * mlp.size) / FLOPS)

    def finish(state: _State, budget: Budget) -> Network:
        allowed, rows = budget.left, replace(problem.rows, scaling=scaling)
        for _ in range(_FINISHING_ROUNDS):
            state = state if budget.lacks() else state.after_a_round(rows, mlp, budget, allowed)
        return scaling.network(mlp.member(state.mean))

    milestone, lowest = earlier, np.inf
    while state.rounds < max(3 * milestone, 20):
        state = state.after_a_round(
            problem.training(scaling, (state.rounds + 3) * batch * _STEPS), mlp, budget, allowed
        )
        candidate = problem.validation.candidate(
            "natural_gradient",
            scaling.network(mlp.member(state.mean)),
            state={"rounds": np.array([state.rounds], dtype=np.float64)},
            label=f"natural_gradient: {mlp.activations[0]}",
            seconds=cost,
            finish_seconds=2 * _FINISHING_ROUNDS * cost,
            finish=partial(finish, state),
        )
        yield candidate
        if candidate.shortfall < lowest / 1.03:
            milestone, lowest = state.rounds, candidate.shortfall


def _velocity(at: Linearisation, target: Tensor, root: Tensor, carried: Tensor) -> Tensor:
    residual = root * (target - at.outputs)
    matrix = kernel(at, root)
    matrix.diagonal().add_(_DAMPING * residual.norm() + 1e-12 * matrix.trace())
    if (factor := cholesky(matrix)) is None:
        return 0 * carried
    left = residual - root * at.along(carried)[0]
    return carried + at.pull_back(root * solve(factor, left.view(-1)).view_as(root))


def _batches(
    rows: Examples, mlp: Mlp, weights: Tensor, size: int, rng: np.random.Generator
) -> Iterator[tuple[Tensor, ...]]:
    """A round's features, targets and square roots of weights, each with points along its last axis."""
    rows, device = rows[rng.integers(len(rows), size=_LOOKED_AT * _STEPS * size)], weights.device
    x, target = columns(rows.x, device), columns(rows.z, device)
    outputs = torch.cat([mlp(weights, part) for part in torch.split(x, 2048, dim=1)], dim=1)
    errors = (outputs - target).abs().amax(dim=0).cpu().numpy()
    chance = 1 + errors / (errors.mean() + 1e-300)
    for chosen in rng.choice(len(rows), (_STEPS, size), p=chance / chance.sum()):
        root = columns(np.sqrt(chance.mean() / chance[chosen, None] / size / len(target)), device)
        yield x[:, chosen], target[:, chosen], root.expand(len(target), -1)


NATURAL_GRADIENT = Method("natural_gradient", suits_descent, _propose, learns=("numbers",))
