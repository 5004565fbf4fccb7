"""From test points to the errors on a card."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surro.arrays import Array, Indices
from surro.errors import TrainingFailed
from surro.model.card import Errors, Method, Metrics
from surro.model.moments import mean_and_deviation, one_sign, rms
from surro.model.samples import Samples
from surro.targets.definition import Target

_LARGEST = 1e150  # an error is never reported as infinite, and nor is its square
_UNSEEN = 2.5  # the largest error that the points have missed, over the largest that they met
_CHOSEN = 1.3  # by which cross-validation may flatter the model that it chose. Both are tuned on the honesty benchmark
_PLACES = {"max_abs_error": "max_abs_error_at", "max_rel_error": "max_rel_error_at"}


@dataclass(frozen=True)
class Weighted:
    """Points drawn unevenly, each weighted by the volume that it stands for."""

    samples: Samples
    weights: Array


@dataclass(frozen=True)
class Assessment:
    """What shows how good a network is."""

    samples: Samples  # typical points, on which the predicting network was neither trained nor chosen
    method: Method
    extremes: Samples | None = None  # points that were sought out, which count toward the largest errors and the bound
    weighted: Weighted | None = None  # a better measure of the typical error than `samples` give
    extreme_weights: Array | float = 1.0  # what each would weigh, had it been drawn by chance
    floor: Array | float = 0.0  # (outputs,): an RMSE that other evidence shows
    least_bound: Array | float = 0.0  # (outputs,): on the NRMSE, from other evidence
    groups: Indices | None = None  # equal for the points whose errors are not independent
    ease: Array | float = 1.0  # the error to be expected, as a share of that at these points; the bound is not eased
    deviation: Array | None = None  # (outputs,): of the true values, if more are known than `samples` hold

    @property
    def _points(self) -> Weighted:
        return self.weighted or Weighted(self.samples, np.ones(len(self.samples.x)))

    @property
    def everything(self) -> Samples:
        return joined(self._points.samples, self.extremes) if self.extremes else self._points.samples

    @cached_property
    @np.errstate(all="ignore")
    def rmse(self) -> Array:
        at, weights = self._points.samples, self._points.weights
        own = rms(np.sqrt(weights / weights.mean())[:, None] * (at.predicted - at.y))
        return np.maximum(self.ease * own, self.floor)

    @cached_property
    @np.errstate(all="ignore")
    def _unit(self) -> Array:
        y, weights = self._points.samples.y, self._points.weights
        mean = y[0] + np.average(y - y[0], axis=0, weights=weights)
        own = rms(np.sqrt(weights / weights.mean())[:, None] * (y - mean)) * (mean_and_deviation(y)[1] > 0)
        return _unit(mean, own if self.deviation is None else self.deviation)

    @property
    @np.errstate(all="ignore")
    def nrmse(self) -> Array:
        return np.fmin(self.rmse / self._unit, _LARGEST)

    @property
    @np.errstate(all="ignore")
    def nrmse_upper(self) -> Array:
        """At 95 %, after Gaffke (2005): the mean of the squares, were one more point to have the largest error.

        No limit on that error is known. It is taken as a multiple of the worst that was drawn, or else as the worst
        that was sought out.
        """
        at, weights, unit = self._points.samples, self._points.weights, self._unit
        parts = weights[:, None] * np.square((at.predicted - at.y) / unit) / weights.sum()
        if self.groups is not None:
            parts = np.column_stack([np.bincount(self.groups, column) for column in parts.T])
        unseen = _UNSEEN**2 * parts.max(axis=0)
        if found := self.extremes:
            squares = np.reshape(self.extreme_weights, (-1, 1)) * np.square((found.predicted - found.y) / unit)
            unseen = np.maximum(unseen, squares.max(axis=0, initial=0) / weights.sum())
        if self.weighted and self.method == "fresh":
            # Points were added about a few of the worst places. An error along a jump has many more such places.
            plain = np.square((self.samples.predicted - self.samples.y) / unit) / len(self.samples.x)
            unseen = np.max([unseen, _UNSEEN**2 * plain.max(axis=0), 2 * (parts.sum(axis=0) - plain.sum(axis=0))], 0)
        doubt = unseen + 2 * np.sqrt(np.square(parts).sum(axis=0) + unseen**2)
        slack = _CHOSEN if self.method == "cross_validation" else 1
        bound = slack * np.sqrt(np.maximum(self.nrmse**2, parts.sum(axis=0)) + doubt)
        return np.asarray(np.fmin(np.maximum(bound, self.least_bound), _LARGEST))


def measure(target: Target, assessment: Assessment) -> Metrics:
    samples, everything = assessment.samples, assessment.everything
    if not len(samples.x):
        raise TrainingFailed("the function gave no value at any test point; allow more evaluations or a later deadline")
    if not (finite := np.isfinite(everything.predicted).all(axis=1)).all():
        raise TrainingFailed(
            f"training diverged: the network is not finite at {target.point(everything.x[~finite][0])}"
        )
    if target.classes:
        outputs = [classification(samples)]
    else:
        figures = np.column_stack([assessment.rmse, assessment.nrmse, assessment.nrmse_upper]).tolist()
        outputs = [_regression(target, everything, j, *own) for j, own in enumerate(figures)]
    worst = max(outputs, key=lambda errors: errors.nrmse or 0.0).model_dump()
    worst["nrmse_upper"] = None if target.classes else max(errors.nrmse_upper or 0.0 for errors in outputs)
    for field, place in _PLACES.items():
        if having := [errors for errors in outputs if getattr(errors, field) is not None]:
            worst |= max(having, key=lambda errors: getattr(errors, field)).model_dump(include={field, place})
    named = dict(zip(target.output_names, outputs, strict=True))
    return Metrics(**worst, method=assessment.method, points=len(samples.x), outputs=named)


def unseen_share(points: int) -> float:
    """The largest share of the domain that so many evenly spread points miss one time in twenty."""
    return float(1 - 0.05 ** (1 / points)) if points else 1.0


def joined(*parts: Samples) -> Samples:
    return Samples(*(np.concatenate(arrays) for arrays in zip(*((p.x, p.y, p.predicted) for p in parts), strict=True)))


def nrmse(y: Array, predicted: Array) -> Array:
    """Of each column."""
    with np.errstate(all="ignore"):
        return np.fmin(rms(predicted - y) / _unit(*mean_and_deviation(y)), _LARGEST)


def _unit(mean: Array, spread: Array) -> Array:
    """A constant has no deviation, so its error is taken as a share of its size."""
    return np.where(spread > 0, spread, np.where(mean != 0, np.abs(mean), 1))


def worst_mse(y: Array, predicted: Array) -> float:
    """The largest of the columns' mean squared errors."""
    with np.errstate(all="ignore"):
        return float(np.fmin(rms(predicted - y).max(), _LARGEST) ** 2)


def _regression(target: Target, everything: Samples, j: int, rmse: float, typical: float, upper: float) -> Errors:
    miss = np.abs(everything.predicted[:, j] - everything.y[:, j])
    errors = Errors(
        nrmse=typical,
        nrmse_upper=upper,
        rmse=rmse,
        r2=1 - typical**2,
        max_abs_error=float(miss.max()),
        max_abs_error_at=target.point(everything.x[miss.argmax()]),
    )
    if not one_sign(everything.y[:, [j]])[0]:
        return errors
    with np.errstate(over="ignore"):
        share = np.minimum(miss / np.abs(everything.y[:, j]), _LARGEST)
    relative = {"max_rel_error": float(share.max()), "max_rel_error_at": target.point(everything.x[share.argmax()])}
    return errors.model_copy(update=relative)


def classification(samples: Samples) -> Errors:
    labels = samples.y[:, 0].astype(np.int64)
    of_truth = samples.predicted[np.arange(len(labels)), labels]
    return Errors(
        accuracy=float((samples.predicted.argmax(axis=1) == labels).mean()),
        cross_entropy=float(-np.log(np.maximum(of_truth, np.finfo(np.float64).tiny)).mean()),
    )
