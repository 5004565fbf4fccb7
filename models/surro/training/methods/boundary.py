"""Classifying a function: train, probe, add points near the boundary, and grow the network when progress ends."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from surro.arrays import Array, Mask
from surro.model.network import Network
from surro.model.settings import OptimizerSettings
from surro.training import options
from surro.training.budget import Budget
from surro.training.data.observations import Observations
from surro.training.methods.descent import Descent
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate
from surro.training.solvers.mlp import Mlp
from surro.training.solvers.optimizers import Schedule

_SHAPES = [(6,), (10, 6), (16, 10), (24, 16), (32, 24), (48, 32)]
_MOST_ROWS = 30_000
_ROUGH = 0.03  # an error rate above which the network has not found the regions' shapes
_SHARE = 0.25  # of the time, that one round's optimiser is chosen for


@dataclass(frozen=True)
class _State:
    shape: int = 0
    weights: Tensor | None = None
    errors: tuple[float, ...] = ()  # after each round with this shape
    error: float = _ROUGH


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    data, rng, scaling = problem.data, budget.run.rng, problem.scalings[0]
    cap = int(min(problem.max_weights, options.MAX_WEIGHTS))
    spare = (scaling.features - options.features(problem.target)) * _SHAPES[-1][0]  # for any logarithms
    shapes = [options.shrunk(problem.target, hidden, cap - spare) for hidden in _SHAPES]
    mlps = [Mlp.of(scaling.features, hidden, scaling.trained_columns, "algebraic") for hidden in shapes]
    state, rows, calls = _State(), data.known, data.calls_left
    if start and start.network and start.state:
        shape, error = start.state["progress"]
        state = _State(int(shape), Mlp.of_member(scaling.trained_part(start.network.members[0]))[1], (), error)
    while True:
        descent = _train(problem, mlps[state.shape], state, rows, budget)
        network, progress = descent.network(), np.array([state.shape, state.error])
        yield problem.validation.candidate("boundary", network, state={"progress": progress})
        if data.calls_left < 1:
            return
        wanted = np.clip(
            80 / max(state.error / 2, problem.goal.tolerance[0]), 2000, options.most_probed(problem.target)
        )
        probe = data.valued(data.space.uniform(int(min(wanted, max(calls / 50, 1), data.calls_left)), rng))
        wrong = _wrong(network, probe)
        error = (wrong.sum() + 1) / (len(wrong) + 2)
        state = _State(state.shape, descent.best.weights, (*state.errors, error), error)
        if _wrong(network, rows).mean() > error / 2:  # more points alone would not help
            state = _grown(state, mlps, rng)
        count = int(min(np.clip(len(rows) / 5, 256, 2000), max(calls / 12, 1), data.calls_left))
        near = data.valued(_near_boundary(problem, network, count, error, rng))
        rows = rows.at_most(_MOST_ROWS, rng).then(near).then(probe[np.flatnonzero(wrong)[:count]])


def _train(problem: Problem, mlp: Mlp, state: _State, rows: Observations, budget: Budget) -> Descent:
    """One round. The penalty keeps the boundary smooth, and relaxes as the points close in on it.

    Labels are not taken for exact values: a small batch of them says too little to be fitted exactly.
    """
    budget = replace(budget, planned=_SHARE * budget.planned)
    steps = Schedule.choose(OptimizerSettings(), mlp, len(rows), budget.planned, exact=False).stall_steps
    given = OptimizerSettings(max_steps=steps * (1 + (state.weights is None)), l2=3e-3 * min(state.error, 0.02) ** 1.5)
    examples = replace(problem.rows, source=rows, index=budget.run.rng.permutation(len(rows)))
    descent = Descent(mlp, examples, examples[:0], given, budget, start=state.weights)
    for train_loss, _ in descent:
        budget.run.step(train_loss)
    return descent


def _grown(state: _State, mlps: list[Mlp], rng: np.random.Generator) -> _State:
    """With the next shape if this one is too rough or has slowed down. Rough weights are not worth carrying over."""
    slow = len(state.errors) > 2 and state.error > 0.75 * state.errors[-3]
    if state.shape + 1 == len(mlps) or not (slow or state.error > _ROUGH):
        return state
    small, large = mlps[state.shape : state.shape + 2]
    fresh = replace(state, shape=state.shape + 1, weights=None, errors=())
    if state.weights is None or state.error > _ROUGH or len(small.widths) != len(large.widths):
        return fresh
    return replace(fresh, weights=small.widened(state.weights, large.widths[1:-1], rng)[1])


def _wrong(network: Network, rows: Observations) -> Mask:
    return np.asarray(network.undecoded(rows.x).argmax(axis=1) != rows.y[:, 0])


def _near_boundary(problem: Problem, network: Network, count: int, error: float, rng: np.random.Generator) -> Array:
    """Uniform over a band along the network's boundary, a few times as wide as its errors."""
    x = problem.data.space.uniform(
        int(min(count / np.clip(4 * error, 0.01, 0.5), options.most_probed(problem.target))), rng
    )
    second, first = np.partition(network.undecoded(x), -2, axis=1)[:, -2:].T
    return x[np.argsort(first - second)[:count]]


BOUNDARY = Method("boundary", lambda problem: True, _propose, draws_points=True, learns=("classes",))
