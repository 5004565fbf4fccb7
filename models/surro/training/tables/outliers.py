"""Values that are wrong, as against values that are merely surprising.

A robust network passes an outlier by, but it may also pass by a jump, a narrow peak or a noisy corner. Those show in
the neighbouring rows too, and an outlier does not.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from surro.arrays import Array, Indices, Mask
from surro.training.scaling import rms
from surro.training.tables.evidence import Evidence
from surro.training.tables.learner import Pace
from surro.training.tables.programme import MANY_ROWS, cross_predicted, shaped, usual_size
from surro.training.tables.rows import Rows

FEWEST_ROWS = 15
_LEAST_MISS = 0.02  # of the output's typical deviation
_MOST = 0.25  # of the rows; more than that are the rule and not the exception
_NEIGHBOURS = 16
_SCREENING = 0.04  # of the time limit
_TYPICAL = 50  # rows that show what a neighbourhood is usually like
_PAIRS = 20_000_000
_BANDED_VALUES = 500_000  # in a larger table, a band holds rows enough to be learned


@dataclass(frozen=True)
class Outliers:
    rows: Indices  # in the table
    columns: Indices  # of the value in each that is furthest out


NONE = Outliers(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64))


def find_outliers(rows: Rows, pace: Pace) -> Outliers:
    if rows.decoder.softmax or len(rows) < FEWEST_ROWS or not rows.features or not rows.decoder.scale.any():
        return NONE
    rows, tame = _tamed(rows)
    screen = shaped(tame, usual_size(tame), _SCREENING * pace.run.settings.time_limit, Evidence((0, 0), steps=60))
    if screen is None:
        return NONE
    z = rows.z
    miss = z - rows.sum_of(screen.fit(tame, replace(pace.share(0.5), enough=1e-6)).members)
    size = np.abs(miss) / _limit(np.quantile(np.abs(miss), 0.68, axis=0), len(z))
    suspects = np.flatnonzero(size.max(axis=1) > 1)
    if not 0 < len(suspects) <= _MOST * len(rows):
        return NONE
    column = size[suspects].argmax(axis=1)
    banded = _in_bands(rows, suspects, miss[suspects, column] > 0)
    if len(rows) <= MANY_ROWS:  # few rows are fitted much better than they are predicted
        miss = z - cross_predicted(rows, rows.index[suspects], 5, pace)
    usual = rms(np.delete(miss, suspects, axis=0))
    far = np.abs(miss[suspects, column]) > _limit(usual, len(z))[column]
    far &= ~banded
    suspects, column = suspects[far], column[far]
    if not len(suspects):
        return NONE
    alone = _alone(rows, suspects, column, z, miss) & _unlike_its_kind(suspects, column, z, miss)
    return Outliers(rows.index[suspects[alone]], column[alone])


def _tamed(rows: Rows) -> tuple[Rows, Rows]:
    """The rows scaled by their bulk, and those of them that a network can be started on.

    One wild value, such as 9999 for "missing", would otherwise set the scale and draw the first steps to itself.
    """
    z = rows.z
    low, middle, high = np.quantile(z[:10_000], [0.1, 0.5, 0.9], axis=0)
    bulk = np.where(high > low, (high - low) / 2.5, np.inf)
    tame = (np.abs(z - middle) <= 8 * bulk).all(axis=1)
    if tame.all() or tame.sum() < FEWEST_ROWS:
        return rows, rows
    mean, deviation, decoder = z[tame].mean(axis=0), z[tame].std(axis=0), rows.decoder
    rows = replace(
        rows, decoder=replace(decoder, centre=decoder.centre + decoder.scale * mean, scale=decoder.scale * deviation)
    )
    return rows, replace(rows, index=rows.index[tame])


def _limit(deviation: Array, rows: int) -> Array:
    """A miss that normal noise hardly ever reaches in a table of this size."""
    return np.asarray(np.maximum((np.sqrt(2 * np.log(rows * len(deviation))) + 1) * deviation, _LEAST_MISS))


def _in_bands(rows: Rows, suspects: Indices, above: Mask) -> Mask:
    """Suspects that miss the same way and follow each other along one feature, as they do past a threshold."""
    banded = np.zeros(len(suspects), dtype=np.bool_)
    if len(rows) * rows.features > _BANDED_VALUES:
        return banded
    places = rows.x.argsort(axis=0, kind="stable").argsort(axis=0)[suspects]
    for side in (above, ~above):
        if 20 * (side.sum() / len(rows)) ** 3 * rows.features < 0.02:  # the chance of three among six, by accident
            for own in places[side].T:
                ordered = np.sort(own)
                banded[side] |= np.searchsorted(ordered, own + 4) - np.searchsorted(ordered, own - 3) >= 4
    return banded


def _unlike_its_kind(suspects: Indices, column: Indices, z: Array, miss: Array) -> Mask:
    """Whether each miss is large among rows with much the same prediction, since noise often grows with the value."""
    unlike, count = np.zeros(len(suspects), dtype=np.bool_), min(_NEIGHBOURS + 1, len(z))
    for j in np.unique(column):
        order = np.argsort(z[:, j] - miss[:, j])
        own = suspects[column == j]
        first = np.clip(np.argsort(order)[own] - count // 2, 0, len(z) - count)
        unlike[column == j] = _stands_out(miss[own, j], miss[order[first[:, None] + np.arange(count)], j])
    return unlike


def _stands_out(own: Array, others: Array) -> Mask:
    return np.asarray(np.abs(own) > 3.5 * np.quantile(np.abs(others), 0.75, axis=1))


def _alone(rows: Rows, suspects: Indices, column: Indices, z: Array, miss: Array) -> Mask:
    """Whether nothing in the rows around each suspect explains its miss."""
    others = rows.sample[: max(1000, _PAIRS // (len(suspects) + _TYPICAL))].x
    near, own, predicted = _nearest(rows, suspects, others), miss[suspects, column], z - miss
    relief = np.ptp(predicted[near, column[:, None]], axis=1)
    typical = np.median(np.ptp(predicted[_nearest(rows, np.arange(len(z))[:_TYPICAL], others)], axis=1), axis=0)
    steep = (relief > 3 * typical[column]) & (np.abs(own) < 2 * relief)
    alone = _stands_out(own, miss[near, column[:, None]]) & ~steep
    if (inputs := len(np.unique(rows.encoder.source))) <= 3:  # rows are dense enough for a jump to show in them
        offsets = others[near] - replace(rows, index=rows.index[suspects]).x[:, None]  # (suspects, near, features)
        either_side = np.hstack([(offsets > 0).argmax(axis=1), (offsets < 0).argmax(axis=1)])
        around = np.hstack([near[:, : 2 * inputs], np.take_along_axis(near, either_side, axis=1)])
        lead = np.sign(own)[:, None] * (z[suspects, column, None] - z[around, column[:, None]])
        alone &= lead.min(axis=1) > 0.4 * np.abs(own)
    return np.asarray(alone)


def _nearest(rows: Rows, some: Indices, others: Array) -> Indices:
    """For each of some rows, its neighbours among `others`, which are the first rows; the nearest come first."""
    count, found = min(_NEIGHBOURS, len(others) - 1), []
    for part in np.array_split(some, min(len(some), 1 + len(some) * len(others) // 1_000_000)):
        distance = cdist(replace(rows, index=rows.index[part]).x, others, "sqeuclidean")
        among = np.flatnonzero(part < len(others))
        distance[among, part[among]] = np.inf
        near = np.argpartition(distance, count, axis=1)[:, :count]
        found.append(np.take_along_axis(near, np.take_along_axis(distance, near, axis=1).argsort(axis=1), axis=1))
    return np.vstack(found)
