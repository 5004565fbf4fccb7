"""Sobol indices of a network, by the estimators of Saltelli and others (2010).

`scipy.stats.sobol_indices` has the same estimators, but holds inputs² × points values at once.
"""

import numpy as np

from surro.arrays import Array
from surro.model.card import Sensitivity
from surro.model.network import Network
from surro.targets.definition import Target
from surro.training.data.space import Space, sobol
from surro.training.data.statistics import survey

FEWEST_POINTS, MOST_POINTS = 32, 4096
_USUAL_POINTS = 512  # worth up to `_MOST_WORK`, for shares that are right to about 0.01
_WORK, _MOST_WORK = 2e8, 2e9  # in the units of `Network.work`


def sensitivity(
    target: Target, network: Network, rng: np.random.Generator, rows: Array | None = None
) -> Sensitivity | None:
    """Inputs vary independently: over their ranges or, given a table's rows, as each of its columns does.

    A classifier's shares are of the summed variance of its probabilities. None if the network overflows somewhere.
    """
    inputs = len(target.inputs)
    a, b = (_placed(target, unit, rows) for unit in np.hsplit(sobol(_points(network, inputs), 2 * inputs, rng), 2))
    at_a, at_b = network(a), network(b)
    first, total = np.zeros((2, inputs, at_a.shape[1]))
    with np.errstate(all="ignore"):
        origin = at_a[0].copy()
        size = np.abs(np.vstack([at_a, at_b]) - origin).max(axis=0)
        size = np.where((size > 0) & (not target.classes), size, 1)  # so that squares neither overflow nor vanish
        both = (np.vstack([at_a, at_b]) - origin) / size
        centred_b = both[len(a) :] - both.mean(axis=0)
        for i in np.unique(network.encoder.source):
            mixed = a.copy()
            mixed[:, i] = b[:, i]
            change = (network(mixed) - at_a) / size
            first[i], total[i] = (centred_b * change).mean(axis=0), np.square(change).mean(axis=0) / 2
        variance = both.var(axis=0)
    if not (np.isfinite(total).all() and np.isfinite(variance).all()):
        return None
    if target.classes:
        first, total, variance = (part.sum(axis=-1, keepdims=True) for part in (first, total, variance))
    first, total = (part / np.where(variance > 0, variance, np.inf) for part in (first, total))
    total = total.clip(0, 1)
    return Sensitivity(first_order=_named(target, first.clip(0, total)), total=_named(target, total))


def _points(network: Network, inputs: int) -> int:
    """A power of 2, as Sobol points need."""
    each = (inputs + 2) * (network.work + 20 * inputs)
    affordable = max(_WORK / each, min(_USUAL_POINTS, _MOST_WORK / each))
    return 1 << int(np.log2(np.clip(affordable, FEWEST_POINTS, MOST_POINTS)))


def _placed(target: Target, unit: Array, rows: Array | None) -> Array:
    if rows is None:
        return Space.of(target).place(unit)
    ordered = np.sort(survey(rows), axis=0)
    return np.take_along_axis(ordered, (unit * len(ordered)).astype(np.int64), axis=0)


def _named(target: Target, shares: Array) -> dict[str, dict[str, float]]:
    """Rounded, since the estimate holds no more digits and an input with no effect should read 0."""
    names = target.input_names
    return {
        output: dict(zip(names, column, strict=True))
        for output, column in zip(target.output_names, shares.round(6).T.tolist(), strict=True)
    }
