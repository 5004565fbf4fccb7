"""The evaluations that a run has paid for, and those that it can still afford."""

import math
from collections.abc import Iterator

import numpy as np

from surro.arrays import Array, Mask
from surro.model.card import StopReason
from surro.model.domain import Domain
from surro.targets.definition import Target
from surro.targets.evaluations import Evaluations
from surro.targets.source import Function
from surro.training.examination import TEST_POINTS
from surro.training.failure_region import function_domain
from surro.training.run import Run
from surro.training.sampling import place, sobol, uniform

_DESIGN, _TESTS = np.random.SeedSequence(0).generate_state(2).tolist()  # seeds that no other stream has


class Account:
    """No point is paid for twice, and no call is made past `max_evaluations`."""

    def __init__(self, target: Target, run: Run) -> None:
        self.target, self.run = target, run
        self.cap = run.settings.max_evaluations or math.inf
        self.fitting_reserve = min(
            20, run.settings.time_limit, run.settings.deadline / 4
        )  # seconds, after the last call
        self.warnings: list[str] = []
        self._parts: list[Evaluations] = []
        self._rows: dict[bytes, int] = {}  # each point's latest place among all the parts
        self._values: list[Array] = []

    def __len__(self) -> int:
        return len(self._rows)

    def call(self, x: Array, patience: float) -> Iterator[Evaluations]:
        """Evaluate as many of these points as the cap allows, and count them in the run."""
        raise NotImplementedError

    @property
    def seconds_each(self) -> float:
        return 0.0

    @property
    def affordable(self) -> int:
        """How many more points to ask for. Stored ones count toward the cap, so a repeated request costs nothing."""
        return int(max(0, min(self.cap - max(len(self), self.run.evaluations), 1e9)))

    @property
    def budget(self) -> int:
        """Points in all."""
        return int(min(self.cap, len(self) + self.affordable))

    @property
    def limit(self) -> StopReason:
        """What keeps `affordable` from being more."""
        return "max_evaluations"

    @property
    def function(self) -> Function:
        """A point that cannot be paid for has no value, like one that fails."""
        return Function(self.target, self.values)

    def testing_rng(self) -> np.random.Generator:
        """The same for every job, so that test points are paid for once."""
        return np.random.default_rng(_TESTS)

    def tests(self, count: int) -> Array:
        """The first of the points that are never trained on."""
        return uniform(self.target, min(count, TEST_POINTS), self.testing_rng())

    def design(self, count: int) -> Array:
        """The first points of one evenly spread sequence."""
        rng = np.random.default_rng([_DESIGN, self.run.settings.seed])
        return place(self.target, sobol(count, len(self.target.inputs), rng))

    def everything(self) -> Evaluations:
        if len(self._parts) != 1:
            none = np.empty((0, len(self.target.inputs))), np.empty((0, len(self.target.outputs))), np.empty(0)
            self._parts = [Evaluations.joined([Evaluations(*none, []), *self._parts])]
        return self._parts[0].take(np.fromiter(self._rows.values(), np.int64))

    def learnable(self) -> Evaluations:
        """Those that have a value, less the test points."""
        known = self.everything()
        return known.take(np.flatnonzero(~known.failed & ~among(known.x, self.tests(TEST_POINTS))))

    def domain(self) -> Domain:
        """The box, less any region that failures fill."""
        known = self.everything()
        return function_domain(self.target, known.x[~known.failed], known.x[known.failed], np.random.default_rng(0))

    def add(self, arrived: Evaluations) -> None:
        self._rows.update((key, row) for row, key in enumerate(_keys(arrived.x), len(self._values)))
        self._values.extend(arrived.y)
        self._parts.append(arrived)

    def buy(self, x: Array, patience: float = 0.0) -> None:
        """Evaluate those points that are new. `patience` is how many seconds past the deadline it may go on."""
        new = {key: row for row, key in enumerate(_keys(x)) if key not in self._rows}
        for arrived in self.call(x[list(new.values())], patience) if new else ():
            self.add(arrived)

    def values(self, x: Array, early: bool = False) -> Array:
        """`early` calls leave time for fitting. Others may be for the test, after a fit that took to the deadline."""
        grace = min(max(self.run.settings.deadline / 10, 0.5), 2)
        self.buy(x, patience=-self.fitting_reserve if early else grace)
        unknown = np.full(len(self.target.outputs), np.nan)
        values = [self._values[self._rows[key]] if key in self._rows else unknown for key in _keys(x)]
        return np.array(values).reshape(len(x), len(unknown))


class FormulaAccount(Account):
    """Of a function that counts its own calls in the run."""

    def __init__(self, function: Function, run: Run) -> None:
        super().__init__(function.target, run)
        self._function = function
        if run.resumed:
            run.evaluations = 0  # nothing was stored, so the same points are evaluated again

    def call(self, x: Array, patience: float) -> Iterator[Evaluations]:
        if len(x := x[: int(max(0, min(len(x), self.cap - self.run.evaluations)))]):
            yield Evaluations(x, self._function.evaluate(x), np.zeros(len(x)), [""] * len(x))


def among(x: Array, others: Array) -> Mask:
    known = set(_keys(others))
    return np.array([key in known for key in _keys(x)], dtype=bool)


def _keys(x: Array) -> list[bytes]:
    keys: list[bytes] = np.ascontiguousarray(x + 0.0).view(f"V{8 * x.shape[1]}").ravel().tolist()
    return keys
