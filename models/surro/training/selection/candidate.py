"""What a method proposes, and the one measure of how good that is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from surro.arrays import Array
from surro.model.card import Findings, StopReason
from surro.model.metrics import Assessment, classification
from surro.model.moments import mean_and_deviation
from surro.model.network import Network
from surro.training.assessment.verdict import OWN_ERROR, own_errors, surely_below
from surro.training.budget import Budget
from surro.training.coding.examples import Examples
from surro.training.goal import Goal
from surro.training.sampling.variance import Adviser

_AS_LOW_AS_POSSIBLE = 1e-17  # what a bound of 0 is taken for
_RELATIVE_TO_TOLERANCE = 50  # an output that spans decades is also held to this many tolerances of its own value
_SURE = 0.9  # of the tolerance, that the bound on the error must be within
_UNSURE = 0.001  # the most that is added to a shortfall for a wide bound alone
_UNSEARCHED = 1.6  # the largest error, over the largest at points that were not sought out for theirs


@dataclass(frozen=True)
class Score:
    loss: float  # NRMSE² of the worst output, or a classifier's cross-entropy
    errors: Array  # (3, outputs), in the order of a goal's bounds
    missed: float  # the worst ratio of an error to what is aimed for; up to 1 is good enough
    shortfall: float  # the same, counting the bound on the small end of an output that spans decades

    @property
    def may_hold(self) -> bool:
        """Whether it is good enough, or only lacks the points to be sure."""
        return self.shortfall <= 1 + _UNSURE

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, goal: Goal, seen: Assessment, searched: bool = False, small_ends: Array | float = 0.0) -> "Score":
        typical = seen.samples
        if typical.predicted.shape != typical.y.shape:
            return cls._of_classes(goal, seen)
        # The final test is on other points, and must pass too; and few points flatter what was chosen by them.
        margin = 0.75 - 0.15 * 200 / (200 + len(typical.x))
        every, error = seen.everything, seen.nrmse
        misses, sizes = np.abs(every.predicted - every.y), np.abs(every.y)
        errors = np.array([error, misses.max(axis=0), (misses / sizes).max(axis=0)])
        unit, doubt = mean_and_deviation(typical.y)[1], 1 if searched else _UNSEARCHED
        missed = max(
            _worst(error, goal.tolerance),
            _worst(doubt * errors[1], goal.max_abs_error, unit),
            _worst(doubt * errors[2], goal.max_rel_error),
        )
        if missed <= margin and _worst(seen.nrmse_upper, goal.tolerance) > _SURE:
            missed = margin + missed * _UNSURE / 2  # just short, and still in order of error
        implied = np.where((small_ends > 0) & (goal.tolerance > 0), _RELATIVE_TO_TOLERANCE * goal.tolerance, np.inf)
        own_scale = _worst((misses / np.maximum(sizes, small_ends)).max(axis=0), implied) if np.any(small_ends) else 0
        own_scale = max(own_scale, float(own_errors(goal, typical).max()) / OWN_ERROR)
        return cls(float(error.max() ** 2), errors, missed / margin, max(missed, own_scale) / margin)

    @classmethod
    def _of_classes(cls, goal: Goal, seen: Assessment) -> "Score":
        errors, points = classification(seen.samples), len(seen.samples.x)
        rate = np.array([1 - (errors.accuracy or 0)])
        sure = surely_below(round(rate[0] * points), points, goal.tolerance[0], 0.99)
        missed = _worst(rate, goal.tolerance) + 1.001 * (not sure)
        return cls(errors.cross_entropy or 0.0, np.array([rate, 0 * rate, 0 * rate]), missed, missed)


def _worst(errors: Array, bounds: Array, unit: Array | float = 1.0) -> float:
    ratios = np.where(errors == 0, 0, errors / np.where(bounds == 0, _AS_LOW_AS_POSSIBLE * unit, bounds))
    return float(np.nan_to_num(ratios[np.isfinite(bounds)], nan=np.inf).max(initial=0))


@dataclass(frozen=True, eq=False)
class Candidate:
    method: str
    network: Network | None  # None for a teacher, until it is distilled
    state: Mapping[str, Array] = field(default_factory=dict)  # what the method needs to carry on; checkpoints hold it
    predicted: Array | None = None  # at the held-out rows, each by a fit that did not see it
    score: Score | None = None  # None if the method alone chooses among its candidates
    label: str = ""  # in a blend, a candidate competes for its place with the earlier one of the same label
    weights: int = 0  # once finished
    seconds: float = 0.0  # that it cost, as reckoned from the arithmetic: halving by the clock could not be repeated
    finish: Callable[[Budget], Network] | None = None  # carries the fit on over the held-out rows too
    finish_seconds: float = 0.0  # that this could use
    teacher: Callable[[Array], Array] | None = None
    advisers: Sequence[Adviser] = ()  # on where to evaluate next
    noise: float = 0.0  # the function's own scatter as an NRMSE, if the method has measured it
    training: Examples | None = None  # if the method has kept some of the rows back for itself
    stop_reason: StopReason | None = None  # if the method has a stopping rule of the user's
    findings: Findings = field(default_factory=Findings)

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better: the smallest that is good enough, and failing that the most accurate."""
        if self.score is None:
            return 3, 0
        if self.score.shortfall <= 1:
            return 0, self.weights
        return (1, self.score.shortfall) if self.score.missed <= 1 else (2, self.score.missed)

    @property
    def shortfall(self) -> float:
        return self.score.shortfall if self.score else np.inf

    @property
    def loss(self) -> float:
        return self.score.loss if self.score else np.inf
