"""The points that a fit has paid for, within what it may spend."""

import numpy as np
from scipy.stats import qmc

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.targets.source import Function
from surro.training.sampling import locate, on_faces, place, spread_out, toward_edges, uniform, valued
from surro.training.scaling import rests_on_few

_MOST_POINTS, _MOST_VALUES = 400_000, 6_000_000
_VALIDATION_POINTS = 4096
_FIRST_POINTS = 4096
_VALIDATION_SHARE = 0.15
_HOMING_ROUNDS = 6


class Pool:
    """Points to train on, any first part of which covers the box, and others to choose between networks by."""

    def __init__(
        self, function: Function, rng: np.random.Generator, allowance: float, known: tuple[Array, Array] | None
    ) -> None:
        self.target = function.target
        self.allowance = allowance  # evaluations left
        self.function = Function(function.target, self._evaluate)
        self._unmetered, self._rng = function, rng
        self._sequence = qmc.Sobol(len(self.target.inputs), rng=rng)
        self._sequence.random_base2(0)  # after a first draw of a power of 2, SciPy allows any count
        x, y = known or (np.empty((0, len(self.target.inputs))), np.empty((0, len(self.target.outputs))))
        order = rng.permutation(len(x))
        held = int(min(_VALIDATION_POINTS, _VALIDATION_SHARE * len(x)))
        self.x, self.y = x[order[held:]], y[order[held:]]
        wanted = int(min(_VALIDATION_POINTS - held, _VALIDATION_SHARE * allowance))
        fresh_x, fresh_y = self.valued(uniform(self.target, wanted, rng))
        self.validation_x = np.vstack([x[order[:held]], fresh_x])
        self.validation_y = np.vstack([y[order[:held]], fresh_y])
        self._foci = np.empty((0, len(self.target.inputs)))
        self.extend(int(min(_FIRST_POINTS, len(self.x) + self.allowance * 0.7)))
        if not len(self.x) or not len(self.validation_x):
            raise TrainingFailed("the function has a value at too few points to train on")
        self._focus()

    def extend(self, count: int) -> None:
        """Draws toward `count` points in all. Some crowd the faces, or the small end of a wide range."""
        most = min(_MOST_POINTS, _MOST_VALUES // (self.x.shape[1] + self.y.shape[1]))
        new = int(min(min(count, most) - len(self.x), self.allowance))
        if new <= 0:
            return
        unit = self._sequence.random(new)
        lot = self._rng.random(new)
        unit[lot < 0.5] = toward_edges(unit[lot < 0.5])
        unit[lot < 0.03] = on_faces(unit[lot < 0.03], self._rng)
        spread = self._rng.random((new, 1)) < 1 / 3
        x = np.where(spread, place(spread_out(self.target), unit), place(self.target, unit))
        if len(self._foci):
            x[::4] = self._near_foci(len(x[::4]))
        self._add(*self.valued(x))

    def _add(self, x: Array, y: Array) -> None:
        self.x, self.y = np.vstack([self.x, x]), np.vstack([self.y, y])

    def put_first(self, x: Array, y: Array) -> None:
        """Points that every way of training is to see."""
        self.x, self.y = np.vstack([x, self.x]), np.vstack([y, self.y])

    def valued(self, x: Array) -> tuple[Array, Array]:
        rows = valued(self.function, x)
        return rows.x, rows.y

    def _focus(self) -> None:
        """Where a few points carry an output's variance, there is a narrow peak: home in on it, and keep to it."""
        middle = np.median(self.y, axis=0)
        peaked = rests_on_few(self.y - middle, 100)
        if not peaked.any() or self.allowance < 4 * _FIRST_POINTS:
            return
        for _ in range(_HOMING_ROUNDS):
            sizes = np.abs(self.y - middle)[:, peaked]
            shares = (sizes / sizes.sum(axis=0)).mean(axis=1)
            self._foci = locate(self.target, self._rng.choice(self.x, 512, p=shares))
            self._add(*self.valued(self._near_foci(_FIRST_POINTS // 2 // _HOMING_ROUNDS)))
        order = self._rng.permutation(len(self.x))
        self.x, self.y = self.x[order], self.y[order]
        x, y = self.valued(self._near_foci(_VALIDATION_POINTS // 4))
        self.validation_x, self.validation_y = np.vstack([self.validation_x, x]), np.vstack([self.validation_y, y])

    def _near_foci(self, count: int) -> Array:
        centres = self._rng.choice(self._foci, count)
        moves = self._rng.standard_normal(centres.shape) * 10 ** self._rng.uniform(-2.7, -1, (count, 1))
        return place(self.target, np.clip(centres + moves, 0, 1))

    def _evaluate(self, x: Array) -> Array:
        """Past the allowance, the function has no values."""
        if not 0 < len(x) <= self.allowance:
            return np.full((len(x), len(self.target.outputs)), np.nan)
        self.allowance -= len(x)
        return self._unmetered.evaluate(x)
