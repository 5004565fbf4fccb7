"""The account of a Python function, whose calls take time, may fail, and are stored."""

import math
import time
from collections.abc import Iterator

import numpy as np

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.model.card import Failures, StopReason
from surro.targets.evaluations import Evaluations
from surro.targets.pool import Pool
from surro.targets.simulator import Simulator
from surro.training.run import Run
from surro.training.scarce.account import Account

ALLOWANCE = 240.0  # seconds of calls, when there is no `max_evaluations`
_HOPELESS_CALLS, _HOPELESS_SECONDS = 64, 10.0  # with nothing but failures; the seconds apply from 8 calls up


class SimulatorAccount(Account):
    def __init__(self, simulator: Simulator, run: Run) -> None:
        super().__init__(simulator.target, run)
        self.pool = Pool(simulator)
        self._simulator = simulator
        self._timings: list[Array] = []
        self._spent = 0.0
        self._works = False
        self._early_failures: list[Evaluations] = []

    def add(self, arrived: Evaluations) -> None:
        super().add(arrived)
        self._timings.append(arrived.seconds)
        self._works |= not arrived.failed.all()

    def call(self, x: Array, patience: float, store: bool = True) -> Iterator[Evaluations]:
        run, ledger, counted = self.run, self._simulator.ledger, self.pool.calls
        with run.evaluating():
            for arrived in self.pool.evaluate(x, counted + self.cap - run.evaluations):
                begun, counted = self.pool.calls - counted, self.pool.calls
                run.evaluations += begun
                if ledger and (begun or (arrived and store)):
                    ledger.write(arrived if store else None, begun)
                if arrived:
                    self._spent += arrived.seconds.sum() / self._simulator.declaration.workers
                    yield arrived
                    self._give_up_if_hopeless(arrived)
                run.report(0.8 * (run.evaluations / self.cap if self.cap < math.inf else self._spent / ALLOWANCE))
                if run.elapsed > run.settings.deadline + patience:
                    self.pool.abandon()
                    return

    @property
    def seconds_each(self) -> float:
        """On the clock, and leaving out the slowest call, which may have compiled or loaded something."""
        seconds = np.concatenate([[0.0], *self._timings])
        typical = (seconds.sum() - seconds.max()) / (len(seconds) - 2) if len(seconds) > 2 else seconds.max()
        return float(typical) / self._simulator.declaration.workers

    @property
    def affordable(self) -> int:
        return int(max(0, min(super().affordable, self._by_deadline, self._by_allowance)))

    @property
    def limit(self) -> StopReason:
        return "deadline" if self._by_deadline < min(super().affordable, self._by_allowance) else "max_evaluations"

    @property
    def _by_deadline(self) -> float:
        return (self.run.settings.deadline - self.run.elapsed - self.fitting_reserve) / max(self.seconds_each, 1e-9)

    @property
    def _by_allowance(self) -> float:
        if self.cap < math.inf:
            return math.inf
        least = 40 + 10 * len(self.target.inputs) - len(self)  # however slow the function is
        return max(least, (ALLOWANCE - self._spent) / max(self.seconds_each, 1e-9))

    def failures(self) -> Failures | None:
        known = self.everything()
        if not len(failed := np.flatnonzero(known.failed)):
            return None
        point, error = self.target.point(known.x[failed[0]]), known.errors[failed[0]]
        return Failures(count=len(failed), example_inputs=point, example_error=error)

    def require_a_value(self) -> None:
        if self._works:
            return
        if not (parts := self._early_failures):
            raise TrainingFailed(f"no call to {self.target.name!r} returned within the deadline and max_evaluations")
        raise TrainingFailed(
            f"{self.target.name!r} failed at all {sum(map(len, parts))} points that were tried. "
            f"At {self.target.point(parts[0].x[0])}: {parts[0].errors[0]}"
        )

    def wait_for_turn(self) -> None:
        """Two jobs must not call one function at once: its programs may share files."""
        with self.run.evaluating():
            while self._simulator.ledger and not self._simulator.ledger.claim():
                if self.run.elapsed > self.run.settings.deadline:
                    raise TrainingFailed(f"the deadline passed while another job was calling {self.target.name!r}")
                self.run.report()
                time.sleep(0.1)

    def _give_up_if_hopeless(self, arrived: Evaluations) -> None:
        self._works |= not arrived.failed.all()
        if not self._works:
            self._early_failures.append(arrived)
            count = sum(map(len, self._early_failures))
            if count >= _HOPELESS_CALLS or (count >= 8 and self._spent > _HOPELESS_SECONDS):
                self.require_a_value()
