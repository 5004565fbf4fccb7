"""Inputs that alone determine an output, as specific volume does density. Mostly they were not meant as inputs."""

import numpy as np
from scipy.stats import rankdata

from surro.arrays import Array
from surro.targets.source import Table

_ROWS, _VALUES = 2000, 4_000_000  # the latter counts rows × inputs × outputs
_FEWEST = 12
_UNEXPLAINED = 1e-3


def giveaway_inputs(table: Table, rng: np.random.Generator) -> dict[str, list[str]]:
    """Only among inputs that Surro assumed, and only if there are others."""
    target = table.target
    count = min(_ROWS, _VALUES // (table.x.shape[1] * table.y.shape[1] * 10))
    if not target.inputs_assumed or len(target.inputs) < 2 or count < _FEWEST:
        return {}
    rows = rng.permutation(len(table.x))[:count]
    found = {
        output: [name for name, x in zip(target.input_names, table.x[rows].T, strict=True) if _determines(x, y)]
        for output, y in zip(target.output_names, table.y[rows].T, strict=True)
    }
    return {output: names for output, names in found.items() if names}


def _determines(x: Array, y: Array) -> bool:
    """Whether, in the order of x, each y follows from those beside it."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    moves, changes = x[1:] != x[:-1], y[1:] != y[:-1]
    commonest = np.unique(y, return_counts=True)[1].max()
    if len(y) - commonest < _FEWEST:
        return False
    if not (changes & ~moves).any() and changes.sum() <= (len(y) - commonest) / 4:
        return True  # a few long runs of one value each
    ranks = rankdata(y)
    return bool(np.square(np.diff(ranks, 2)).mean() / 6 < _UNEXPLAINED * ranks.var())
