"""A table's domain: where its rows are."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from surro.arrays import Array, Mask
from surro.model.domain import STRIDE, Balls, Cover, Domain
from surro.model.network import Encoder
from surro.targets.source import Table, box
from surro.training.encoding import even_encoder, survey
from surro.training.scaling import mean_and_deviation

MAX_BALLS = 1024  # about typical rows; as many again may go to stragglers
MAX_VALUES = 1 << 17  # in all of those centres
NEIGHBOUR, REACH = 4, 1.5  # a ball reaches this many times as far as that neighbour
LEAST_RADIUS = 0.06  # a feature's range is 2
FEW_LEVELS = 16
THIN = 0.2  # a direction's deviation, with every column's being 1
_BLOCK = 1 << 20  # values at a time


def table_domain(table: Table, rng: np.random.Generator) -> Domain:
    """It holds every row, the cells of a grid, and nearly all other rows from the same source."""
    x, some = table.x, survey(table.x)
    low, high = _ranges(table)
    features = even_encoder(table.target, some)
    distinct = np.unique(some, axis=0)
    if len(distinct) == 1 == len(np.unique(x, axis=0)) or _is_full_grid(distinct):
        return Domain(low, high)
    z = features(distinct)
    numeric = np.array([not column.categories for column in table.target.inputs])
    balls = _with_stragglers(_balls(rng.permutation(z)), features, x, rng)
    return Domain(low, high, Cover(features, balls, _bridges(z), *_slabs(x, distinct, numeric)))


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
    radii = REACH * np.partition(cdist(centres, centres), neighbour, axis=1)[:, neighbour]
    return Balls(centres, np.maximum(np.minimum(radii, 2 * np.quantile(radii, 0.95)), LEAST_RADIUS))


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
