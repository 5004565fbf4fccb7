"""Carries a fit's progress to the database, and a cancel back, on a thread of its own so that training never waits."""

import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any, NoReturn, Self

from surro.training.progress import Checkpoint, Progress, Watcher
from surro_service.jobs.retry import with_retries
from surro_service.store.attempts import Attempt, Attempts, Report
from surro_service.store.database import OUTAGES

REPORT_SECONDS = 0.2
CANCEL_GRACE_SECONDS = 2  # for a fit to notice a cancel, before its process is ended
OVERRUN_SECONDS = 600  # past the deadline, for measuring the model
DENSE_STEPS = 100_000  # after this many, the history keeps every second step, then every third, and so on

log = logging.getLogger(__name__)


class Interrupted(BaseException):
    """Ends a fit whose job was cancelled or taken over, or whose worker is stopping."""


class Reporter:
    def __init__(
        self, attempts: Attempts, attempt: Attempt, stopping: Event, exit_process: Callable[[], NoReturn]
    ) -> None:
        self._attempts = attempts
        self._attempt = attempt
        self._stopping = stopping
        self._exit = exit_process
        self._progress = Progress(-1, 0.0, None, None, 0.0, 0)
        self._points: deque[dict[str, Any]] = deque()
        self._next_step = 0
        self._checkpoint = self._saved = attempt.checkpoint
        self._lost = False
        self._finished = Event()
        self._thread = Thread(target=self._report_until_finished, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._thread.join()

    def watcher(self) -> Watcher:
        resume = Checkpoint.from_bytes(self._checkpoint) if self._checkpoint else None
        return Watcher(self._on_progress, self._on_checkpoint, resume)

    def check(self) -> None:
        if self._lost:
            raise Interrupted

    def _on_progress(self, progress: Progress) -> None:
        self.check()
        self._progress = progress
        losses = {"train_loss": progress.train_loss, "validation_loss": progress.validation_loss}
        if progress.step >= self._next_step and (progress.train_loss, progress.validation_loss) != (None, None):
            self._points.append({"step": progress.step, "seconds": progress.seconds, **losses})
            self._next_step = progress.step + 1 + progress.step // DENSE_STEPS

    def _on_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint.to_bytes()
        if self._stopping.is_set():
            raise Interrupted

    def _report_until_finished(self) -> None:
        overrun = time.monotonic() + self._attempt.request.deadline + OVERRUN_SECONDS
        while not self._lost and not self._finished.wait(REPORT_SECONDS):
            with suppress(*OUTAGES):  # the points stay, and go with a later report
                self._report()
                if time.monotonic() > overrun:
                    self._attempts.fail(self._attempt, "Training did not stop at its deadline, and was ended.")
        if not self._finished.wait(CANCEL_GRACE_SECONDS):
            log.warning("Training does not stop, so its worker ends", extra={"job_id": self._attempt.job})
            self._exit()
        with_retries(self._report)

    def _report(self) -> None:
        progress, checkpoint, points = self._progress, self._checkpoint, self._points.copy()
        unsaved = None if checkpoint is self._saved else checkpoint
        report = Report(progress.fraction, progress.evaluations, points, unsaved)
        self._lost = not self._attempts.report(self._attempt, report)
        self._saved = checkpoint
        for _ in points:
            self._points.popleft()
