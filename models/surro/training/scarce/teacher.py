"""What few evaluations say about a function everywhere in its box, and how far that can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from surro.arrays import Array, Mask
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.training.run import Run
from surro.training.sampling import locate, place, sobol
from surro.training.scarce.blend import Blend
from surro.training.scarce.design import next_points

_ADVISERS = 3  # processes whose variance the next round is to reduce


@dataclass(frozen=True)
class Teacher:
    target: Target
    x: Array
    y: Array
    blends: list[Blend]  # of each output

    @classmethod
    def fit(cls, target: Target, x: Array, y: Array, earlier: Self | None, run: Run, seconds: float) -> Self:
        u, shares = locate(target, x), _shares(run, seconds, y.shape[1])
        blends = [
            Blend.fit(u, column, earlier.blends[j] if earlier else None, _rng(run, x), shares[j])
            for j, column in enumerate(y.T)
        ]
        return cls(target, x, y, blends)

    def cross_validated(self, run: Run, seconds: float) -> Self:
        shares = _shares(run, seconds, len(self.blends))
        blends = [
            blend.cross_validated(_rng(run, self.x), go_on) for blend, go_on in zip(self.blends, shares, strict=True)
        ]
        return type(self)(self.target, self.x, self.y, blends)

    def __call__(self, x: Array) -> Array:
        u = locate(self.target, x)
        return np.column_stack([blend(u) for blend in self.blends])

    @property
    def left_out(self) -> Array:
        return np.column_stack([blend.left_out for blend in self.blends])

    def samples(self, predicted: Array, allowed: Callable[[Array], Mask]) -> tuple[Samples, Samples]:
        """The points that stand for the box, and all of them.

        Chosen points crowd the faces and corners, where leaving one out costs far more than the error at a typical
        point. So each point of an even design is paired with a near one of ours, and those alone are typical.
        """
        count = max(len(self.x) // 2, min(len(self.x), 24))
        even = sobol(8 * count, self.x.shape[1], np.random.default_rng(0))
        even = even[allowed(place(self.target, even))][:count]
        rows = linear_sum_assignment(cdist(even, locate(self.target, self.x), "sqeuclidean"))[1]
        rows = rows if len(rows) >= count / 2 else np.arange(len(self.x))
        return Samples(self.x[rows], self.y[rows], predicted[rows]), Samples(self.x, self.y, predicted)

    def next_points(self, count: int, urgency: Array, allowed: Callable[[Array], Mask], run: Run) -> Array:
        """`urgency` says of each output how much it matters that its error falls."""
        rng = _rng(run, self.x)
        advisers = [
            (weight * urgency[j], process) for j, blend in enumerate(self.blends) for weight, process in blend.members
        ]
        if not advisers:
            return self.x[:0]
        advisers.sort(key=lambda pair: -pair[0])
        return place(
            self.target, next_points(advisers[:_ADVISERS], count, lambda u: allowed(place(self.target, u)), rng)
        )


def _rng(run: Run, x: Array) -> np.random.Generator:
    """It depends on the evaluations alone, and not on how many jobs it took to gather them."""
    return np.random.default_rng([run.settings.seed, *x.shape])


def _shares(run: Run, seconds: float, outputs: int) -> list[Callable[[], bool]]:
    """For each output in turn, whether its share of the time lasts. Asking is also where a cancel takes hold."""

    def until(end: float) -> Callable[[], bool]:
        def go_on() -> bool:
            run.report()
            return run.seconds < end

        return go_on

    return [until(run.seconds + seconds * (j + 1) / outputs) for j in range(outputs)]
