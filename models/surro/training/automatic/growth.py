"""Networks by descent: start small, race a few shapes, then widen the winner whenever it slows down."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from surro.model.network import Decoder, Network
from surro.targets.source import box
from surro.training.automatic.judge import Judge, Verdict
from surro.training.automatic.learner import Learner
from surro.training.automatic.task import Task
from surro.training.levenberg_marquardt import MAX_WEIGHTS
from surro.training.mlp import Mlp
from surro.training.sampling import spread_out
from surro.training.scaling import encoder, ranged

ROUND = 10  # steps between two looks at the validation points
_GROWTH = 1.5
_WINDOW = 4  # rounds
_SLOW = 1.5  # a smaller gain over the window calls for more weights
_WORTHWHILE_STEPS = 80  # that a larger network must have time for
_RACE_SHARE = 0.2  # of the remaining time, at most


@dataclass(frozen=True)
class Shape:
    proportions: tuple[float, ...]
    activations: tuple[str, ...]

    def hidden(self, features: int, outputs: int, weights: float) -> tuple[int, ...]:
        """The widest layers in these proportions that keep within so many weights, or else the narrowest."""
        width = 1
        while Mlp((features, *self._at(width + 1), outputs), self.activations).size <= weights:
            width += 1
        return self._at(width)

    def _at(self, width: int) -> tuple[int, ...]:
        return tuple(max(1, round(width * proportion)) for proportion in self.proportions)


SMALL = Shape((1, 0.7), ("algebraic",) * 2)
SHAPES = (
    Shape((1, 0.9, 0.8), ("algebraic",) * 3),
    Shape((1, 0.5), ("algebraic",) * 2),
    Shape((1, 0.8, 0.6), ("sin", "algebraic", "algebraic")),  # oscillation
    Shape((1, 0.6, 0.6), ("square", "algebraic", "algebraic")),  # distances, quadratic forms
    Shape((1, 1, 1, 1, 1), ("algebraic",) * 5),  # kinks and jumps
)

Verdicts = Generator[Verdict, None, tuple[Learner, Verdict]]


class Growth:
    def __init__(self, task: Task, judge: Judge, seconds: Callable[[], float]) -> None:
        """`seconds` tells how much time is left for this task."""
        self._task, self._judge, self._seconds = task, judge, seconds

    def glance(self) -> Iterator[Verdict]:
        """A very small network for a loose goal. It is given up as soon as the goal looks far off."""
        learner = self._new(SMALL, self._task.decoders[0], 50)
        for size, within in ((50, 300), (50, 100), (110, 30), (110, 10), (110, 4), (110, 2), (110, 1)):
            learner, verdict = yield from self._round(self._resized(learner, SMALL, size))
            if verdict.shortfall > within:
                return

    def verdicts(self, resumed: Network | None) -> Iterator[Verdict]:
        if resumed and resumed.members and Mlp.of_member(resumed.members[-1])[0].size <= MAX_WEIGHTS:
            learner = Learner.continuing(self._task, resumed)
        else:
            learner = yield from self._race()
        fruitless, before = 0, np.inf
        while fruitless < 3:
            learner, lowest = yield from self._until_slow(learner)
            fruitless, before = (0 if lowest < before / 1.03 else fruitless + 1), min(before, lowest)
            learner = self._with_more_weights(learner)

    def _race(self) -> Generator[Verdict, None, Learner]:
        """Successive halving over shapes and scalings."""
        size = 200 + 5 * len(self._task.inputs)
        field = [self._new(shape, decoder, size) for shape in SHAPES for decoder in self._task.decoders]
        stop = self._seconds() * (1 - _RACE_SHARE)
        while len(field) > 1:
            results = []
            for learner in field:
                if not results or self._seconds() > stop:
                    for _ in range(3):
                        learner, verdict = yield from self._round(learner)
                    results.append((verdict.rank, learner))
            field = [learner for _, learner in sorted(results, key=lambda result: result[0])][: (len(results) + 1) // 2]
        return field[0]

    def _until_slow(self, learner: Learner) -> Generator[Verdict, None, tuple[Learner, float]]:
        """Trains while that pays, or while there is no time for anything larger. Also gives the lowest shortfall."""
        lowest = [np.inf] * _WINDOW
        while True:
            before = self._task.run.seconds
            learner, verdict = yield from self._round(learner)
            lowest.append(min(lowest[-1], verdict.shortfall))
            larger_step = (self._task.run.seconds - before) / ROUND * _GROWTH**3
            slow = learner.state.stalled or not lowest[-1] < lowest[-1 - _WINDOW] / _SLOW
            if slow and (learner.state.stalled or self._seconds() > _WORTHWHILE_STEPS * larger_step):
                return learner, lowest[-1]

    def _with_more_weights(self, learner: Learner) -> Learner:
        """Wider, or where it cannot be, a new stage that learns what is left (Wang and Lai, 2024)."""
        hidden = learner.mlp.widths[1:-1]
        shape = Shape(tuple(width / max(hidden) for width in hidden), learner.mlp.activations)
        if (wider := self._resized(learner, shape, _GROWTH * learner.mlp.size + sum(hidden))) is not learner:
            return wider
        if self._room(learner.network) >= learner.mlp.size / 2:
            return self._stage(learner.network, shape, learner.mlp.size / 2)
        return learner

    def _round(self, learner: Learner) -> Verdicts:
        learner = learner.trained(self._task, ROUND)
        yield (verdict := self._judge.consider(learner.network, "levenberg_marquardt"))
        return learner, verdict

    def _new(self, shape: Shape, decoder: Decoder, size: float) -> Learner:
        """An input of a wide range is seen both as it is and by its logarithm, unless its scale was declared."""
        declared, spread = self._task.pool.target.inputs, spread_out(self._task.pool.target).inputs
        low, high = box(self._task.pool.target)
        features = [ranged(i, low[i], high[i]) for i in self._task.inputs if declared[i].scale != "log"]
        features += [ranged(i, low[i], high[i], 0.0) for i in self._task.inputs if spread[i].scale == "log"]
        return self._stage(Network(encoder(features), (), decoder), shape, size)

    def _stage(self, frame: Network, shape: Shape, size: float) -> Learner:
        return Learner.on(self._task, frame, self._hidden(frame, shape, size), shape.activations)

    def _resized(self, learner: Learner, shape: Shape, size: float) -> Learner:
        now, then = learner.mlp.widths[1:-1], self._hidden(learner.frame, shape, size)
        wider = then != now and all(new >= old for new, old in zip(then, now, strict=True))
        return learner.widened(then, self._task.run.rng) if wider else learner

    def _hidden(self, frame: Network, shape: Shape, size: float) -> tuple[int, ...]:
        return shape.hidden(
            len(frame.encoder.source), len(self._task.outputs), min(size, MAX_WEIGHTS, self._room(frame))
        )

    def _room(self, frame: Network) -> float:
        """The weights that may still be added: within the user's cap, and with two values for each."""
        pool = self._task.pool
        values = (len(pool.x) + pool.allowance) * len(self._task.outputs)
        return min(self._task.max_weights, max(values / 2, 30)) - frame.weights
