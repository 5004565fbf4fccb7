"""What given values are worth: which are wrong, as against merely surprising, and whether the rest carry noise.

A robust network passes an outlier by, but it may also pass by a jump, a narrow peak or a noisy corner. Those show in
the neighbouring rows too, and an outlier does not.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from surro.arrays import Array, Indices, Mask
from surro.model.moments import rms
from surro.training.budget import Budget
from surro.training.coding.examples import Examples
from surro.training.data.space import Space
from surro.training.methods.cross_validation import MANY_FEATURES, MANY_ROWS, Narrowed, cross_predict
from surro.training.methods.evidence import Evidence, usual_size
from surro.training.methods.radial import Radial
from surro.training.methods.teacher import FAMILIES
from surro.training.problem import Outliers
from surro.training.sampling.spending import MOST_IN_ROUNDS
from surro.training.solvers.gaussian_process import GaussianProcess, tuned

FEWEST_ROWS = 15
_LEAST_MISS = 0.02  # of the output's typical deviation
_MOST = 0.25  # of the rows; more than that are the rule and not the exception
_NEIGHBOURS = 16
_FIRST_FIT = 0.35  # of the time for screening
_TYPICAL = 50  # rows that show what a neighbourhood is usually like
_PAIRS = 20_000_000
_BANDED_VALUES = 500_000  # in a larger table, a band holds rows enough to be learned
_PATCH = 200  # nearby rows, in which noise is looked for
_FAINT = 0.01  # noise under this share of an output's deviation is none


def is_exact(rows: Examples, space: Space, budget: Budget) -> bool:
    """Whether a Gaussian process finds next to no noise; or among few rows, too little to matter beside its error."""
    if rows.scaling.decoder.softmax or not space.is_continuous or not 0 < len(space.varying) <= MANY_FEATURES:
        return False
    some = rows[:100_000]
    u = space.spread_out.locate(some.inputs)[:, space.varying]
    near = np.argsort(np.square(u - u[0]).sum(axis=1))[:_PATCH]
    u, z = u[near] - u[near].min(axis=0), some[near].z
    u /= np.maximum(u.max(axis=0), 1e-300)
    family = FAMILIES[0]
    start = family.prior(u.shape[1])[0].copy()
    start[0] = -8
    process = GaussianProcess(family, tuned(family, start, [(u, z)], None, 60, budget.lacks, 1e-4)[0], u, z)
    if not 2 < len(rows) <= MOST_IN_ROUNDS:
        return process.noise < _FAINT
    error = float(np.sqrt(np.square(process.left_out - z).mean()))
    if all(len(np.unique(column)) > len(u) / 2 for column in u.T):
        return process.noise < max(_FAINT, error / 3)
    return error < _FAINT  # along the few levels of a grid, a process can pass through the noise and not see it


def find_outliers(rows: Examples, budget: Budget) -> Outliers:
    decoder = rows.scaling.decoder
    if decoder.softmax or len(rows) < FEWEST_ROWS or not rows.scaling.features or not decoder.scale.any():
        return Outliers()
    rows, tame = _tamed(rows)
    screen = Evidence((0, 0), steps=60, enough=1e-6).sized(tame, usual_size(tame), _FIRST_FIT * budget.planned)
    if screen is None:
        return Outliers()
    z = rows.z
    miss = rows.residuals(screen.fit(tame, budget.turn(0.5)).network)
    size = np.abs(miss) / _limit(np.quantile(np.abs(miss), 0.68, axis=0), len(z))
    suspects = np.flatnonzero(size.max(axis=1) > 1)
    if not 0 < len(suspects) <= _MOST * len(rows):
        return Outliers()
    column = size[suspects].argmax(axis=1)
    banded = _in_bands(rows, suspects, miss[suspects, column] > 0)
    if len(rows) <= MANY_ROWS:  # few rows are fitted much better than they are predicted
        learner = Narrowed(Radial(1)) if rows.scaling.features > MANY_FEATURES else Radial(1)
        places = [np.arange(i, len(rows), 5) for i in range(5)]
        _, predicted = cross_predict(
            learner, rows.without(rows.index[suspects]), [rows.index[p] for p in places], budget
        )
        with np.errstate(all="ignore"):
            miss = (
                z
                - np.nan_to_num(rows.scaling.decoder.inverse(predicted)).clip(-1e30, 1e30)[
                    np.argsort(np.concatenate(places))
                ]
            )
    usual = rms(np.delete(miss, suspects, axis=0))
    far = np.abs(miss[suspects, column]) > _limit(usual, len(z))[column]
    far &= ~banded
    suspects, column = suspects[far], column[far]
    if not len(suspects):
        return Outliers()
    alone = _alone(rows, suspects, column, z, miss) & _unlike_its_kind(suspects, column, z, miss)
    return Outliers(rows.index[suspects[alone]], column[alone])


def _tamed(rows: Examples) -> tuple[Examples, Examples]:
    """The rows scaled by their bulk, and those of them that a network can be started on.

    One wild value, such as 9999 for "missing", would otherwise set the scale and draw the first steps to itself.
    """
    z = rows.z
    low, middle, high = np.quantile(z[:10_000], [0.1, 0.5, 0.9], axis=0)
    bulk = np.where(high > low, (high - low) / 2.5, np.inf)
    tame = (np.abs(z - middle) <= 8 * bulk).all(axis=1)
    if tame.all() or tame.sum() < FEWEST_ROWS:
        return rows, rows
    mean, deviation, decoder = z[tame].mean(axis=0), z[tame].std(axis=0), rows.scaling.decoder
    decoder = replace(decoder, centre=decoder.centre + decoder.scale * mean, scale=decoder.scale * deviation)
    rows = replace(rows, scaling=replace(rows.scaling, decoder=decoder))
    return rows, rows[np.flatnonzero(tame)]


def _limit(deviation: Array, rows: int) -> Array:
    """A miss that normal noise hardly ever reaches in a table of this size."""
    return np.asarray(np.maximum((np.sqrt(2 * np.log(rows * len(deviation))) + 1) * deviation, _LEAST_MISS))


def _in_bands(rows: Examples, suspects: Indices, above: Mask) -> Mask:
    """Suspects that miss the same way and follow each other along one feature, as they do past a threshold."""
    banded = np.zeros(len(suspects), dtype=np.bool_)
    if len(rows) * rows.scaling.features > _BANDED_VALUES:
        return banded
    places = rows.x.argsort(axis=0, kind="stable").argsort(axis=0)[suspects]
    for side in (above, ~above):
        if (
            20 * (side.sum() / len(rows)) ** 3 * rows.scaling.features < 0.02
        ):  # the chance of three among six, by accident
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


def _alone(rows: Examples, suspects: Indices, column: Indices, z: Array, miss: Array) -> Mask:
    """Whether nothing in the rows around each suspect explains its miss."""
    others = rows.sample[: max(1000, _PAIRS // (len(suspects) + _TYPICAL))].x
    near, own, predicted = _nearest(rows, suspects, others), miss[suspects, column], z - miss
    relief = np.ptp(predicted[near, column[:, None]], axis=1)
    typical = np.median(np.ptp(predicted[_nearest(rows, np.arange(len(z))[:_TYPICAL], others)], axis=1), axis=0)
    steep = (relief > 3 * typical[column]) & (np.abs(own) < 2 * relief)
    alone = _stands_out(own, miss[near, column[:, None]]) & ~steep
    if (inputs := len(np.unique(rows.scaling.encoder.source))) <= 3:  # rows are dense enough for a jump to show in them
        offsets = others[near] - rows[suspects].x[:, None]  # (suspects, near, features)
        either_side = np.hstack([(offsets > 0).argmax(axis=1), (offsets < 0).argmax(axis=1)])
        around = np.hstack([near[:, : 2 * inputs], np.take_along_axis(near, either_side, axis=1)])
        lead = np.sign(own)[:, None] * (z[suspects, column, None] - z[around, column[:, None]])
        alone &= lead.min(axis=1) > 0.4 * np.abs(own)
    return np.asarray(alone)


def _nearest(rows: Examples, some: Indices, others: Array) -> Indices:
    """For each of some rows, its neighbours among `others`, which are the first rows; the nearest come first."""
    count = min(_NEIGHBOURS, len(others) - 1)
    near = np.asarray(KDTree(others).query(rows[some].x, count + 1)[1])
    itself_last = np.argsort(near == some[:, None], axis=1, kind="stable")
    return np.take_along_axis(near, itself_last[:, :count], axis=1)
