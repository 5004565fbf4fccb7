"""A mean squared error that counts the small places which uniform points miss.

At the tip of a cone or a peak, a millionth of the box can hold most of the error. So more points are drawn in nested
boxes about the worst places found, and every point is weighted by the inverse of the density with which it could have
been drawn (Veach's balance heuristic).
"""

import numpy as np
from scipy.spatial.distance import cdist

from surro.arrays import Array
from surro.model.network import Network
from surro.model.samples import Samples
from surro.targets.source import Function
from surro.training.metrics import Weighted, joined
from surro.training.sampling import locate, place, valued
from surro.training.scaling import rms

_CONCENTRATED = 30  # the largest error over the typical one
_SPOTS = 8
_APART = 0.05
_HALF_WIDTHS = np.array([0.15, 0.05, 0.015, 0.005, 0.001])
_PER_BOX = 100


def weighted(
    function: Function, network: Network, typical: Samples, extremes: Samples, rng: np.random.Generator
) -> Weighted | None:
    """None when no error stands out, and the typical points can be taken as they are."""
    target, seen = function.target, joined(typical, extremes)
    with np.errstate(all="ignore"):
        heat = np.nan_to_num(np.abs(seen.predicted - seen.y) / rms(typical.predicted - typical.y)).max(axis=1)
    hottest = np.argsort(-heat)[: min(500, int((heat > _CONCENTRATED).sum()))]
    if not len(hottest):
        return None
    centres = _apart(locate(target, seen.x[hottest]))
    low, high = (np.clip(centres[:, None] + side * _HALF_WIDTHS[:, None], 0, 1) for side in (-1, 1))
    unit = rng.uniform(low, high, (_PER_BOX, *low.shape)).reshape(-1, centres.shape[1])
    near = valued(function, place(target, unit))
    samples = joined(typical, Samples(near.x, near.y, network(near.x)))
    inside = cdist(locate(target, samples.x), centres, "chebyshev")[:, :, None] <= _HALF_WIDTHS
    volumes = np.maximum((high - low).prod(axis=2), 1e-300)  # (spots, widths)
    density = len(typical.x) + _PER_BOX * np.einsum("psw,sw->p", inside, 1 / volumes)
    return Weighted(samples, 1 / density)


def _apart(hottest: Array) -> Array:
    chosen: list[Array] = []
    while len(hottest) and len(chosen) < _SPOTS:
        chosen.append(hottest[0])
        hottest = hottest[np.abs(hottest - hottest[0]).max(axis=1) > _APART]
    return np.array(chosen)
