"""Searches of the unit cube for what random points miss: the tops of peaks, and the edges of jumps."""

from collections.abc import Callable

import numpy as np

from surro.arrays import Array

TRIES = 12  # for each start, in each round of `climb`
HALVINGS = 48


def climb(
    score: Callable[[Array], Array], unit: Array, scores: Array, starts: int, rounds: int, rng: np.random.Generator
) -> Array:
    """Local maxima of each column of `score`, from the best `starts` of the points `unit`, which have `scores`.

    Each start tries moves of many lengths about its own radius, some along one axis and some onto a face. It takes the
    best, and with it that length; where none is better, it looks closer.
    """
    best = np.argsort(-np.nan_to_num(scores, nan=-np.inf), axis=0)[:starts]  # (starts, columns)
    column = np.broadcast_to(np.arange(scores.shape[1]), best.shape).ravel()
    points, heights = unit[best.ravel()], scores[best.ravel(), column]
    each, radius = np.arange(len(points)), np.full(len(points), 0.1)
    shape = len(points), TRIES, unit.shape[1]
    for _ in range(rounds):
        lengths = radius[:, None] * 10 ** rng.uniform(-1.3, 0.6, shape[:2])
        moves = rng.standard_normal(shape)
        moves[:, ::2] *= np.abs(moves[:, ::2]) == np.abs(moves[:, ::2]).max(axis=2, keepdims=True)
        moves[:, 0] *= 1e30
        tried = np.clip(points[:, None] + lengths[..., None] * moves, 0, 1)
        found = score(tried.reshape(-1, shape[2])).reshape(*shape[:2], -1)[each, :, column]
        pick = np.where(np.isnan(found), -np.inf, found).argmax(axis=1)
        better = found[each, pick] > heights
        points[better], heights[better] = tried[each, pick][better], found[each, pick][better]
        radius = np.where(better, np.minimum(1.5 * lengths[each, pick], 0.3), radius / 3)
    return points


def cliffs(values: Callable[[Array], Array], first: Array, second: Array) -> Array:
    """Bisects each segment toward its larger change, and returns the ends, which straddle a jump if it met one."""
    first, second = first.copy(), second.copy()
    at_first, at_second = values(first), values(second)
    each = np.arange(len(first))
    column = each % at_first.shape[1]
    for _ in range(HALVINGS):
        middle = (first + second) / 2
        at_middle = values(middle)
        nearer = np.abs(at_middle - at_first)[each, column] > np.abs(at_middle - at_second)[each, column]
        second[nearer], at_second[nearer] = middle[nearer], at_middle[nearer]
        first[~nearer], at_first[~nearer] = middle[~nearer], at_middle[~nearer]
    return np.vstack([first, second])
