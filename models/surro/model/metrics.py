"""From test points to the errors on a card."""

from dataclasses import dataclass

import numpy as np

from surro.arrays import Array
from surro.errors import TrainingFailed
from surro.model.card import Errors, Method, Metrics
from surro.model.moments import mean_and_deviation, one_sign, rms
from surro.model.samples import Samples
from surro.targets.definition import Target

_LARGEST = 1e150  # an error is never reported as infinite, and nor is its square
_UNSEEN = 2.0  # the largest error that the points have missed, over the largest that they met
_PLACES = {"max_abs_error": "max_abs_error_at", "max_rel_error": "max_rel_error_at"}


@dataclass(frozen=True)
class Weighted:
    """Points drawn unevenly, each with the share of the box that it stands for."""

    samples: Samples
    weights: Array

    def rmse_and_nrmse(self) -> tuple[Array, Array]:
        y, root = self.samples.y, np.sqrt(self.weights / self.weights.mean())[:, None]
        mean = y[0] + np.average(y - y[0], axis=0, weights=self.weights)
        with np.errstate(all="ignore"):
            error = rms(root * (self.samples.predicted - y))
            varies = mean_and_deviation(y)[1] > 0
            return error, _share(error, mean, varies * rms(root * (y - mean)))

    @np.errstate(all="ignore")
    def doubt(self) -> Array:
        """For each output, a 95 % upper bound on the RMSE, as a multiple of the measured one."""
        misses, share = self.samples.predicted - self.samples.y, self.weights / self.weights.sum()
        parts = share[:, None] * np.square(misses / np.abs(misses).max(axis=0))
        parts = np.nan_to_num(parts / parts.sum(axis=0))
        unseen = _UNSEEN**2 * parts.max(axis=0)
        return np.asarray(np.sqrt(1 + unseen + 2 * np.sqrt(np.square(parts).sum(axis=0) + unseen**2)))


@dataclass(frozen=True)
class Assessment:
    """What shows how good a network is."""

    samples: Samples  # typical points, on which the predicting network was neither trained nor chosen
    method: Method
    extremes: Samples | None = None  # other points, which count toward the largest errors
    weighted: Weighted | None = None  # a better measure of the typical error than `samples` give


def measure(target: Target, assessment: Assessment) -> Metrics:
    samples, extremes = assessment.samples, assessment.extremes
    if not len(samples.x):
        raise TrainingFailed("the function gave no value at any test point; allow more evaluations or a later deadline")
    weighted = assessment.weighted or Weighted(samples, np.ones(len(samples.x)))
    everything = weighted.samples if extremes is None else joined(weighted.samples, extremes)
    if not (finite := np.isfinite(everything.predicted).all(axis=1)).all():
        raise TrainingFailed(
            f"training diverged: the network is not finite at {target.point(everything.x[~finite][0])}"
        )
    if target.classes:
        outputs = [classification(samples)]
    else:
        outputs = [
            _regression(target, everything, j, float(rmse), float(share), float(doubt))
            for j, (rmse, share, doubt) in enumerate(zip(*weighted.rmse_and_nrmse(), weighted.doubt(), strict=True))
        ]
    worst = max(outputs, key=lambda errors: errors.nrmse or 0.0).model_dump()
    worst["nrmse_upper"] = None if target.classes else max(errors.nrmse_upper or 0.0 for errors in outputs)
    for field, place in _PLACES.items():
        if having := [errors for errors in outputs if getattr(errors, field) is not None]:
            worst |= max(having, key=lambda errors: getattr(errors, field)).model_dump(include={field, place})
    named = dict(zip(target.output_names, outputs, strict=True))
    return Metrics(**worst, method=assessment.method, points=len(samples.x), outputs=named)


def joined(*parts: Samples) -> Samples:
    return Samples(*(np.concatenate(arrays) for arrays in zip(*((p.x, p.y, p.predicted) for p in parts), strict=True)))


def nrmse(y: Array, predicted: Array) -> Array:
    """Of each column."""
    with np.errstate(all="ignore"):
        return _share(rms(predicted - y), *mean_and_deviation(y))


def _share(error: Array, mean: Array, deviation: Array) -> Array:
    """A constant has no deviation, so its error is taken as a share of its size."""
    return np.fmin(error / np.where(deviation > 0, deviation, np.where(mean != 0, np.abs(mean), 1)), _LARGEST)


def worst_mse(y: Array, predicted: Array) -> float:
    """The largest of the columns' mean squared errors."""
    with np.errstate(all="ignore"):
        return float(np.fmin(rms(predicted - y).max(), _LARGEST) ** 2)


def _regression(target: Target, everything: Samples, j: int, rmse: float, typical: float, doubt: float) -> Errors:
    miss = np.abs(everything.predicted[:, j] - everything.y[:, j])
    errors = Errors(
        nrmse=typical,
        nrmse_upper=typical * doubt,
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
