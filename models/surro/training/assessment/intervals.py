"""Intervals from held-out points.

The spread is a ridge regression of the errors' logarithms on one layer of fixed random units. Each point is scored
against the spread that the other points give it, which is known in closed form, so all of them serve for both steps.
"""

from dataclasses import replace

import numpy as np

from surro.arrays import Array, Indices, Mask
from surro.model.activations import ACTIVATIONS
from surro.model.intervals import USUAL_LEVEL, Gap, Intervals
from surro.model.moments import mean_and_deviation, one_sign
from surro.model.network import Decoder, Encoder, Network
from surro.model.samples import Samples
from surro.targets.definition import Target
from surro.training.assessment.reach import Reach
from surro.training.coding.scalings import encoder, even_features, ranged
from surro.training.data.data import Data
from surro.training.data.groups import Grouping, two_levels
from surro.training.data.statistics import random_layer, ridge, survey

FEWEST_POINTS = 4
MAX_POINTS = 20_000
MAX_VALUES = 4_000_000
_SAME_GROUPS = 1.5  # tuned on the honesty benchmark, as is the next
_FEW_GROUPS = 2  # the errors of n groups are taken to be this many n-ths too low
_TELLING_OUTPUTS = 8  # up to this many, the predictions help to tell the spread


def calibrate(target: Target, samples: Samples, log: Mask, rng: np.random.Generator) -> Intervals | None:
    """`log` marks outputs learned by their logarithms. None for a classifier, or with next to no points."""
    if target.classes or len(samples.x) < FEWEST_POINTS:
        return None
    most = min(MAX_POINTS, MAX_VALUES // (len(target.inputs) + len(target.outputs)))
    rows = rng.permutation(len(samples.x))[:most] if len(samples.x) > most else slice(None)
    x, y, predicted = samples.x[rows], samples.y[rows], samples.predicted[rows]
    relative = log & (one_sign(np.vstack([y, predicted])) != 0)
    errors = _errors(Samples(x, y, predicted), relative)

    features = _features(target, x, predicted, relative)
    hidden = random_layer(len(features.source), rng)
    sums = features(np.hstack([x, predicted])) @ hidden.weight.T + hidden.bias
    units = ACTIVATIONS[hidden.activation].value(np, sums)
    # An error near 0 is luck, and its logarithm would be far below all the others.
    floor = np.maximum(0.2 * np.median(errors, axis=0), 0.02 * errors.mean(axis=0)) + np.finfo(np.float64).tiny
    last, unseen = ridge(units, np.log(errors + floor), least=0.05)
    ones = np.ones(y.shape[1])
    spread = Network(features, ((hidden, last),), Decoder(0 * ones, ones, ones))
    ranks = _ranks(len(x))
    return Intervals(spread, relative, ranks, np.sort(errors / np.exp(unseen), axis=0)[ranks - 1])


def widened(
    intervals: Intervals, data: Data, single: Samples, grouped: dict[Grouping, Samples], reach: Reach
) -> Intervals:
    """For a table, whose queries may be much further from its rows than these are from each other."""
    relative = intervals.relative
    usual, gaps = np.quantile(_errors(single, relative), USUAL_LEVEL, axis=0), []
    for grouping, held in grouped.items():
        size = np.quantile(_errors(held, relative), USUAL_LEVEL, axis=0) * (1 + _FEW_GROUPS / grouping.count)
        gaps.append(Gap(reach.groups[grouping], np.sqrt(np.maximum(size**2 - usual**2, 0))))
    if data.groupings and not grouped:  # the spread has learned the few groups of the test
        intervals = replace(intervals, scores=_SAME_GROUPS * intervals.scores)
    values = np.log(np.abs(single.y), out=single.y.copy(), where=relative)
    drift = 2 * reach.slope * mean_and_deviation(values)[1]
    levels = two_levels(data.target, data.known.x, data.target.input_names)
    return replace(intervals, rows=reach.rows, drift=drift, gaps=tuple(gaps), levels=levels)


@np.errstate(all="ignore")
def _errors(samples: Samples, relative: Mask) -> Array:
    errors = np.abs(samples.predicted - samples.y)
    errors[:, relative] = np.abs(np.log(np.abs(samples.predicted[:, relative] / samples.y[:, relative])))
    return np.asarray(np.nan_to_num(errors).clip(max=1e150))


def _features(target: Target, x: Array, predicted: Array, relative: Mask) -> Encoder:
    features = even_features(target.inputs, survey(x)[:2000])
    if predicted.shape[1] <= _TELLING_OUTPUTS:
        features += [
            ranged(x.shape[1] + j, values.min(), values.max(), 0.0 if relative[j] else None)
            for j, values in enumerate(predicted.T)
        ]
    return encoder(features)


def _ranks(points: int) -> Indices:
    """All of a few hundred. Of more, enough that a level is rounded up by under 2 % of its distance from 1."""
    from_top = np.concatenate([np.arange(min(points, 200)), np.geomspace(1, points, 600).round() - 1])
    return np.unique(points - from_top.astype(np.int64))
