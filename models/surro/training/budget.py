"""Time: one run's clock and what it tells its watcher, and the shares of that time which pieces of work are given."""

import math
import time
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch

from surro.errors import InvalidInput
from surro.model.card import StopReason
from surro.model.network import Network
from surro.model.settings import Settings
from surro.training.progress import Checkpoint, MethodState, Progress, Watcher

FLOPS = 3e10  # a core's nominal speed. Choices rest on it and not on the clock, so that they can be repeated
CHECKPOINT_SECONDS = 2.0
_SILENCE = 0.2  # seconds between two reports, at most

Snapshot = Callable[[], tuple[Network | None, tuple[MethodState, ...]]]


class OutOfTime(Exception):
    pass


class Run:
    def __init__(self, settings: Settings, watcher: Watcher) -> None:
        if settings.device.startswith("cuda") and int(settings.device[5:] or 0) >= torch.cuda.device_count():
            raise InvalidInput(f"device {settings.device!r} was asked for, but torch sees no such GPU on this machine")
        before = watcher.resume or Checkpoint(None, 0, 0.0, 0)
        self.settings, self.resumed = settings, before
        self.rng = np.random.default_rng(settings.seed)
        self.steps, self.evaluations = before.step, before.evaluations
        self.tests_learned = before.tests_learned
        self.hurried = False  # whether some work was cut short for lack of time
        self.starved = False  # whether some method could not even make a fair start
        self._watcher = watcher
        self._start = watcher.clock() - max(before.elapsed, before.seconds)
        self._paused, self._paused_at = max(before.elapsed - before.seconds, 0.0), math.inf
        self._cpu_start, self._cpu_paused = time.process_time(), 0.0
        self._for_testing = self._for_closing = 0.0
        self._snapshot: Snapshot = lambda: (before.network, before.methods)
        self._checkpointed = self._reported = self.elapsed
        self._fraction = 0.0

    @property
    def elapsed(self) -> float:
        """Seconds so far, counting everything."""
        return self._watcher.clock() - self._start

    @property
    def seconds(self) -> float:
        """Seconds of fitting so far."""
        return min(self.elapsed, self._paused_at) - self._paused

    @property
    def cpu_seconds(self) -> float:
        return time.process_time() - self._cpu_start

    @property
    def core_share(self) -> float:
        """How much of a core the fitting has had. Less than a second of it is too little to tell."""
        seconds = self.seconds - self.resumed.seconds
        return (self.cpu_seconds - self._cpu_paused) / seconds if seconds > 1 else 1.0

    @property
    def remaining(self) -> float:
        """Seconds of fitting that the time limit and the deadline leave."""
        return min(self._by_limits()) - self._for_testing

    @property
    def time_reason(self) -> StopReason:
        """Which of the two limits is the nearer."""
        fitting, overall = self._by_limits()
        return "time_limit" if fitting <= overall else "deadline"

    def _by_limits(self) -> tuple[float, float]:
        return self.settings.time_limit - self.seconds, self.settings.deadline - self.elapsed - self._for_closing

    def keep_for_testing(self, seconds: float) -> None:
        """Fitting is to end this long before either limit."""
        self._for_testing = seconds

    def keep_for_closing(self, seconds: float) -> None:
        """Fitting is to end this much longer before the deadline, which the card's calls and figures must meet too."""
        self._for_closing = min(seconds, self.settings.deadline / 3)

    def device(self, weights: int) -> torch.device:
        """Where a network of this size is trained. A small one's steps are too short to gain from a GPU."""
        if self.settings.device != "auto":
            return torch.device(self.settings.device)
        return torch.device("cuda" if weights > 1000 and torch.cuda.is_available() else "cpu")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent inside does not count as fitting."""
        self._paused_at, cpu = self.elapsed, time.process_time()
        try:
            yield
        finally:
            self._paused += self.elapsed - self._paused_at
            self._cpu_paused += time.process_time() - cpu
            self._paused_at = math.inf

    def count(self, evaluations: int) -> None:
        self.evaluations += evaluations

    def recount(self, evaluations: int) -> None:
        """For a source that knows better than the checkpoint how many calls this job has made."""
        self.evaluations = evaluations

    def checkpoint_from(self, snapshot: Snapshot) -> None:
        """It is called only when a checkpoint is due."""
        self._snapshot = snapshot

    def step(self, train_loss: float, validation_loss: float | None = None, fraction: float = 0.0) -> None:
        """Record one step in the history."""
        self.steps += 1
        self.report(fraction, train_loss, validation_loss)

    def report(self, fraction: float = 0.0, train: float | None = None, validation: float | None = None) -> None:
        """Tell the watcher that work goes on. This is where a cancel takes hold, and where checkpoints are taken."""
        now = self._reported = self.elapsed
        by_time = max(self.seconds / self.settings.time_limit, now / self.settings.deadline)
        self._fraction = min(max(self._fraction, fraction, by_time), 0.99)
        if self._watcher.on_progress:
            train, validation = (v if v is not None and math.isfinite(v) else None for v in (train, validation))
            self._watcher.on_progress(Progress(self.steps, now, train, validation, self._fraction, self.evaluations))
        if self._watcher.on_checkpoint and now - self._checkpointed >= CHECKPOINT_SECONDS:
            network, methods = self._snapshot()
            spent = self.steps, self.seconds, self.evaluations, now
            self._watcher.on_checkpoint(Checkpoint(network, *spent, methods, self.tests_learned))
            self._checkpointed = self.elapsed

    def pulse(self) -> None:
        """Report if that was last done a while ago. It is cheap enough for an inner loop."""
        if self.elapsed - self._reported > _SILENCE:
            self.report()


@dataclass(frozen=True)
class Budget:
    """Some of a run's fitting time."""

    run: Run
    planned: float  # its seconds if nothing ran late or early: what repeatable choices of size go by
    until: float = math.inf  # on the fitting clock
    sharers: Sized = (None,)  # pieces of work that are taking turns in it

    @classmethod
    def of(cls, run: Run) -> "Budget":
        return cls(run, min(run.settings.time_limit, run.settings.deadline))

    @property
    def _span(self) -> float:
        return min(self.until - self.run.seconds, self.run.remaining)

    @property
    def left(self) -> float:
        """For each sharer."""
        return self._span / max(len(self.sharers), 1)

    def share(self, fraction: float) -> "Budget":
        """The first part of what is left, in which the sharers go on taking turns."""
        until = self.until if fraction >= 1 else self.run.seconds + fraction * self._span
        return replace(self, planned=fraction * self.planned, until=until)

    def turn(self, fraction: float = 1.0) -> "Budget":
        """A part of one sharer's time, for work that keeps the others waiting."""
        return Budget(self.run, fraction * self.planned, self.run.seconds + fraction * self.left)

    def turns(self, count: int) -> Iterator["Budget"]:
        """Equal turns, each of which also gets a part of what those before it left over."""
        whole = self.turn()
        return (replace(whole.turn(1 / (count - i)), planned=self.planned / count) for i in range(count))

    def lacks(self, seconds: float = 0.0) -> bool:
        """Whether no more time is left than that. The caller then does less, which the card is to say."""
        self.run.pulse()
        lacking = self.left <= seconds
        self.run.hurried |= lacking
        return lacking

    def starves(self, seconds: float = 0.0) -> bool:
        """As `lacks`, for the time without which a method is no use at all."""
        lacking = self.lacks(seconds)
        self.run.starved |= lacking
        return lacking

    def check(self) -> None:
        """Inside a long step, this is where the time takes hold."""
        if self.lacks():
            raise OutOfTime
