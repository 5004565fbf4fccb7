"""Whether a card's errors meet a goal."""

import numpy as np
from scipy.stats import binomtest

from surro.arrays import Array
from surro.model.card import Metrics
from surro.model.samples import Samples
from surro.training.data.statistics import has_small_end
from surro.training.goal import Goal

_FEWEST_POINTS = 4  # fewer test points can all be close by luck
_LEEWAY = 1.5  # times its bound, that a true error rate must be below with 95 % confidence
OWN_ERROR, _OWN_SHARE = 0.01, 0.992  # an output with a small end is to be right to 1 % on 99 % of the box, with room


def is_met(goal: Goal, metrics: Metrics) -> bool | None:
    """None when there is no goal to meet. An error that is not measured, or on too few points, meets no bound."""
    if not (asked := (goal.bounds > 0) & np.isfinite(goal.bounds)).any():
        return None
    if metrics.accuracy is not None:
        wrong, rate = round((1 - metrics.accuracy) * metrics.points), float(goal.tolerance[0])
        return wrong <= rate * metrics.points and surely_below(wrong, metrics.points, _LEEWAY * rate, 0.95)
    errors = np.array(
        [[e.nrmse_upper, e.max_abs_error, e.max_rel_error] for e in metrics.outputs.values()], dtype=float
    ).T
    return bool((errors[asked] <= goal.bounds[asked]).all()) and metrics.points >= _FEWEST_POINTS


@np.errstate(all="ignore")
def own_errors(goal: Goal, typical: Samples) -> Array:
    """For each output whose small end an NRMSE would hide, the relative error that few points pass; otherwise 0.

    It counts only when no goal is stated. Exact zeros have no relative error.
    """
    errors = np.zeros(typical.y.shape[1])
    if goal.unstated and (small := has_small_end(typical.y)).any():
        y, predicted = typical.y[:, small], typical.predicted[:, small]
        errors[small] = np.quantile(
            np.where(y == 0, 0, np.nan_to_num(np.abs(predicted / y - 1), nan=1)), _OWN_SHARE, 0, method="higher"
        )
    return errors


def surely_below(wrong: int, points: int, rate: float, confidence: float) -> bool:
    return wrong < rate * points and bool(binomtest(wrong, points, min(rate, 1), "less").pvalue < 1 - confidence)
