"""Where a model may answer: near a table's rows, and away from any region that a function's failures fill."""

import math

import numpy as np
from scipy.spatial import KDTree

from surro.arrays import Array, Indices, Mask
from surro.model.domain import STRIDE, Balls, Cover, Domain, FailureRegion
from surro.model.moments import mean_and_deviation
from surro.model.network import Encoder
from surro.targets.source import Table, box
from surro.training.coding.scalings import encoder, even_features
from surro.training.data.groups import FEW_LEVELS, Grouping, two_levels
from surro.training.data.observations import Observations
from surro.training.data.space import Space
from surro.training.data.statistics import survey

MAX_BALLS = 1024  # about typical rows; as many again may go to stragglers
MAX_VALUES = 1 << 17  # in all of those centres
NEIGHBOUR, REACH = 4, 1.5  # a ball reaches this many times as far as that neighbour
LEAST_RADIUS = 0.06  # a feature's range is 2
THIN = 0.2  # a direction's deviation, with every column's being 1
_BLOCK = 1 << 20  # values at a time
_MOST_CALLS = 3000
MAX_DIRECTIONS = 4
FALSE_ALARMS = 0.01  # the chance, at most, of finding a region among failures that strike at random
_NEIGHBOURS = 32


def table_domain(table: Table, groupings: list[Grouping], rng: np.random.Generator) -> Domain:
    """It holds every row, the cells of a grid, nearly all other rows from the same source, and any `bounds` in full."""
    target, x, some = table.target, table.x, survey(table.x)
    free = np.array([name not in target.bounded for name in target.input_names])
    low, high = np.where(free, _ranges(table), box(target))
    levels = two_levels(target, x, set(target.input_names) - set(target.bounded))
    features = encoder(feature for feature in even_features(target.inputs, some) if free[feature.source])
    distinct = np.unique(some * free, axis=0)
    if not len(features.source) or _is_full_grid(distinct):
        return Domain(low, high, levels=levels)
    z = features(distinct)
    numeric = free & [not column.categories for column in target.inputs]
    balls = _balls(rng.permutation(z))
    if runs := [own for own in groupings if len(own.inputs) > 1 and not own.ordered]:
        balls = _about_runs(balls, np.isin(features.source, runs[0].inputs))
    cover = Cover(features, _with_stragglers(balls, features, x, rng), _bridges(z), *_slabs(x, distinct, numeric))
    return Domain(low, high, cover, levels=levels)


def _ranges(table: Table) -> tuple[Array, Array]:
    """The columns' ranges, with a margin if those alone would refuse over 1 % of new rows, even given 1,000 rows.

    A new row passes an end that only one of n rows has reached once in n times, which adds up over many columns.
    Such an end moves out by its distance from the k-th row, which cuts that chance about k times.
    """
    x, (low, high) = table.x, box(table.target)
    numeric = np.array([not column.categories for column in table.target.inputs])
    lone_low, lone_high = (numeric & ((x == end).sum(axis=0) == 1) for end in (low, high))
    lone = int(lone_low.sum() + lone_high.sum())
    if lone <= max(len(x), 1000) / 100 or len(x) < 20:
        return low, high
    k = min(math.ceil(400 * lone / len(x)), len(x) // 20)
    inner_low, inner_high = np.partition(x, (k, len(x) - 1 - k), axis=0)[[k, -1 - k]]
    return np.where(lone_low, _beyond(low, inner_low), low), np.where(lone_high, _beyond(high, inner_high), high)


def _beyond(end: Array, inner: Array) -> Array:
    """`inner` mirrored in `end`; by their ratio on the way toward 0, so that a column keeps its sign."""
    toward_zero = (np.sign(end) * np.sign(inner) >= 0) & (np.abs(end) < np.abs(inner))
    return np.where(toward_zero, end * (end / np.where(toward_zero, inner, 1)), end + (end - inner))


def _is_full_grid(distinct: Array) -> bool:
    levels = [count for column in distinct.T if (count := len(np.unique(column))) > 1]
    return math.prod(levels) == len(distinct) and (len(levels) > 1 or len(distinct) <= 2 * FEW_LEVELS)


def _balls(shuffled: Array) -> Balls:
    """Wider where rows are sparse; but a row far from all others does not claim the space between."""
    centres = shuffled[: np.clip(MAX_VALUES // shuffled.shape[1], 64, MAX_BALLS)]
    neighbour = min(NEIGHBOUR, len(centres) // 2)
    radii = REACH * np.asarray(KDTree(centres).query(centres, [neighbour + 1])[0])[:, 0]
    return Balls(centres, np.maximum(np.minimum(radii, 2 * np.quantile(radii, 0.95)), LEAST_RADIUS))


def _about_runs(balls: Balls, constant: Mask) -> Balls:
    """All as wide as the runs are apart, since those are the questions that held-out runs ask. `constant` marks the
    features that are the same along a run."""
    runs = np.unique(balls.centres[:, constant], axis=0) if constant.any() else balls.centres[:1]
    if len(runs) < 2:
        return balls
    apart = float(np.quantile(KDTree(runs).query(runs, [2])[0], 0.9))
    return Balls(balls.centres, np.full(len(balls.radii), max(REACH * apart, float(np.median(balls.radii)))))


def _with_stragglers(balls: Balls, features: Encoder, x: Array, rng: np.random.Generator) -> Balls:
    """More balls, about rows that these leave out; the last of them grow until none is left out."""
    rows = max(1, _BLOCK // len(features.source))
    out = np.concatenate([(z := features(x[i : i + rows]))[~balls.hold(z)] for i in range(0, len(x), rows)])
    count, radius = len(balls.radii) // 4, float(np.median(balls.radii))
    for last in (False, False, False, True):
        if not len(out):
            break
        centres = rng.permutation(out)[:count]
        if last:
            radius = max(radius, 1.001 * math.sqrt(max(0, -Balls(centres, np.zeros(len(centres))).depth(out).min())))
        more = Balls(centres, np.full(len(centres), radius))
        balls = Balls(np.vstack([balls.centres, centres]), np.append(balls.radii, more.radii))
        out = out[~more.hold(out)]
    return Balls(balls.centres, balls.radii + 1e-6)  # rounding must not shut out a row on a ball's surface


def _bridges(z: Array) -> Array:
    return np.hstack([_spans(column) + STRIDE * i for i, column in enumerate(z.T)])


def _spans(column: Array) -> Array:
    """(2, gaps) between the neighbouring levels of a column, if it has levels: few values, or ones that recur."""
    levels, counts = np.unique(column, return_counts=True)
    if len(levels) <= FEW_LEVELS:
        return np.array([levels[:-1], levels[1:]])
    if counts[counts > 1].sum() < 0.75 * len(column) or (counts > 1).sum() < 2:
        return np.empty((2, 0))
    levels = levels[counts > 1]
    gaps = np.diff(levels)
    beside = np.pad(gaps, 1, constant_values=np.inf)
    between_clusters = gaps > 10 * np.maximum(beside[:-2], beside[2:])
    return np.array([levels[:-1], levels[1:]])[:, (gaps > LEAST_RADIUS / 4) & ~between_clusters]


def _slabs(x: Array, distinct: Array, numeric: Mask) -> tuple[Array, Array]:
    """The principal directions in which the rows hardly vary, each scaled by its slab's half-width."""
    middle, deviation = mean_and_deviation(distinct)
    used = np.flatnonzero(numeric & (deviation > 0))
    if not 2 <= len(used) <= min(200, len(distinct) / 1.5):  # so few rows are thin in some direction by chance
        return middle, np.empty((x.shape[1], 0))
    standard = (distinct - middle)[:, used] / deviation[used]
    variances, directions = np.linalg.eigh(standard.T @ standard / len(standard))
    normals = np.zeros((x.shape[1], int((thin := variances < THIN**2).sum())))
    normals[used] = directions[:, thin] / deviation[used, None]
    rows = max(1, _BLOCK // x.shape[1])
    reach = np.max([np.abs((x[i : i + rows] - middle) @ normals).max(axis=0) for i in range(0, len(x), rows)], axis=0)
    return middle, normals / (REACH * reach + 0.1)


def failure_region(space: Space, calls: Observations) -> FailureRegion | None:
    """None if the failures are scattered among calls that worked."""
    if calls.failed.sum() < 3:
        return None
    chosen = np.random.default_rng(0).permutation(np.unique(calls.x, axis=0, return_index=True)[1])[:_MOST_CALLS]
    x, fails = calls.x[chosen], calls.failed[chosen]
    if fails.sum() < 3 or (~fails).sum() < 2:
        return None
    features = encoder(even_features(space.inputs, x))
    projection, tried = _telling_directions(features(x), fails)
    z = features(x) @ projection
    if not (filling := _filling(z, fails, tried)).any():
        return None
    return FailureRegion(features, projection, *(Balls(z[rows], np.zeros(rows.sum())) for rows in (filling, ~fails)))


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
