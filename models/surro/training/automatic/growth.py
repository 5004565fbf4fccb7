"""A small network, trained on many points at once, and widened whenever it slows down. Best on smooth functions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from surro.model.network import Layer, Network
from surro.training.automatic.judge import Judge, Verdict
from surro.training.automatic.learner import Learner
from surro.training.automatic.race import FLOPS, Lap
from surro.training.automatic.shapes import GLANCE, Shape
from surro.training.automatic.task import Task
from surro.training.mlp import Mlp
from surro.training.recipe.sizes import MAX_SYSTEM

_STEPS = 8  # between two looks at the validation points
_GROWTH = 1.5
_WINDOW = 5  # laps
_SLOW = 1.5  # a smaller gain over the window calls for more weights
_WORTHWHILE_LAPS = 10  # that a larger network must have time for
_FRUITLESS = 3  # attempts at growth, after which nothing more is to be gained


@dataclass(frozen=True)
class Growth:
    task: Task
    judge: Judge
    seconds: Callable[[], float]  # left for this task

    def glance(self, frame: Network) -> Iterator[Verdict]:
        """A linear fit, then a very small network, for a loose goal. Given up as soon as the goal looks far off."""
        features = np.pad(frame.encoder(self.task.pool.x), ((0, 0), (0, 1)), constant_values=1)
        plane = np.linalg.lstsq(features, self.task.unexplained(frame, slice(None)))[0].T.astype(np.float64)
        layer = Layer(plane[:, :-1].copy(), plane[:, -1].copy(), "identity")
        yield self.judge.consider(replace(frame, members=((layer,),)), "linear")
        learner = Learner.on(self.task, frame, self._mlp(frame, GLANCE, 25))
        for size, within in ((25, 1e4), (50, 1000), (50, 200), (110, 50), (110, 15), (110, 5), (110, 2), (110, 1)):
            learner, lap = self._lap(self._resized(learner, GLANCE, size))
            yield lap.verdict
            if lap.verdict.shortfall > within:
                return

    def from_nothing(self, frame: Network, shape: Shape) -> Iterator[Lap]:
        size = 200 + 5 * len(self.task.inputs)
        yield from self.onward(Learner.on(self.task, frame, self._mlp(frame, shape, size)))

    def onward(self, learner: Learner) -> Iterator[Lap]:
        fruitless, before, lowest = 0, np.inf, [np.inf] * _WINDOW
        while fruitless < _FRUITLESS:
            learner, lap = self._lap(learner)
            yield lap
            lowest.append(min(lowest[-1], lap.verdict.shortfall))
            slow = not lowest[-1] < lowest[-1 - _WINDOW] / _SLOW
            if learner.state.stalled or (slow and self.seconds() > _WORTHWHILE_LAPS * lap.seconds * _GROWTH**3):
                fruitless, before = (0 if lowest[-1] < before / 1.03 else fruitless + 1), min(before, lowest[-1])
                learner, lowest = self._with_more_weights(learner), [np.inf] * _WINDOW

    def _lap(self, learner: Learner) -> tuple[Learner, Lap]:
        learner = learner.trained(self.task, _STEPS)
        size, values = learner.mlp.size, min(learner.points, len(self.task.pool.x)) * len(self.task.outputs)
        seconds = _STEPS * (1e-3 + values * size * (size + 200) / FLOPS)
        return learner, Lap(self.judge.consider(learner.network, "levenberg_marquardt"), seconds)

    def _with_more_weights(self, learner: Learner) -> Learner:
        """Wider, or where it cannot be, a new stage that learns what is left (Wang and Lai, 2024)."""
        hidden, size = learner.mlp.widths[1:-1], learner.mlp.size
        shape = Shape(tuple(width / max(hidden) for width in hidden), learner.mlp.activations[0])
        wider = self._resized(learner, shape, _GROWTH * size + sum(hidden))
        if wider is learner and self._room(learner.network) >= size / 2:
            return Learner.on(self.task, learner.network, self._mlp(learner.network, shape, size / 2))
        return wider

    def _resized(self, learner: Learner, shape: Shape, size: float) -> Learner:
        now, then = learner.mlp.widths[1:-1], self._mlp(learner.frame, shape, size).widths[1:-1]
        wider = then != now and all(new >= old for new, old in zip(then, now, strict=True))
        return learner.widened(then, self.task.run.rng) if wider else learner

    def _mlp(self, frame: Network, shape: Shape, size: float) -> Mlp:
        return shape.mlp(frame, min(size, MAX_SYSTEM, self._room(frame)))

    def _room(self, frame: Network) -> float:
        """The weights that may still be added: within the user's cap, and with two values for each."""
        values = (len(self.task.pool.x) + self.task.pool.allowance) * len(self.task.outputs)
        return min(self.task.max_weights, max(values / 2, 30)) - frame.weights
