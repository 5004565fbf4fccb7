"""Where a function's failures fill a region, as against being scattered among calls that worked."""

import numpy as np
from scipy.spatial import KDTree

from surro.arrays import Array, Indices, Mask
from surro.model.domain import Balls, Domain, FailureRegion
from surro.targets.definition import Target
from surro.targets.source import box
from surro.training.encoding import even_encoder

MAX_POINTS = 3000
MAX_DIRECTIONS = 4
FALSE_ALARMS = 0.01  # the chance, at most, of finding a region among failures that strike at random
_NEIGHBOURS = 32


def function_domain(target: Target, worked: Array, failed: Array, rng: np.random.Generator) -> Domain:
    """The target's box, less any region that is filled by `failed`. Both arrays are (points, inputs)."""
    x = np.vstack([worked, failed])
    chosen = rng.permutation(np.unique(x, axis=0, return_index=True)[1])[:MAX_POINTS]
    x, fails = x[chosen], chosen >= len(worked)
    if fails.sum() < 3 or (~fails).sum() < 2:
        return Domain(*box(target))
    features = even_encoder(target, x)
    projection, tried = _telling_directions(features(x), fails)
    z = features(x) @ projection
    if not (filling := _filling(z, fails, tried)).any():
        return Domain(*box(target))
    inside, outside = (Balls(z[rows], np.zeros(rows.sum())) for rows in (filling, ~fails))
    return Domain(*box(target), failures=FailureRegion(features, projection, inside, outside))


def _neighbours(z: Array, count: int) -> Indices:
    """(points, count): each point's nearest others, the nearest first."""
    return np.asarray(KDTree(z).query(z, range(2, min(count + 1, len(z)) + 1))[1])


def _telling_directions(z: Array, fails: Mask) -> tuple[Array, int]:
    """The projection under which neighbours best foretell a failure, and how many were tried.

    Failing mostly depends on a few inputs, or on one blend of them, and the others would swamp the distances.
    """

    def brier(projection: Array) -> float:
        return float(np.square(fails[_neighbours(z @ projection, 3)].mean(axis=1) - fails).mean())

    axes = np.eye(z.shape[1])
    directions = list(axes)
    if z.shape[1] > 1 and min(fails.sum(), (~fails).sum()) >= 2 * z.shape[1]:
        blend = np.linalg.lstsq(z - z.mean(axis=0), fails - fails.mean())[0]
        directions += [blend / np.linalg.norm(blend)] if blend.any() else []
    best, lowest, tried = axes[:, :0], np.inf, 1
    for _ in range(min(MAX_DIRECTIONS, z.shape[1])):
        options = [np.column_stack([best, direction]) for direction in directions]
        scores = [brier(option) for option in options]
        tried += len(options)
        if min(scores) >= 0.9 * lowest:
            break
        best, lowest = options[int(np.argmin(scores))], min(scores)
    return axes if brier(axes) < lowest else best, tried


def _filling(z: Array, fails: Mask, tried: int) -> Mask:
    """The failures with more failures around them than chance explains, and those that adjoin these."""
    near = _neighbours(z, _NEIGHBOURS)
    adjoining = np.logical_and.accumulate(fails[near], axis=1) & fails[:, None]  # nearer than any call that worked
    stray = (fails[near[~fails, :2]].sum() + 1) / (2 * (~fails).sum() + 2)  # the rate where the function works
    filling: Mask = fails & (tried * fails.sum() * stray ** adjoining.sum(axis=1) < FALSE_ALARMS)
    while True:
        grown = filling | (adjoining & filling[near]).any(axis=1)
        grown[near[filling][adjoining[filling]]] = True
        if (grown == filling).all():
            return filling
        filling = grown
