"""Whether stored evaluations still hold. A change may hide in a binary or a data file, so a few are made again."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import stats

from surro.arrays import Array
from surro.targets.evaluations import Evaluations

Verdict = Literal["same", "noisy", "changed"]

POINTS = 4
FALSE_ALARMS = 0.02  # how often a noisy function that has not changed is taken to have
_ROUNDING = 1e-13  # as a share of a value: what a sum in another order may change


def recheck(stored: Evaluations, calls_left: float, evaluate: Callable[[Array], Array]) -> Verdict:
    """`stored` all have values. `evaluate` calls the function afresh."""
    rows = _far_apart(stored.x, int(min(POINTS, calls_left)))
    x, old = stored.x[rows], stored.y[rows]
    new = evaluate(x)
    if (lost := np.isnan(new[:, 0])).any() and calls_left >= len(x) + lost.sum():  # it may fail now and then
        new[lost], calls_left = evaluate(x[lost]), calls_left - lost.sum()
    slack = _ROUNDING * np.abs(old).max(axis=0)
    if (np.abs(new - old) <= slack).all():
        return "same"
    if np.isnan(new).any() or calls_left < 2 * len(x):
        return "changed"
    again = evaluate(x)
    # Both have the variance of one call's noise, unless the function has changed; then the first is larger.
    drift, noise = np.square(old - (new + again) / 2).mean(axis=0) / 1.5, np.square(new - again).mean(axis=0) / 2
    bound = stats.f.isf(FALSE_ALARMS / old.shape[1], len(x), len(x))
    return "noisy" if (drift <= bound * noise + slack**2).all() else "changed"


def _far_apart(x: Array, count: int) -> list[int]:
    """The newest point, and then each time the farthest from those before, since a change may touch one part alone."""
    unit = x / np.maximum(np.ptp(x, axis=0), np.finfo(float).tiny)
    rows, distance = [len(x) - 1], np.full(len(x), np.inf)
    while len(rows) < min(count, len(x)):
        distance = np.minimum(distance, np.linalg.norm(unit - unit[rows[-1]], axis=1))
        rows.append(int(distance.argmax()))
    return rows
