"""The points that a fit has paid for, within what it may spend."""

import numpy as np

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.targets.source import Function
from surro.training.sampling import on_faces, place, sobol, spread_out, toward_edges, uniform

_VALIDATION_POINTS = 4096
_FIRST_POINTS = 4096
_VALIDATION_SHARE = 0.15


class Pool:
    """Points to train on, any first part of which covers the box, and others to choose between networks by."""

    def __init__(
        self, function: Function, rng: np.random.Generator, allowance: float, known: tuple[Array, Array] | None
    ) -> None:
        self.target = function.target
        self.allowance = allowance  # evaluations left
        self.function = Function(function.target, self._evaluate)
        self._unmetered, self._rng, self._drawn = function, rng, 0
        self._seed = int(rng.integers(2**63))
        x, y = known or (np.empty((0, len(self.target.inputs))), np.empty((0, len(self.target.outputs))))
        order = rng.permutation(len(x))
        held = int(min(_VALIDATION_POINTS, _VALIDATION_SHARE * len(x)))
        self.x, self.y = x[order[held:]], y[order[held:]]
        wanted = int(min(_VALIDATION_POINTS - held, _VALIDATION_SHARE * allowance))
        fresh_x, fresh_y = self.valued(uniform(self.target, wanted, rng))
        self.validation_x = np.vstack([x[order[:held]], fresh_x])
        self.validation_y = np.vstack([y[order[:held]], fresh_y])
        self.extend(int(min(_FIRST_POINTS, len(self.x) + self.allowance * 0.7)))
        if not len(self.x) or not len(self.validation_x):
            raise TrainingFailed("the function has a value at too few points to train on")

    def extend(self, count: int) -> None:
        """Draws toward `count` points in all. Some crowd the faces, or the small end of a wide range."""
        new = int(min(count - len(self.x), self.allowance))
        if new <= 0:
            return
        unit = sobol(self._drawn + new, len(self.target.inputs), np.random.default_rng(self._seed))[self._drawn :]
        self._drawn += new
        lot = self._rng.random(new)
        unit[lot < 0.5] = toward_edges(unit[lot < 0.5])
        unit[lot < 0.03] = on_faces(unit[lot < 0.03], self._rng)
        spread = self._rng.random((new, 1)) < 1 / 3
        self.add(*self.valued(np.where(spread, place(spread_out(self.target), unit), place(self.target, unit))))

    def add(self, x: Array, y: Array) -> None:
        self.x, self.y = np.vstack([self.x, x]), np.vstack([self.y, y])

    def valued(self, x: Array) -> tuple[Array, Array]:
        """Those of the points at which the function has a value, and the values."""
        y = self._evaluate(x)
        finite = np.isfinite(y).all(axis=1)
        return x[finite], y[finite]

    def _evaluate(self, x: Array) -> Array:
        """Past the allowance, the function has no values."""
        if not 0 < len(x) <= self.allowance:
            return np.full((len(x), len(self.target.outputs)), np.nan)
        self.allowance -= len(x)
        return self._unmetered.evaluate(x)
