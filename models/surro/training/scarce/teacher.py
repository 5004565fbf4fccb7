"""What few evaluations say about a function everywhere in its box, and how far that can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from surro.arrays import Array, Indices, Mask
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.training.goal import Goal
from surro.training.metrics import measure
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
    allowed: Callable[[Array], Mask]  # the points at which the function is thought to work
    blends: list[Blend]  # of each output

    @classmethod
    def fit(
        cls,
        target: Target,
        x: Array,
        y: Array,
        allowed: Callable[[Array], Mask],
        earlier: Self | None,
        run: Run,
        seconds: float,
    ) -> Self:
        u, shares = locate(target, x), _shares(run, seconds, y.shape[1])
        blends = [
            Blend.fit(u, column, earlier.blends[j] if earlier else None, _rng(run, x), shares[j])
            for j, column in enumerate(y.T)
        ]
        return cls(target, x, y, allowed, blends)

    def cross_validated(self, run: Run, seconds: float) -> Self:
        pairs = zip(self.blends, _shares(run, seconds, len(self.blends)), strict=True)
        return replace(self, blends=[blend.cross_validated(_rng(run, self.x), go_on) for blend, go_on in pairs])

    def __call__(self, x: Array) -> Array:
        u = locate(self.target, x)
        return np.column_stack([blend(u) for blend in self.blends])

    @cached_property
    def left_out(self) -> Array:
        return np.column_stack([blend.left_out for blend in self.blends])

    @cached_property
    def typical(self) -> Indices:
        """The points that stand for the box.

        Chosen points crowd the faces and corners, where leaving one out costs far more than the error at a typical
        point. So each point of an even design is paired with a near one of ours, and those alone are typical.
        """
        count = max(len(self.x) // 2, min(len(self.x), 24))
        even = sobol(8 * count, self.x.shape[1], np.random.default_rng(0))
        even = even[self.allowed(place(self.target, even))][:count]
        if len(even) < count / 2:
            return np.arange(len(self.x))
        return np.asarray(linear_sum_assignment(cdist(even, locate(self.target, self.x), "sqeuclidean"))[1])

    def shortfall(self, goal: Goal) -> Array:
        """For each output, the largest ratio of an error to its bound; huge where that is "as low as can be"."""
        typical = Samples(self.x[self.typical], self.y[self.typical], self.left_out[self.typical])
        outputs = measure(self.target, typical, "cross_validation", Samples(self.x, self.y, self.left_out)).outputs
        errors = np.array([[e.nrmse, e.max_abs_error, e.max_rel_error] for e in outputs.values()], dtype=np.float64)
        bounds = np.column_stack([goal.tolerance, goal.max_abs_error, goal.max_rel_error])
        return np.asarray((np.minimum(np.nan_to_num(errors, nan=1), 1e100) / np.maximum(bounds, 1e-100)).max(axis=1))

    def next_points(self, count: int, goal: Goal, run: Run) -> Array:
        """At most so many, for the sake of the outputs that are furthest from the goal."""
        shortfall = self.shortfall(goal)
        urgency = shortfall / max(shortfall.max(), 1e-300)
        advisers = [(w * urgency[j], process) for j, blend in enumerate(self.blends) for w, process in blend.members]
        if not advisers:
            return self.x[:0]
        advisers = sorted(advisers, key=lambda pair: -pair[0])[:_ADVISERS]
        unit = next_points(advisers, count, lambda u: self.allowed(place(self.target, u)), _rng(run, self.x))
        return place(self.target, unit)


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
