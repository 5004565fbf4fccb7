"""Which learners a contest tries, in what order, and when trying more is no longer worth the time."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from surro.arrays import Array, Indices
from surro.training.tables.contest import Contest
from surro.training.tables.evidence import Evidence
from surro.training.tables.learner import Learner, Narrowed, Pace
from surro.training.tables.radial import Radial
from surro.training.tables.rows import Rows
from surro.training.tables.wide import Wide

MANY_FEATURES, NARROW = 48, 16
MANY_ROWS = 3000
_RADIAL_ROWS, _RADIAL_FEATURES = 25_000, 120
_LARGEST = 2000  # weights of a network that is trained by second-order steps
_GAIN = 0.94  # of the loss, for a learner to count as having helped
_PATIENCE = 2

# Depth, activation and robustness. Errors that differ in kind cancel best.
_KINDS = [
    (2, "algebraic", True),
    (3, "algebraic", False),
    (2, "sin", False),
    (3, "tanh", True),
    (2, "algebraic", False),
]


def programme(contest: Contest, seconds: float, small_first: bool) -> Iterator[Learner]:
    """Each learner is to be entered before the next is asked for. `seconds` is what one fit may take."""
    rows, most = contest.rows, contest.most_weights
    if not rows.features or len(rows) < 6:
        return
    networks = _networks(contest, seconds)
    if small_first:  # a goal is to be met by as few weights as will do
        yield from itertools.islice(networks, 1)
    radial = Radial(2 if len(rows) > 10 * rows.features else 1)
    if len(rows) <= _RADIAL_ROWS and radial.size(len(rows), min(rows.features, NARROW), contest.width) <= most:
        if rows.features <= _RADIAL_FEATURES:
            yield radial
        if rows.features > MANY_FEATURES:
            yield Narrowed(Radial(1), NARROW)
    yield from itertools.islice(networks, 1)
    wide = Wide((128, 64, 64) if len(rows) > 20_000 else (64, 64), "relu")
    large = len(rows) > 4 * MANY_ROWS or rows.features > MANY_FEATURES or rows.columns > 8
    if large and len(rows) >= 200 and wide.mlp(rows).size <= most and contest.losses[-1] > 1e-4:
        yield wide
    if radial.kernels > 1 and _share(contest, Radial) >= 0.2 and 25 * rows.features <= len(rows) <= MANY_ROWS:
        yield Radial(4)
    for tried, network in enumerate(networks, 1):
        if tried >= _PATIENCE and contest.losses[-1] > _GAIN * contest.losses[-1 - _PATIENCE]:
            return
        yield network


def cross_predicted(rows: Rows, unused: Indices, parts: int, pace: Pace) -> Array:
    """A quick learner's sums for each part of the rows from the other parts, less the `unused` rows."""
    learner = Narrowed(Radial(1), NARROW) if rows.features > MANY_FEATURES else Radial(1)
    sums = np.empty((len(rows), rows.columns))
    for i, turn in enumerate(pace.turns(parts)):
        unseen = rows[i::parts]
        fit = learner.fit(rows.without(np.r_[unseen.index, unused]), turn)
        sums[i::parts] = unseen.sum_of(fit.members)
    return sums


def _share(contest: Contest, kind: type) -> float:
    return sum(share for share, entry in contest.chosen if isinstance(entry.learner, kind))


def _networks(contest: Contest, seconds: float) -> Iterator[Learner]:
    """They grow while the rows are many for their size."""
    rows = contest.rows
    spare = (contest.width - rows.columns) * 30  # for padding the last layer
    for turn, kind in enumerate(itertools.cycle(_KINDS)):
        size = min(usual_size(rows) * 1.4**turn, max(usual_size(rows), len(rows) * rows.columns / 3), _LARGEST)
        if network := shaped(
            rows, min(size, contest.most_weights - spare), seconds, Evidence((0,) * kind[0], *kind[1:])
        ):
            yield network
        else:
            return


def usual_size(rows: Rows) -> float:
    return min(max(len(rows) * rows.columns / 2, 60), 300) + 8 * min(rows.features, MANY_FEATURES) + 12 * rows.columns


def shaped(rows: Rows, size: float, seconds: float, kind: Evidence) -> Learner | None:
    """The widest network of this kind and depth within the size, for which the time allows enough rows a step."""
    seen = rows.seen_through(np.arange(NARROW)) if rows.features > MANY_FEATURES else rows
    for width in range(48, 0, -1):
        network = replace(kind, hidden=(width,) * len(kind.hidden))
        weights = network.mlp(seen).size
        if weights <= size and network.seconds(seen[: 4 * weights]) <= max(seconds, 0.02):
            return network if seen is rows else Narrowed(network, NARROW)
    return None
