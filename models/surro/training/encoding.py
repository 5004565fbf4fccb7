"""Features for columns that are known by their values."""

import numpy as np

from surro.arrays import Array
from surro.model.network import ONE_HOT, Encoder
from surro.targets.definition import Input, Target
from surro.training.scaling import Feature, encoder, ranged

_SURVEYED = 10_000  # rows that are enough to tell a column's shape


def survey(x: Array) -> Array:
    """A bounded number of rows from all over a table, the same each time."""
    return x if len(x) <= _SURVEYED else x[np.random.default_rng(0).integers(len(x), size=_SURVEYED)]


def one_hot(source: int, column: Input) -> list[Feature]:
    return [Feature(source, ONE_HOT, float(index)) for index in range(len(column.categories or ()))]


def is_log_spread(values: Array) -> bool:
    """Whether values of one sign span a wide ratio, and lie more evenly by their logarithms than as they are."""
    size = np.abs(values)
    if not ((values > 0).all() or (values < 0).all()) or size.max() / 5 < size.min():
        return False
    return _lopsidedness(np.log(size)) < _lopsidedness(size) - 0.05


def _lopsidedness(values: Array) -> float:
    """How far the mean is from the middle of the range, as a share of the range."""
    return abs(float(((values - values.min()) / np.ptp(values)).mean()) - 0.5)


def evenly(source: int, column: Input, values: Array) -> list[Feature]:
    """The features within [-1, 1] over which a column's values lie most evenly; none for a constant."""
    low, high = column.bounds
    if low == high:
        return []
    if column.categories:
        return one_hot(source, column)
    log = column.scale == "log" if column.scale else (low > 0 or high < 0) and is_log_spread(values)
    return [ranged(source, low, high, 0.0 if log else None)]


def even_encoder(target: Target, x: Array) -> Encoder:
    return encoder(f for i, column in enumerate(target.inputs) for f in evenly(i, column, x[:, i]))
