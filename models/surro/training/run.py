"""One run of training: its clock, its random numbers, and what it tells its watcher."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.model.card import StopReason
from surro.model.network import Network
from surro.model.settings import Settings
from surro.targets.source import Function
from surro.training.progress import Checkpoint, Progress, Watcher

CHECKPOINT_SECONDS = 2.0
_SILENCE = 0.2  # seconds


class Run:
    def __init__(self, settings: Settings, watcher: Watcher, clock: Callable[[], float] = time.perf_counter) -> None:
        resume = watcher.resume
        self.settings = settings
        self.rng = np.random.default_rng([settings.seed, resume.step if resume else 0])
        self.resumed = resume.network if resume else None
        self.steps = resume.step if resume else 0
        self.evaluations = resume.evaluations if resume else 0
        self._watcher = watcher
        self._clock = clock
        self._start = clock() - (resume.seconds if resume else 0.0)
        self._evaluating = 0.0
        self._paused_at: float | None = None
        self._checkpointed = self._reported = self.elapsed
        self._fraction = 0.0
        if settings.device.startswith("cuda") and int(settings.device[5:] or 0) >= torch.cuda.device_count():
            raise InvalidInput(f"device {settings.device!r} was asked for, but torch sees no such GPU on this machine")

    @property
    def elapsed(self) -> float:
        """Seconds so far, counting everything."""
        return self._clock() - self._start

    @property
    def seconds(self) -> float:
        """Seconds of fitting so far."""
        return (self.elapsed if self._paused_at is None else self._paused_at) - self._evaluating

    @property
    def remaining(self) -> float:
        """Seconds of fitting that the time limit and the deadline leave."""
        return min(self.settings.time_limit - self.seconds, self.settings.deadline - self.elapsed)

    @property
    def time_reason(self) -> StopReason:
        """Which of the two limits is the nearer."""
        fitting, overall = self.settings.time_limit - self.seconds, self.settings.deadline - self.elapsed
        return "time_limit" if fitting <= overall else "deadline"

    def device(self, weights: int) -> torch.device:
        """Where a network of this size is trained. A small one's steps are too short to gain from a GPU."""
        if self.settings.device != "auto":
            return torch.device(self.settings.device)
        return torch.device("cuda" if weights > 1000 and torch.cuda.is_available() else "cpu")

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Time spent inside does not count as fitting."""
        if self._paused_at is not None:
            yield
            return
        started = self._paused_at = self.elapsed
        try:
            yield
        finally:
            self._evaluating += self.elapsed - started
            self._paused_at = None

    def counted(self, function: Function) -> Function:
        """The same function, with its calls counted as evaluations and off the fitting clock."""

        def evaluate(x: Array) -> Array:
            with self.evaluating():
                y = function.evaluate(x)
            self.evaluations += len(x)
            self.pulse()
            return y

        return Function(function.target, evaluate)

    def step(self, train_loss: float, validation_loss: float | None = None, fraction: float = 0.0) -> None:
        """Record one optimiser step. This is also where a cancel takes hold."""
        self.steps += 1
        self.report(fraction, train_loss, validation_loss)

    def report(self, fraction: float = 0.0, train: float | None = None, validation: float | None = None) -> None:
        """Tell the watcher that work goes on. Call this or `step` several times a second."""
        by_time = max(self.seconds / self.settings.time_limit, self.elapsed / self.settings.deadline)
        self._fraction = min(max(self._fraction, fraction, by_time), 0.99)
        self._reported = self.elapsed
        if self._watcher.on_progress:
            train, validation = (v if v is not None and math.isfinite(v) else None for v in (train, validation))
            progress = Progress(self.steps, self.elapsed, train, validation, self._fraction, self.evaluations)
            self._watcher.on_progress(progress)

    def pulse(self) -> None:
        """Report if that was last done a while ago. It is cheap enough for an inner loop."""
        if self.elapsed - self._reported > _SILENCE:
            self.report()

    def keep(self, best: Callable[[], Network]) -> None:
        """Offer the best network so far; it is built only when a checkpoint is due."""
        if self._watcher.on_checkpoint and self.elapsed - self._checkpointed >= CHECKPOINT_SECONDS:
            self._watcher.on_checkpoint(Checkpoint(best(), self.steps, self.seconds, self.evaluations))
            self._checkpointed = self.elapsed
