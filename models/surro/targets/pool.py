"""Evaluating a Python function in child processes, so that a call that goes wrong costs its point alone."""

import math
import select
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput, SurroError, TrainingFailed
from surro.targets.call_statistics import CallStatistics
from surro.targets.calling import Rows
from surro.targets.child_process import IMPORT_SECONDS, ChildProcess
from surro.targets.evaluations import Evaluations
from surro.targets.python import Declaration
from surro.targets.simulator import Simulator

TICK = 0.1  # seconds between two yields, at most
_PARTS = 16  # into which a vectorised batch is split when it fails


@dataclass
class _Worker:
    process: ChildProcess
    ready: bool = False
    rows: deque[list[float]] = field(default_factory=deque)  # sent, and not yet answered
    since: float = field(default_factory=time.monotonic)  # when its import or its present call began


class ProcessPool:
    def __init__(self, simulator: Simulator) -> None:
        self.calls = 0  # points passed to the function or about to be, those passed again included
        self.outputs = simulator.target.output_names if simulator.outputs_known else None
        self._simulator = simulator
        self._declaration = simulator.declaration
        self._statistics = CallStatistics(simulator.declaration)
        self._tensors = False
        self._workers: list[_Worker] = []
        self._waiting: deque[Rows] = deque()  # no request spans two of these
        self._arrived: list[tuple[list[float], list[float] | None, float, str]] = []

    def evaluate(self, x: Array, most_calls: float = math.inf) -> Iterator[Evaluations | None]:
        """Results as they arrive, in any order. Points are left out once `calls` has reached `most_calls`.

        It yields before each request is sent, so that the caller can record `calls` before they are made.
        """
        self.abandon()
        self._waiting = deque([x.tolist()] if len(x) else [])
        while (self._waiting and self.calls < most_calls) or any(worker.rows for worker in self._workers):
            assigned = self._assign(most_calls)
            yield self._arrivals()
            for worker in assigned:
                request = {"name": self._declaration.target.name, "outputs": self.outputs, "tensors": self._tensors}
                worker.process.send(request | {"rows": list(worker.rows)})
                worker.since = time.monotonic()
            try:
                self._listen()
            except SurroError:
                yield self._arrivals()  # they have been paid for all the same
                raise
        yield self._arrivals()

    def close(self) -> None:
        self.abandon()
        deadline = time.monotonic() + 0.3
        while self._workers:
            worker = self._workers.pop()
            worker.process.stop(grace=deadline - time.monotonic() if worker.ready else 0)

    def abandon(self) -> None:
        """End the calls that are running."""
        for worker in [worker for worker in self._workers if worker.rows]:
            self._dismiss(worker)

    def _dismiss(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.process.stop()

    def _assign(self, most_calls: float) -> list[_Worker]:
        waiting = int(min(sum(map(len, self._waiting)), most_calls - self.calls))
        busy = sum(bool(worker.rows) for worker in self._workers)
        while len(self._workers) < min(self._declaration.workers, busy + waiting):
            self._workers.append(_Worker(self._simulator.start()))
        assigned = []
        for worker in self._workers:
            if worker.ready and not worker.rows and self._waiting and self.calls < most_calls:
                rows = self._waiting.popleft()
                count = int(min(self._statistics.points(waiting), len(rows), most_calls - self.calls))
                if self._declaration.vectorized and count == len(self.outputs or ()) > 1:
                    count -= 1  # a square result could be read in two ways
                if rows[count:]:
                    self._waiting.appendleft(rows[count:])
                worker.rows.extend(rows[:count])
                self.calls += count
                assigned.append(worker)
        return assigned

    def _listen(self) -> None:
        """Take in answers until some worker needs more to do, or for one tick."""
        until = time.monotonic() + TICK
        occupied = [worker for worker in self._workers if worker.rows or not worker.ready]
        links = select.poll()
        for worker in occupied:
            links.register(worker.process.link, select.POLLIN)
        while time.monotonic() < until:
            links.poll(1000 * TICK)
            for worker in list(self._workers):
                self._attend(worker)
            if any(worker not in self._workers or (worker.ready and not worker.rows) for worker in occupied):
                return
            time.sleep(0.001)  # answers pile up meanwhile, and are read more cheaply together

    def _attend(self, worker: _Worker) -> None:
        for message in worker.process.receive():
            self._take(worker, *message)
            worker.since = time.monotonic()
        seconds = time.monotonic() - worker.since
        limit = IMPORT_SECONDS if not worker.ready else self._statistics.timeout if worker.rows else math.inf
        if not worker.process.ended and seconds <= limit:
            return
        self._dismiss(worker)
        fate = worker.process.ended or f"timed out after {limit:.3g} s"
        if not worker.ready:
            raise TrainingFailed(f"the process that imported {self._declaration.target.name!r} {fate}")
        if worker.rows:
            error = (
                f"the call crashed: its process {fate}" if worker.process.ended else f"the call {fate} (its `timeout`)"
            )
            self._take(worker, "error", error, seconds + self._statistics.starting)
        if worker.rows:
            self.calls -= len(worker.rows)
            self._waiting.appendleft(list(worker.rows))

    def _take(self, worker: _Worker, kind: str, content: Any, seconds: float = 0) -> None:
        name = self._declaration.target.name
        if kind == "broken":
            raise TrainingFailed(f"the file of {name!r} could not be imported:\n{content}")
        if kind == "shape":
            raise InvalidInput(f"target {name!r}: {content}")
        if kind == "ready":
            if self._declaration.target.fingerprint not in {
                Declaration.model_validate(declared).target.fingerprint for declared in content
            }:
                raise TrainingFailed(f"the source of {name!r} was changed during training; train it again")
            worker.ready, self._statistics.starting = True, time.monotonic() - worker.since
        elif kind == "outputs":
            self.outputs = content
        else:
            rows = [worker.rows.popleft() for _ in range(len(worker.rows) if self._declaration.vectorized else 1)]
            self._settle(rows, kind, content, seconds)

    def _settle(self, rows: Rows, kind: str, content: Any, seconds: float) -> None:
        if kind == "values":
            self._statistics.returned(len(rows), seconds)
            for row, values in zip(rows, content, strict=True):
                error = "" if all(map(math.isfinite, values)) else _not_finite(values)
                self._arrived.append((row, None if error else values, seconds / len(rows), error))
        elif kind == "tensors" and not self._statistics.calls:
            self._tensors = True
            self._waiting.appendleft(rows)
        elif len(rows) > 1:
            size = math.ceil(len(rows) / _PARTS)
            self._waiting.extendleft(rows[start : start + size] for start in reversed(range(0, len(rows), size)))
        else:
            self._statistics.failures += 1
            self._arrived.append((rows[0], None, seconds, content))

    def _arrivals(self) -> Evaluations | None:
        if not self._arrived:
            return None
        x, y, seconds, errors = zip(*self._arrived, strict=True)
        self._arrived = []
        failed = [math.nan] * len(self.outputs or [None])
        return Evaluations(np.array(x), np.array([values or failed for values in y]), np.array(seconds), list(errors))


def _not_finite(values: list[float]) -> str:
    return f"the function returned {'NaN' if any(map(math.isnan, values)) else 'infinity'}, which is not a finite value"
