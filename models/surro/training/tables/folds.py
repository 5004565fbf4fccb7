"""Which rows are held out to measure the error."""

import numpy as np

from surro.arrays import Array, Indices
from surro.targets.source import Table

MAX_HELD_OUT = 20_000
FEW_CONDITIONS = 50


def conditions(x: Array) -> Indices:
    """A number for each row, which its replicates share."""
    hashes = np.zeros(len(x), dtype=np.uint64)
    for column in x.T:
        hashes = (hashes ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return np.unique(hashes, return_inverse=True)[1]


def deal(table: Table, condition: Indices, rng: np.random.Generator) -> list[Indices]:
    """The rows of each fold. Replicates stay together, and each fold gets its share of low and high values."""
    condition = condition if condition.any() else np.arange(len(condition))
    sizes = np.bincount(condition)
    count = min(len(sizes), 10 if len(sizes) <= FEW_CONDITIONS else max(5, len(condition) // MAX_HELD_OUT))
    order = np.lexsort((rng.random(len(sizes)), np.bincount(condition, table.y[:, 0] / sizes[condition])))
    hands = rng.permuted(np.tile(np.arange(count), (-(-len(sizes) // count), 1)), axis=1)
    fold = np.empty_like(order)
    fold[order] = hands.ravel()[: len(order)]
    of_row = fold[condition]
    return [rng.permutation(np.flatnonzero(of_row == k)) for k in range(count)]
