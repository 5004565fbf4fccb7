"""What gives values at new points: a formula or a teacher here, and a user's Python function in `simulator`."""

import math
from collections.abc import Callable

import numpy as np

from surro.arrays import Array
from surro.errors import InvalidInput
from surro.model.card import Findings, StopReason
from surro.targets.definition import Target
from surro.targets.source import Function
from surro.training.budget import Run
from surro.training.data.observations import Observations

_LARGEST = 1e150  # squares of errors must stay finite
_BATCH_SECONDS = 0.2  # of evaluating, between two looks at the clock
_INSTANT = 0.002  # seconds: a call this quick is made even after the deadline


class Oracle:
    """No call is made past `cap`. A point that cannot be paid for has no value, like one that fails."""

    in_process = True  # otherwise only a trial can tell what a call costs

    def __init__(self, target: Target, run: Run, cap: float) -> None:
        self.target, self.run, self.cap = target, run, cap

    def __call__(self, x: Array, until: float) -> Array:
        """(points, inputs) -> (points, outputs). Calls end when the run's elapsed seconds pass `until`."""
        raise NotImplementedError

    def tentatively(self, x: Array, until: float) -> Array:
        """The same, at points where even a sound formula may have no value, such as 0/0."""
        return self(x, until)

    def no_values(self, points: int) -> Array:
        return np.full((points, len(self.target.outputs)), np.nan)

    @property
    def last_call(self) -> float:
        """The elapsed seconds at which buying points must end, to leave time for fitting them."""
        settings = self.run.settings
        return settings.deadline - min(20, settings.time_limit, settings.deadline / 4)

    @property
    def seconds_each(self) -> float:
        return 0.0

    @property
    def overhead(self) -> float:
        """The seconds of a call, however few its points."""
        return 0.0

    @property
    def paid(self) -> int:
        """How many points count toward the cap."""
        return self.run.evaluations

    @property
    def affordable(self) -> int:
        """How many more points to ask for."""
        return int(max(0, min(self._by_cap, self._by_deadline, 1e12)))

    @property
    def budget(self) -> int:
        """Points in all."""
        return int(min(self.cap, self.paid + self.affordable))

    @property
    def limit(self) -> StopReason:
        """What keeps `affordable` from being more."""
        return "deadline" if self._by_deadline < self._by_cap else "max_evaluations"

    @property
    def _by_cap(self) -> float:
        return self.cap - self.paid

    @property
    def _by_deadline(self) -> float:
        return max(self.last_call - self.run.elapsed, _BATCH_SECONDS * self.in_process) / max(self.seconds_each, 1e-12)

    def record(self) -> Observations:
        """Every call that is remembered, failures too, and those of earlier jobs."""
        return Observations.of(np.empty((0, len(self.target.inputs))), self.no_values(0))

    def require_a_value(self) -> None:
        """Raises the function's own error if no call has worked."""

    def findings(self, stop_reason: StopReason) -> Findings:
        return Findings()


class FormulaOracle(Oracle):
    """Its calls are counted, and are off the fitting clock. It refuses any point at which it has no usable value."""

    def __init__(self, function: Function, run: Run) -> None:
        super().__init__(function.target, run, run.settings.max_evaluations or math.inf)
        self._evaluate = function.evaluate
        self._quickest = self._each = math.inf  # the fewest seconds that a call, and a point, have taken
        if run.settings.max_evaluations:
            run.recount(0)  # nothing is stored, so after an interruption the same points are evaluated again

    @property
    def last_call(self) -> float:
        """A job that is resumed late has stored nothing, and needs some points even to test its checkpoint."""
        start = self.run.resumed.elapsed
        return max(super().last_call, start + 0.75 * max(self.run.settings.deadline - start, float(start > 0)))

    @property
    def seconds_each(self) -> float:
        return self._each if self._each < math.inf else 0.0

    @property
    def overhead(self) -> float:
        return self._quickest if self._quickest < math.inf else 0.0

    def __call__(self, x: Array, until: float) -> Array:
        return self._in_batches(self._checked, x, until)

    def tentatively(self, x: Array, until: float) -> Array:
        y = self._in_batches(self._evaluate, x, until)
        return np.where(np.abs(y) <= _LARGEST, y, np.nan)

    def _in_batches(self, evaluate: Callable[[Array], Array], x: Array, until: float) -> Array:
        run, y = self.run, self.no_values(len(x))
        start, count = 0, int(min(len(x), self._by_cap))
        while start < count:
            stop = min(count, start + max(2048, int(_BATCH_SECONDS / self._each)))
            if run.elapsed > until and max(self.overhead, self.seconds_each * (stop - start)) > _INSTANT:
                break
            with run.paused():
                before = run.elapsed
                y[start:stop] = evaluate(x[start:stop])
                seconds = max(run.elapsed - before, 1e-6)
            self._quickest, self._each = min(self._quickest, seconds), min(self._each, seconds / (stop - start))
            run.count(stop - start)
            run.pulse()
            start = stop
        return y

    def _checked(self, x: Array) -> Array:
        y, classes = self._evaluate(x), self.target.classes
        usable = np.isin(y, range(len(classes))) if classes else np.abs(y) <= _LARGEST
        if not usable.all():
            row, j = np.argwhere(~usable)[0]
            fault = "is not the index of a class" if classes else f"is over {_LARGEST:g} in size"
            fault = fault if np.isfinite(y[row, j]) else "is not finite"
            raise refusal(self.target, j, f"{fault} ({y[row, j]})", x[row])
        return y


class TeacherOracle(Oracle):
    """A model of the observations. Its values cost fitting time, and no evaluations."""

    def __init__(self, target: Target, teacher: Callable[[Array], Array], run: Run) -> None:
        super().__init__(target, run, math.inf)
        self._teacher = teacher

    def __call__(self, x: Array, until: float) -> Array:
        y = self.no_values(len(x))
        for start in range(0, len(x), 2000):
            y[start : start + 2000] = self._teacher(x[start : start + 2000])
            self.run.pulse()
        return y


def refusal(target: Target, output: int, fault: str, x: Array) -> InvalidInput:
    point = target.point(x)
    where = ", ".join(f"{name} = {value!r}" for name, value in point.items())
    advice = "Narrow the ranges, or give it a value there with where()."
    return InvalidInput(f"output {target.output_names[output]!r} {fault} at {where}. {advice}", point=point)
