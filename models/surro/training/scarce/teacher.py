"""What few evaluations say about a function everywhere in its box, and how far that can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from surro.arrays import Array, Indices, Mask
from surro.model.domain import Domain
from surro.model.network import Decoder
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.training.goal import Goal
from surro.training.metrics import measure
from surro.training.run import Run
from surro.training.sampling import locate, place, sobol
from surro.training.scaling import one_sign
from surro.training.scarce.blend import Blend
from surro.training.scarce.design import next_points

_EVEN_POINTS = 768
_ADVISERS = 3  # processes whose variance the next round is to reduce


@dataclass(frozen=True)
class Teacher:
    target: Target
    goal: Goal
    x: Array
    y: Array
    domain: Domain
    blends: tuple[Blend, ...] = ()  # of each output; none before `fitted`

    def fitted(self, earlier: Self | None, run: Run, seconds: float) -> Self:
        u, values = locate(self.target, self.x), self._decoder.inverse(self.y).T
        starts = earlier.blends if earlier else [None] * len(values)
        parts = zip(values, starts, _shares(run, seconds, len(values)), strict=True)
        return replace(self, blends=tuple(Blend.fit(u, y, start, self._rng(run), go_on) for y, start, go_on in parts))

    def cross_validated(self, run: Run, seconds: float) -> Self:
        pairs = zip(self.blends, _shares(run, seconds, len(self.blends)), strict=True)
        return replace(self, blends=tuple(blend.cross_validated(self._rng(run), go_on) for blend, go_on in pairs))

    def __call__(self, x: Array) -> Array:
        u = locate(self.target, x)
        return self._decoder(np.column_stack([blend(u) for blend in self.blends]))

    def allowed(self, x: Array) -> Mask:
        """The points at which the function is thought to work."""
        return ~self.domain.gaps(x).get("failure_region", np.zeros(len(x), dtype=bool))

    @cached_property
    def left_out(self) -> Samples:
        return Samples(self.x, self.y, self._decoder(np.column_stack([blend.left_out for blend in self.blends])))

    @cached_property
    def typical(self) -> Samples:
        """The out-of-fold predictions that stand for the box.

        Leaving out a well-chosen point opens a gap that the finished teacher does not have, most of all on a face.
        Three steps allow for that, and none looks at an error. Each point of an even design is paired with a near one
        of ours, and those alone are typical. Up to a tenth are dropped, if their gap is wider than any in the box.
        If the rest are still far more, or less, uncertain than the box is, their errors are scaled part of the way.
        """
        count = max(len(self.x) // 2, min(len(self.x), 24))
        even = sobol(max(_EVEN_POINTS, count), self.x.shape[1], np.random.default_rng(0))
        if len(even := even[self.allowed(place(self.target, even))]) < count / 2:
            return self.left_out
        rows: Indices = linear_sum_assignment(cdist(even[:count], locate(self.target, self.x), "sqeuclidean"))[1]
        gaps, box = (np.column_stack(part) for part in zip(*(b.variances(even) for b in self.blends), strict=True))
        widths = (gaps[rows] / box.max(axis=0)).max(axis=1)
        rows = rows[widths <= max(1, np.quantile(widths, 0.9, method="higher"))]
        ratio = np.sqrt(box.mean(axis=0) / gaps[rows].mean(axis=0))
        scale = np.clip(ratio / np.clip(ratio, 0.7, 1.5), 0.3, 3)
        y = self.y[rows]
        return Samples(self.x[rows], y, y + scale * (self.left_out.predicted[rows] - y))

    @cached_property
    def errors(self) -> Array:
        """(3, outputs), in the order of a goal's bounds. A relative error that cannot be measured is 1."""
        outputs = measure(self.target, self.typical, "cross_validation", self.left_out).outputs.values()
        errors = np.array([[e.nrmse, e.max_abs_error, e.max_rel_error] for e in outputs], dtype=np.float64)
        return np.asarray(np.minimum(np.nan_to_num(errors.T, nan=1), 1e100))

    @property
    def shortfall(self) -> Array:
        """For each output, the largest ratio of an error to its bound; huge where that is "as low as can be"."""
        return np.asarray((self.errors / np.maximum(self.goal.bounds, 1e-100)).max(axis=0))

    def next_points(self, count: int, run: Run) -> Array:
        """At most so many, for the sake of the outputs that are furthest from the goal."""
        urgency = self.shortfall / max(self.shortfall.max(), 1e-300)
        advisers = [(w * urgency[j], process) for j, blend in enumerate(self.blends) for w, process in blend.members]
        if not advisers:
            return self.x[:0]
        advisers = sorted(advisers, key=lambda pair: -pair[0])[:_ADVISERS]
        unit = next_points(advisers, count, lambda u: self.allowed(place(self.target, u)), self._rng(run))
        return place(self.target, unit)

    @cached_property
    def _decoder(self) -> Decoder:
        """An output is learnt by its logarithm if that was declared, or if its relative error is bounded."""
        log = np.isfinite(self.goal.max_rel_error) | [output.scale == "log" for output in self.target.outputs]
        return Decoder(np.zeros(len(log)), np.ones(len(log)), one_sign(self.y) * log)

    def _rng(self, run: Run) -> np.random.Generator:
        """It depends on the evaluations alone, and not on how many jobs it took to gather them."""
        return np.random.default_rng([run.settings.seed, *self.x.shape])


def _shares(run: Run, seconds: float, outputs: int) -> list[Callable[[], bool]]:
    """For each output in turn, whether its share of the time lasts. Asking is also where a cancel takes hold."""

    def until(end: float) -> Callable[[], bool]:
        def go_on() -> bool:
            run.report()
            return run.seconds < end

        return go_on

    return [until(run.seconds + seconds * (j + 1) / outputs) for j in range(outputs)]
