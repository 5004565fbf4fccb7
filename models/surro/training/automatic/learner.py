"""One network in training by Levenberg-Marquardt, on points that follow its errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from torch import Tensor

from surro.arrays import Array, Indices
from surro.model.network import Network
from surro.training import levenberg_marquardt as lm
from surro.training.automatic.task import Task
from surro.training.loss import SquaredError
from surro.training.mlp import Mlp, columns
from surro.training.scaling import rms

_POINTS_PER_WEIGHT = 6
_MEMORY = 0.9  # of a point's attention, from one lap to the next
_POOL_RATIO = 12  # candidates for each point trained on


@dataclass(frozen=True)
class Learner:
    frame: Network  # the scaling, and earlier stages: this member learns what they leave
    mlp: Mlp
    state: lm.State
    gain: Array  # (outputs,): the size of what is left to learn, by which this member's outputs are multiplied
    attention: Array  # for each of the pool's points, a fading memory of its error as a multiple of the typical one

    @classmethod
    def on(cls, task: Task, frame: Network, mlp: Mlp) -> Self:
        gain = rms(task.unexplained(frame, slice(None)))
        return cls(frame, mlp, lm.State(mlp.initial(task.run.rng)), np.where(gain > 0, gain, 1), np.empty(0))

    @classmethod
    def continuing(cls, task: Task, frame: Network, mlp: Mlp, weights: Tensor) -> Self:
        return cls(frame, mlp, lm.State(weights, 1e-6), np.ones(len(task.outputs)), np.empty(0))

    @property
    def points(self) -> int:
        return _POINTS_PER_WEIGHT * self.mlp.size + 200

    @property
    def network(self) -> Network:
        *hidden, last = self.mlp.member(self.state.weights)
        last = replace(last, weight=self.gain[:, None] * last.weight, bias=self.gain * last.bias)
        return replace(self.frame, members=(*self.frame.members, (*hidden, last)))

    def widened(self, hidden: tuple[int, ...], rng: np.random.Generator) -> Self:
        mlp, weights = self.mlp.widened(self.state.weights, hidden, rng)
        return replace(self, mlp=mlp, state=lm.State(weights, 10 * self.state.damping))

    def trained(self, task: Task, steps: int) -> Self:
        """After some steps on one choice of points. It ends early when the time is up."""
        run, device = task.run, task.run.device(self.mlp.size)
        attention, rows, weight = self._choose(task)
        target = columns(task.unexplained(self.frame, rows) / self.gain, device)
        loss = SquaredError(target, columns(weight[:, None] / weight.sum() / len(target), device).expand_as(target))
        problem = lm.Problem(self.mlp, columns(self.frame.encoder(task.pool.x[rows]), device), loss)
        state, last = replace(self.state, weights=self.state.weights.to(device), stalled=False), 0.0
        for _ in range(steps):
            if state.stalled or run.remaining < last:
                break
            before = run.seconds
            state = lm.step(problem, state, run.pulse)
            last = run.seconds - before
            run.step(state.objective * float(np.mean(self.gain**2)))
        return replace(self, state=state, attention=attention)

    def _choose(self, task: Task) -> tuple[Array, Indices, Array]:
        """Importance sampling that changes little from lap to lap: the attention, the rows and their weights.

        The pool's first rows are always taken. A later one is taken when its errors make up for its place in the line.
        """
        task.pool.extend(_POOL_RATIO * self.points)
        count = min(len(task.pool.x), _POOL_RATIO * self.points)
        with np.errstate(all="ignore"):
            errors = np.abs(task.unexplained(self.network, slice(count)) / self.gain).max(axis=1)
            now = np.nan_to_num(errors / errors.mean())
        attention = np.maximum(now, _MEMORY * np.pad(self.attention, (0, count - len(self.attention))))
        priority = 1 + attention
        order = np.argsort((np.arange(count) + 1) / priority)
        rows = order[: self.points]
        chance = np.minimum(1, priority[rows] * (rows[-1] + 1) / priority[rows[-1]] / count)
        return attention, rows, 1 / chance
