"""A user's Python function as an oracle. Its calls take time, may fail, and are stored: none is paid for twice."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from pydantic import JsonValue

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
from surro.training.data.recheck import Recheck
from surro.training.data.reuse import Reuse, choose_series
from surro.training.data.space import Space

ALLOWANCE = 240.0  # seconds of calls, when there is no `max_evaluations`
HOPELESS_CALLS, _HOPELESS_SECONDS = 64, 10.0  # with nothing but failures; the seconds apply from 8 calls up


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
        self._reuse: Reuse | None = None  # settled once the re-check is over, if there is a store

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
                oracle._take_up(simulator.store)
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
        known, failures, warnings = self._everything(), None, [*(self._reuse.warnings if self._reuse else ())]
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
        if self._reuse:
            used["evaluation_series"] = self._reuse.series
        if self._reuse and self._reuse.changed:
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

    def _call(self, x: Array, until: float) -> Iterator[Evaluations]:
        """Results as they arrive, for as many of these points as the cap allows."""
        run, store, counted = self.run, self._simulator.store, self._pool.calls
        if run.elapsed > until:
            return
        with run.paused():
            for arrived in self._pool.evaluate(x, counted + self.cap - run.evaluations):
                begun, counted = self._pool.calls - counted, self._pool.calls
                run.count(begun)
                if store and self._reuse and (begun or arrived):
                    store.write(self._reuse.series, arrived, begun)
                elif store and begun:  # a re-check's values belong to no series yet
                    store.write(None, None, begun)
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

    def _take_up(self, store: EvaluationStore) -> None:
        """Carry on the stored series that still holds, if one does."""
        run, stored = self.run, store.read()
        run.recount(stored.own_calls)
        left = 0 if stored.own and run.elapsed >= self.last_call else self.cap - run.evaluations
        rng = np.random.default_rng([run.settings.seed, stored.all_calls])  # other points in every job
        recheck = Recheck(Space.of(self.target), self._afresh, left, self._simulator.declaration.workers, rng)
        if not (reuse := choose_series(stored, recheck, len(self.target.outputs))):
            self.require_a_value()
            raise TrainingFailed(f"no call was left to check the stored evaluations of {self.target.name!r}")
        self._reuse = reuse
        store.write(reuse.series, reuse.fresh, 0)
        if reuse.stored:
            self._remember(reuse.stored)
            self._reused = len(self._rows)
        if reuse.fresh:
            self._remember(reuse.fresh)
        if run.settings.retry_failures:
            known = self._everything()
            for arrived in self._call(known.x[known.failed], self.last_call):
                self._remember(arrived)

    def _afresh(self, x: Array) -> Iterator[Evaluations]:
        yield from self._call(x, self.run.settings.deadline)
        if self.run.elapsed > self.run.settings.deadline:
            raise TrainingFailed("the deadline passed while stored evaluations were being checked")
