"""How far a table's queries can be from its rows, against how far the rows that were held out are from the others.

Past a few times that, no error was measured. All that can be said is that an output may change by about its standard
deviation over half of the rows' extent.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from surro.arrays import Indices
from surro.model.domain import Balls, Domain
from surro.model.intervals import UNTESTED, Distance
from surro.training.coding.scalings import encoder, even_features
from surro.training.data.data import Data
from surro.training.data.groups import Grouping
from surro.training.data.space import sobol
from surro.training.data.statistics import survey

_KEPT_ROWS, _KEPT_VALUES = 2048, 1 << 15  # to measure distances from
_MOST_ROW_VALUES = 200_000  # that they are picked from
_LEAST_DISTANCE = 0.01  # a feature's range is 2
_QUERIES, _FEWEST_QUERIES = 2048, 50
_NOTICEABLE = 0.02  # of the accepted queries


@dataclass(frozen=True)
class Reach:
    rows: Distance | None
    groups: dict[Grouping, Distance | None]
    slope: float = 0.0  # standard deviations by which an output may change over the usual distance
    untested: float = 0.0  # the share of the accepted queries that are too far, if it is noticeable
    nrmse: float = 0.0  # that those may bring about

    @classmethod
    def of(cls, data: Data, domain: Domain, rng: np.random.Generator) -> Self:
        groups = {grouping: _distance(data, grouping.inputs, 0.5, rng) for grouping in data.groupings}
        if not (rows := _distance(data, data.space.varying, 0.9, rng)):
            return cls(None, groups)
        rows = replace(rows, usual=np.max([rows.usual, *(own.usual for own in groups.values() if own)], axis=0))
        slope = float(2 * rows.usual[0] / np.ptp(rows.points.centres, axis=0).max())
        x = data.space.place(sobol(_QUERIES, len(data.space), rng))
        for i, column in enumerate(data.target.inputs):
            two = domain.levels is not None and not np.isnan(domain.levels[0, i])
            if column.categories or two:
                x[:, i] = rng.choice(data.known.x[:, i], len(x))
        x = x[~np.any([np.zeros(len(x), dtype=np.bool_), *domain.gaps(x).values()], axis=0)]
        excess = np.maximum(rows(x) - UNTESTED, 0)
        if len(x) < _FEWEST_QUERIES or (share := float((excess > 0).mean())) < _NOTICEABLE:
            return cls(rows, groups, slope)
        return cls(rows, groups, slope, share, slope * float(np.sqrt(np.square(excess).mean())))


def _distance(data: Data, inputs: Indices, share: float, rng: np.random.Generator) -> Distance | None:
    """From the values that the rows have in these inputs. The usual one is passed by that share of those values."""
    x = data.known.x
    features = encoder(f for f in even_features(data.target.inputs, survey(x)) if f.source in inputs)
    if not (width := len(features.source)):
        return None
    z = rng.permutation(np.unique(features(x[rng.permutation(len(x))[: _MOST_ROW_VALUES // width]]), axis=0))
    z = z[: max(64, min(_KEPT_ROWS, _KEPT_VALUES // width))]
    if len(z) < 2:
        return None
    usual = np.quantile(KDTree(z).query(z[:500], [2])[0], share)
    return Distance(features, Balls(z, np.zeros(len(z))), np.array([max(usual, _LEAST_DISTANCE)]))
