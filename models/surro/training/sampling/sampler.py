"""Training points by the thousand, drawn as a method asks for them."""

import numpy as np
from scipy.stats import qmc

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.training.data.data import Data
from surro.training.data.space import on_faces, toward_edges
from surro.training.data.statistics import rests_on_few
from surro.training.options import USUAL_VALIDATION
from surro.training.sampling.designs import unit_design

_MOST_POINTS, _MOST_VALUES = 400_000, 6_000_000
_FIRST_POINTS = _VALIDATION_POINTS = 4096
_HOMING_ROUNDS = 6


class Sampler:
    """It adds to the data's known points in such an order that any first part of them covers the space."""

    def __init__(self, data: Data, rng: np.random.Generator) -> None:
        self._data, self._rng = data, rng
        self._sequence = qmc.Sobol(len(data.space), rng=rng)
        self._sequence.random_base2(0)  # after a first draw of a power of 2, SciPy allows any count
        self._peaks = data.known.x[:0]  # in the unit cube

    def begin(self, method: str | None = None, validation: int = _VALIDATION_POINTS) -> None:
        """Gets points to choose between networks by, and the first to train on: by `method`, if one is named."""
        data, space, classes = self._data, self._data.space, self._data.target.classes
        known = data.known[self._rng.permutation(len(data.known))]
        held = int(min(validation, USUAL_VALIDATION * len(known)))
        fresh = space.uniform(int(min(validation - held, USUAL_VALIDATION * data.calls_left)), self._rng)
        data.known, data.validation = known[held:], known[:held].then(data.random(fresh, early=True))
        most, share = (_FIRST_POINTS / 4, 0.25) if classes else (_FIRST_POINTS, 0.7)
        count = int(min(most - len(data.known), max(share * data.calls_left, 2)))
        if method and count > 0:
            unit = self._rng.permutation(unit_design(method, count, len(space), self._rng))
            data.observe(space.place(unit[: int(data.calls_left)]), even=float(method != "grid"))
        elif count > 0:
            self.extend(len(data.known) + count)
        if not len(data.known) or not (len(data.validation) or classes):
            assert data.oracle
            data.oracle.require_a_value()
            raise TrainingFailed("the function has a value at too few points to train on")
        if not classes:
            self._home_in()

    def extend(self, count: int) -> None:
        """Draws toward `count` points in all. Some crowd the faces, or the small end of a wide range."""
        data, space = self._data, self._data.space
        most = min(_MOST_POINTS, _MOST_VALUES // (len(space) + len(data.target.outputs)))
        if (new := int(min(min(count, most) - len(data.known), data.calls_left))) <= 0:
            return
        unit, lot = self._sequence.random(new), self._rng.random(new)
        unit[lot < 0.5] = toward_edges(unit[lot < 0.5])
        unit[lot < 0.03] = on_faces(unit[lot < 0.03], self._rng)
        x = np.where(self._rng.random((new, 1)) < 1 / 3, space.spread_out.place(unit), space.place(unit))
        if len(self._peaks):
            x[::4] = self._near_peaks(len(x[::4]))
        data.observe(x, even=0.25)  # at the least

    def _home_in(self) -> None:
        """Where a few points carry an output's variance, there is a narrow peak: find it, and keep to it."""
        data, middle = self._data, np.median(self._data.known.y, axis=0)
        peaked = rests_on_few(data.known.y - middle, 100)
        if not peaked.any() or data.calls_left < 4 * _FIRST_POINTS or data.validation is None:
            return
        for _ in range(_HOMING_ROUNDS):
            sizes = np.abs(data.known.y - middle)[:, peaked]
            shares = (sizes / sizes.sum(axis=0)).mean(axis=1)
            self._peaks = data.space.locate(self._rng.choice(data.known.x, 512, p=shares))
            data.observe(self._near_peaks(_FIRST_POINTS // 2 // _HOMING_ROUNDS))
        data.known = data.known[self._rng.permutation(len(data.known))]
        data.validation = data.validation.then(data.valued(self._near_peaks(_VALIDATION_POINTS // 4), early=True))

    def _near_peaks(self, count: int) -> Array:
        centres = self._rng.choice(self._peaks, count)
        moves = self._rng.standard_normal(centres.shape) * 10 ** self._rng.uniform(-2.7, -1, (count, 1))
        return self._data.space.place(np.clip(centres + moves, 0, 1))
