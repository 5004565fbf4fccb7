"""A small network, trained by Levenberg-Marquardt on points that follow its errors, and widened whenever it slows down.

Best on exact values of a smooth function that does not separate.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surro.arrays import Array, Indices
from surro.model.moments import rms
from surro.model.network import Network
from surro.training.budget import FLOPS, Budget
from surro.training.coding.examples import Examples
from surro.training.coding.scalings import Scaling, scaled
from surro.training.options import MAX_SYSTEM
from surro.training.problem import Method, Problem
from surro.training.selection.candidate import Candidate
from surro.training.selection.scheduling import TIME_FOR_SHAPES, between_shapes, successive_halving
from surro.training.solvers import levenberg_marquardt as lm
from surro.training.solvers.losses import SquaredError
from surro.training.solvers.mlp import Mlp, Shape, columns

_SHAPES = Shape((1, 0.8, 0.6)), Shape((1, 0.5)), Shape((1, 0.8, 0.6), "sin"), Shape((1, 0.6, 0.6), "square")
# A small network's weights in each round, and the shortfall past which the goal looks too far off to go on.
_SMALL_ROUNDS = (25, 1e4), (50, 1300), (50, 270), (110, 67), (110, 20), (110, 7), (110, 2.7), (110, 1)
_BEYOND_DESCENT = 1e-9  # an NRMSE that descent does not better
_STEPS = 8  # in a round, between two looks at the validation points
_GROWTH = 1.5
_WINDOW, _SLOW = 5, 1.5  # a smaller gain over so many rounds calls for more weights
_WORTHWHILE_ROUNDS = 8  # that a larger network must have time for
_FRUITLESS = 3  # attempts at growth, after which nothing more is to be gained
_POINTS_PER_WEIGHT = 6
_MEMORY = 0.9  # of a point's attention, from one round to the next
_LOOKED_AT = 12  # points, for each that is trained on


@dataclass(frozen=True)
class _Member:
    """One MLP in training."""

    base: Network  # the scaling, and earlier stages: this member learns what they leave
    mlp: Mlp
    state: lm.State
    gain: Array  # (outputs,): the size of what is left to learn, by which this member's outputs are multiplied
    attention: Array  # for each point, a fading memory of its error as a multiple of the typical one

    @classmethod
    def on(cls, problem: Problem, base: Network, shape: Shape, size: float, rng: np.random.Generator) -> Self:
        gain, mlp = rms(problem.rows.residuals(base)), _mlp(problem, base, shape, size)
        return cls(base, mlp, lm.State(mlp.initial(rng)), np.where(gain > 0, gain, 1), np.empty(0))

    @property
    def points(self) -> int:
        return _POINTS_PER_WEIGHT * self.mlp.size + 200

    @property
    def network(self) -> Network:
        member = scaled(self.mlp.member(self.state.weights), self.gain)
        return replace(self.base, members=(*self.base.members, member))

    def resized(self, problem: Problem, shape: Shape, size: float, rng: np.random.Generator) -> Self:
        now, then = self.mlp.widths[1:-1], _mlp(problem, self.base, shape, size).widths[1:-1]
        if then == now or any(new < old for new, old in zip(then, now, strict=True)):
            return self
        mlp, weights = self.mlp.widened(self.state.weights, then, rng)
        return replace(self, mlp=mlp, state=lm.State(weights, 10 * self.state.damping))

    def trained(self, rows: Examples, budget: Budget, steps: int = _STEPS) -> Self:
        """After some steps on one choice of points. It ends early when the time is up."""
        run, device = budget.run, budget.run.device(self.mlp.size)
        attention, chosen, weight = self._choose(rows[: _LOOKED_AT * self.points])
        target = columns(rows[chosen].residuals(self.base) / self.gain, device)
        loss = SquaredError(target, columns(weight[:, None] / weight.sum() / len(target), device).expand_as(target))
        squares = lm.LeastSquares(self.mlp, columns(self.base.encoder(rows[chosen].inputs), device), loss)
        state, last = replace(self.state, weights=self.state.weights.to(device), stalled=False), 0.0
        for _ in range(steps):
            if state.stalled or budget.lacks(last):
                break
            before = run.seconds
            state = lm.step(squares, state, run.pulse)
            last = run.seconds - before
            run.step(state.objective * float(np.mean(self.gain**2)))
        return replace(self, state=state, attention=attention)

    def _choose(self, rows: Examples) -> tuple[Array, Indices, Array]:
        """Importance sampling that changes little from round to round: the attention, the rows and their weights.

        The first rows are always taken. A later one is taken when its errors make up for its place in the line.
        """
        count = len(rows)
        if count <= self.points:
            return self.attention, np.arange(count), np.ones(count)
        with np.errstate(all="ignore"):
            errors = np.abs(rows.residuals(self.network) / self.gain).max(axis=1)
            now = np.nan_to_num(errors / errors.mean())
        attention = np.maximum(now, _MEMORY * np.pad(self.attention, (0, count - len(self.attention))))
        priority = 1 + attention
        chosen = np.argsort((np.arange(count) + 1) / priority)[: self.points]
        chance = np.minimum(1, priority[chosen] * (chosen[-1] + 1) / priority[chosen[-1]] / count)
        return attention, chosen, 1 / chance


def _mlp(problem: Problem, base: Network, shape: Shape, size: float) -> Mlp:
    return shape.mlp(len(base.encoder.source), len(problem.outputs), min(size, MAX_SYSTEM, _room(problem, base)))


def _room(problem: Problem, base: Network) -> float:
    """The weights that may still be added: within the user's cap, and with two values for each."""
    values = (len(problem.rows) + problem.data.calls_left) * len(problem.outputs)
    return min(problem.max_weights, max(values / 2, 30)) - base.weights


def _round(problem: Problem, member: _Member, budget: Budget, method: str, label: str) -> tuple[_Member, Candidate]:
    scaling = Scaling(member.base.encoder, member.base.decoder)
    rows = problem.training(scaling, _LOOKED_AT * member.points)
    member = member.trained(rows, budget)
    size, values = member.mlp.size, min(member.points, len(rows)) * len(problem.outputs)
    seconds = _STEPS * (1.3e-3 + values * size * (size + 200) / FLOPS)
    return member, problem.validation.candidate(
        method,
        member.network,
        state={"damping": np.array([member.state.damping]), "gain": member.gain},
        label=label,
        seconds=seconds,
        finish_seconds=20 * seconds,
        finish=lambda budget: member.trained(replace(problem.rows, scaling=scaling), budget, 5 * _STEPS).network,
    )


def _grow(problem: Problem, member: _Member, budget: Budget) -> Iterator[Candidate]:
    fruitless, before, lowest = 0, np.inf, [np.inf] * _WINDOW
    label = f"growth: {len(member.mlp.activations)} layers, {member.mlp.activations[0]}"
    while fruitless < _FRUITLESS:
        member, candidate = _round(problem, member, budget, "growth", label)
        yield candidate
        lowest.append(min(lowest[-1], candidate.shortfall))
        slow = not lowest[-1] < lowest[-1 - _WINDOW] / _SLOW
        if member.state.stalled or (slow and budget.left > _WORTHWHILE_ROUNDS * candidate.seconds * _GROWTH**3):
            fruitless, before = (0 if lowest[-1] < before / 1.03 else fruitless + 1), min(before, lowest[-1])
            member, lowest = _with_more_weights(problem, member, budget.run.rng), [np.inf] * _WINDOW


def _with_more_weights(problem: Problem, member: _Member, rng: np.random.Generator) -> _Member:
    """Wider, or where it cannot be, a new stage that learns what is left (Wang and Lai, 2024)."""
    hidden, size = member.mlp.widths[1:-1], member.mlp.size
    shape = Shape(tuple(width / max(hidden) for width in hidden), member.mlp.activations[0])
    wider = member.resized(problem, shape, _GROWTH * size + sum(hidden), rng)
    if wider is member and _room(problem, member.network) >= size / 2:
        return _Member.on(problem, member.network, shape, size / 2, rng)
    return wider


def _propose(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    if start and start.network and start.state:
        (*earlier, (*hidden, last)), gain = start.network.members, start.state["gain"]
        mlp, weights = Mlp.of_member(
            (*hidden, replace(last, weight=last.weight / gain[:, None], bias=last.bias / gain))
        )
        base, state = (
            replace(start.network, members=tuple(earlier)),
            lm.State(weights, float(start.state["damping"][0])),
        )
        return _grow(problem, _Member(base, mlp, state, gain, np.empty(0)), budget)

    def from_nothing(scaling: Scaling, shape: Shape) -> Iterator[Candidate]:
        member = _Member.on(problem, scaling.network(), shape, 200 + 5 * len(problem.inputs), budget.run.rng)
        yield from _grow(problem, member, budget)

    streams = [from_nothing(scaling, shape) for shape in _SHAPES for scaling in problem.scalings]
    entered = streams if budget.planned >= TIME_FOR_SHAPES else streams[:1]
    return successive_halving(entered, between_shapes(budget.planned) / len(problem.scalings))


def _propose_small(problem: Problem, budget: Budget, start: Candidate | None) -> Iterator[Candidate]:
    """For a loose goal."""
    shape, rng = Shape((1, 0.7)), budget.run.rng
    member = _Member.on(problem, problem.scalings[0].network(), shape, 25, rng)
    for size, within in _SMALL_ROUNDS:
        member, candidate = _round(problem, member.resized(problem, shape, size, rng), budget, "small_network", "")
        yield candidate
        if candidate.shortfall > within:
            return


def suits_descent(problem: Problem) -> bool:
    """Exact values, with rows to choose by and others to test on; and something left that descent can gain."""
    board = problem.leaderboard
    floor = max([_BEYOND_DESCENT, *(3 * candidate.noise for candidate in board.latest.values())])
    finished = board.score and board.score.loss <= floor**2 and board.score.shortfall == board.score.missed
    can_choose = problem.sampler or (problem.exact and len(problem.folds) == 1 and problem.data.test)
    return bool(can_choose and not finished)


GROWTH = Method("growth", suits_descent, _propose, learns=("numbers",))
# A small network would round a jump off, and be wrong at just the values that people ask for.
SMALL_NETWORK = Method(
    "small_network", lambda problem: not problem.data.edges, _propose_small, draws_points=True, learns=("numbers",)
)
