"""When a descent ends: its time is up, or its loss has stopped falling."""

import math
from dataclasses import dataclass

from torch import Tensor

from surro.training.run import Run

_GAIN = 0.998  # a score must fall below this share of the last milestone to count as progress


class OutOfTime(Exception):
    pass


class Allowance:
    """Some of a run's seconds."""

    def __init__(self, run: Run, seconds: float) -> None:
        self._run, self._seconds = run, min(seconds, run.remaining)
        self._end = run.seconds + self._seconds

    @property
    def left(self) -> float:
        return min(self._end - self._run.seconds, self._run.remaining)

    @property
    def spent(self) -> float:
        """From 0 to 1."""
        return 1 - left / self._seconds if (left := self.left) > 0 else 1.0

    def pulse(self) -> None:
        """Inside a long step, this is where the time limit takes hold."""
        if self.left <= 0:
            raise OutOfTime
        self._run.pulse()


@dataclass
class Best:
    """The lowest score so far, and the last one that was a real gain."""

    weights: Tensor
    score: float
    step: int
    train_loss: float = math.inf
    milestone: float = math.inf
    milestone_step: int = 0

    def offer(self, weights: Tensor, score: float, step: int, train_loss: float) -> bool:
        """Whether these weights are the new best."""
        if score < _GAIN * self.milestone:
            self.milestone, self.milestone_step = score, step
        if better := score < self.score:
            self.weights, self.score, self.step, self.train_loss = weights, score, step, train_loss
        return better
