"""A user's Python function as an oracle. Its calls take time, may fail, and are stored: none is paid for twice."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import JsonValue
from scipy import stats

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.model.card import Failures, Findings, StopReason
from surro.targets.definition import Output, Target
from surro.targets.evaluations import Evaluations, EvaluationStore
from surro.targets.pool import ProcessPool
from surro.targets.simulator import Simulator
from surro.training.budget import Run
from surro.training.data.observations import Observations, keys
from surro.training.data.oracles import Oracle

ALLOWANCE = 240.0  # seconds of calls, when there is no `max_evaluations`
HOPELESS_CALLS, _HOPELESS_SECONDS = 64, 10.0  # with nothing but failures; the seconds apply from 8 calls up
Agreement = Literal["same", "noisy", "changed"]

_RECHECKED_POINTS = 4
FALSE_ALARMS = 0.02  # how often a noisy function that has not changed is taken to have
_ROUNDING = 1e-13  # as a share of a value: what a sum in another order may change


class SimulatorOracle(Oracle):
    in_process = False

    def __init__(self, simulator: Simulator, run: Run) -> None:
        super().__init__(simulator.target, run, run.settings.max_evaluations or math.inf)
        self._simulator, self._pool = simulator, ProcessPool(simulator)
        none = super().record()
        self._parts = [Evaluations(none.x, none.y, np.empty(0), [])]
        self._rows: dict[bytes, int] = {}  # each point's latest place among all the parts
        self._values: list[Array] = []
        self._total_seconds = self._slowest = 0.0  # of the calls that are remembered
        self._spent = 0.0  # seconds on the clock, by this job
        self._works = False
        self._early_failures: list[Evaluations] = []
        self._reused = 0
        self._changed = False
        self._warnings: list[str] = []

    @classmethod
    @contextmanager
    def open(cls, simulator: Simulator, run: Run) -> Iterator["SimulatorOracle"]:
        """Once it is this job's turn, and with the stored evaluations that still hold."""
        oracle = cls(simulator, run)
        try:
            if simulator.paid:
                oracle._remember(simulator.paid)
            if simulator.store:
                oracle._wait_for_turn(simulator.store)
                oracle._reuse(simulator.store)
            yield oracle
        finally:
            oracle._pool.close()
            if simulator.store:
                simulator.store.release()

    def with_outputs(self, x: Array) -> Simulator:
        """The simulator, with the outputs that its first result at one of these points shows."""
        arrivals: list[Evaluations] = []
        for point in x:
            arrivals += self._call(point[None], self.run.settings.deadline)
            if not arrivals or self._works or self.run.elapsed > self.run.settings.deadline:
                break
        self.require_a_value()
        names = self._pool.outputs or []
        paid = [replace(a, y=np.full((len(a), len(names)), np.nan)) if a.failed.all() else a for a in arrivals]
        target = Target.model_validate(dict(self.target) | {"outputs": [Output(name=name) for name in names]})
        declaration = self._simulator.declaration.model_copy(update={"target": target})
        return replace(self._simulator, declaration=declaration, outputs_known=True, paid=Evaluations.joined(paid))

    def __call__(self, x: Array, until: float) -> Array:
        wanted, unknown = keys(x), self.no_values(1)[0]
        new = {key: row for row, key in enumerate(wanted) if key not in self._rows}
        for arrived in self._call(x[list(new.values())], until) if new else ():
            self._remember(arrived)
        values = [self._values[self._rows[key]] if key in self._rows else unknown for key in wanted]
        return np.array(values).reshape(len(x), len(unknown))

    @property
    def seconds_each(self) -> float:
        """On the clock, and leaving out the slowest call, which may have compiled or loaded something."""
        calls = len(self._values)
        typical = (self._total_seconds - self._slowest) / (calls - 1) if calls > 1 else self._slowest
        return typical / self._simulator.declaration.workers

    @property
    def paid(self) -> int:
        """Stored points count too, so that a repeated request costs nothing."""
        return max(len(self._rows), self.run.evaluations)

    @property
    def _by_cap(self) -> float:
        if self.cap < math.inf:
            return self.cap - self.paid
        least = 40 + 10 * len(self.target.inputs) - len(self._rows)  # however slow the function is
        return max(least, (ALLOWANCE - self._spent) / max(self.seconds_each, 1e-9))

    def record(self) -> Observations:
        known = self._everything()
        return Observations.of(known.x, known.y)

    def require_a_value(self) -> None:
        if self._works:
            return
        if not (parts := self._early_failures):
            raise TrainingFailed(f"no call to {self.target.name!r} returned within the deadline and max_evaluations")
        raise TrainingFailed(
            f"{self.target.name!r} failed at all {sum(map(len, parts))} points that were tried. "
            f"At {self.target.point(parts[0].x[0])}: {parts[0].errors[0]}"
        )

    def findings(self, stop_reason: StopReason) -> Findings:
        known, failures, warnings = self._everything(), None, [*self._warnings]
        if len(failed := np.flatnonzero(known.failed)):
            point, error = self.target.point(known.x[failed[0]]), known.errors[failed[0]]
            failures = Failures(count=len(failed), example_inputs=point, example_error=error)
        if stop_reason == "max_evaluations" and self.cap == math.inf:
            warnings.append(
                f"An evaluation takes {self.seconds_each:.2g} s, so Surro stopped at {len(known)}. "
                "Set max_evaluations higher than that to spend more."
            )
        elif stop_reason == "max_evaluations" and self._reused:
            warnings.append(f"{self._reused} stored evaluations counted toward max_evaluations; raise it to add more.")
        used: dict[str, JsonValue] = {"stored_evaluations": self._reused, "seconds_per_evaluation": self.seconds_each}
        if self._changed:
            used["function_changed"] = True
        return Findings(used=used, failures=failures, warnings=warnings)

    def _everything(self) -> Evaluations:
        self._parts = [Evaluations.joined(self._parts)]
        return self._parts[0].take(np.fromiter(self._rows.values(), np.int64))

    def _remember(self, arrived: Evaluations) -> None:
        self._rows.update((key, row) for row, key in enumerate(keys(arrived.x), len(self._values)))
        self._values.extend(arrived.y)
        self._parts.append(arrived)
        self._total_seconds += float(arrived.seconds.sum())
        self._slowest = max(self._slowest, float(arrived.seconds.max()))
        self._works |= not arrived.failed.all()

    def _call(self, x: Array, until: float, keep: bool = True) -> Iterator[Evaluations]:
        """Results as they arrive, for as many of these points as the cap allows."""
        run, store, counted = self.run, self._simulator.store, self._pool.calls
        if run.elapsed > until:
            return
        with run.paused():
            for arrived in self._pool.evaluate(x, counted + self.cap - run.evaluations):
                begun, counted = self._pool.calls - counted, self._pool.calls
                run.count(begun)
                if store and (begun or (arrived and keep)):
                    store.write(arrived if keep else None, begun)
                if arrived:
                    self._spent += arrived.seconds.sum() / self._simulator.declaration.workers
                    yield arrived
                    self._give_up_if_hopeless(arrived)
                run.report(0.8 * (run.evaluations / self.cap if self.cap < math.inf else self._spent / ALLOWANCE))
                if run.elapsed > until:
                    self._pool.abandon()
                    return

    def _give_up_if_hopeless(self, arrived: Evaluations) -> None:
        self._works |= not arrived.failed.all()
        if not self._works:
            self._early_failures.append(arrived)
            count = sum(map(len, self._early_failures))
            if count >= HOPELESS_CALLS or (count >= 8 and self._spent > _HOPELESS_SECONDS):
                self.require_a_value()

    def _wait_for_turn(self, store: EvaluationStore) -> None:
        """Two jobs must not call one function at once: its programs may share files."""
        with self.run.paused():
            while not store.claim():
                if self.run.elapsed > self.run.settings.deadline:
                    raise TrainingFailed(f"the deadline passed while another job was calling {self.target.name!r}")
                self.run.report()
                time.sleep(0.1)

    def _reuse(self, store: EvaluationStore) -> None:
        run, (parts, begun) = self.run, store.read()
        run.recount(begun)
        if not parts:
            return None
        stored = Evaluations.joined(parts)
        worked = stored.take(np.flatnonzero(~stored.failed))
        if not worked:  # whatever kept it from working at all may have been mended
            return store.discard()
        # A job that was interrupted with no calls or time left has checked or made these evaluations itself.
        left = self.cap - run.evaluations if not begun or run.elapsed < self.last_call else 0
        outcome = recheck(worked, left, self._afresh) if left > 0 else "same"
        if outcome == "changed":
            self.require_a_value()  # a function that cannot be called just now has not shown that it changed
            self._changed = True
            self._warnings.append(
                f"The function's results have changed, so {len(stored)} stored evaluations were dropped."
            )
            return store.discard()
        if outcome == "noisy":
            self._warnings.append(
                "The function is noisy. Its stored evaluations agree with it within that noise, and were reused; "
                "give it a new `version` after a change that is smaller than the noise."
            )
        self._remember(stored)
        self._reused = len(self._rows)
        if run.settings.retry_failures:
            known = self._everything()
            for arrived in self._call(known.x[known.failed], self.last_call):
                self._remember(arrived)
        return None

    def _afresh(self, x: Array) -> Array:
        y, deadline = self.no_values(len(x)), self.run.settings.deadline
        for arrived in self._call(x, deadline, keep=False):
            y[[np.flatnonzero((x == point).all(axis=1))[0] for point in arrived.x]] = arrived.y
        if self.run.elapsed > deadline:
            raise TrainingFailed("the deadline passed while stored evaluations were being checked")
        return y


def recheck(stored: Evaluations, calls_left: float, evaluate: Callable[[Array], Array]) -> Agreement:
    """Whether stored evaluations still hold. A change may hide in a binary or a data file, so a few are made again.

    `stored` all have values. `evaluate` calls the function afresh.
    """
    rows = _far_apart(stored.x, int(min(_RECHECKED_POINTS, calls_left)))
    x, old = stored.x[rows], stored.y[rows]
    new = evaluate(x)
    if (lost := np.isnan(new[:, 0])).any() and calls_left >= len(x) + lost.sum():  # it may fail now and then
        new[lost], calls_left = evaluate(x[lost]), calls_left - lost.sum()
    slack = _ROUNDING * np.abs(old).max(axis=0)
    if (np.abs(new - old) <= slack).all():
        return "same"
    if np.isnan(new).any() or calls_left < 2 * len(x):
        return "changed"
    again = evaluate(x)
    # Both have the variance of one call's noise, unless the function has changed; then the first is larger.
    drift, noise = np.square(old - (new + again) / 2).mean(axis=0) / 1.5, np.square(new - again).mean(axis=0) / 2
    bound = stats.f.isf(FALSE_ALARMS / old.shape[1], len(x), len(x))
    return "noisy" if (drift <= bound * noise + slack**2).all() else "changed"


def _far_apart(x: Array, count: int) -> list[int]:
    """The newest point, and then each time the farthest from those before, since a change may touch one part alone."""
    unit = x / np.maximum(np.ptp(x, axis=0), np.finfo(float).tiny)
    rows, distance = [len(x) - 1], np.full(len(x), np.inf)
    while len(rows) < min(count, len(x)):
        distance = np.minimum(distance, np.linalg.norm(unit - unit[rows[-1]], axis=1))
        rows.append(int(distance.argmax()))
    return rows
