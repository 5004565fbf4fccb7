"""Whether a card's errors meet a goal."""

import numpy as np
from scipy.stats import binomtest

from surro.model.card import Metrics
from surro.training.goal import Goal

_FEWEST_POINTS = 4  # fewer test points can all be close by luck
_LEEWAY = 1.5  # times its bound, that a true error rate must be below with 95 % confidence


def is_met(goal: Goal, metrics: Metrics) -> bool | None:
    """None when there is no goal to meet. An error that is not measured, or on too few points, meets no bound."""
    if not (asked := (goal.bounds > 0) & np.isfinite(goal.bounds)).any():
        return None
    if metrics.accuracy is not None:
        wrong, rate = round((1 - metrics.accuracy) * metrics.points), float(goal.tolerance[0])
        return wrong <= rate * metrics.points and surely_below(wrong, metrics.points, _LEEWAY * rate, 0.95)
    errors = np.array([[e.nrmse, e.max_abs_error, e.max_rel_error] for e in metrics.outputs.values()], dtype=float).T
    return bool((errors[asked] <= goal.bounds[asked]).all()) and metrics.points >= _FEWEST_POINTS


def surely_below(wrong: int, points: int, rate: float, confidence: float) -> bool:
    return wrong < rate * points and bool(binomtest(wrong, points, min(rate, 1), "less").pvalue < 1 - confidence)
