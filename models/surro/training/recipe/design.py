"""The rows that a recipe trains on: where they lie, how they are split, and how they are spoiled."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from surro.arrays import Array, Indices
from surro.errors import TrainingFailed
from surro.model.settings import SamplingSettings
from surro.targets.definition import Target
from surro.targets.source import Function, Table
from surro.training.recipe.sizes import Split, grid_side
from surro.training.sampling import place, sobol, spread_out, toward_edges, valued
from surro.training.tables.folds import conditions

_FEWEST_CONDITIONS = 10


@dataclass(frozen=True)
class Parts:
    training: Table
    validation: Table | None
    test: Table | None


def draw(function: Function, method: str | None, points: int, rng: np.random.Generator) -> Table:
    """The points of a design at which the function has a value. A grid is the largest with at most that many.

    With no method named, some crowd the faces and the small end of a wide range, where errors are largest.
    """
    unit = _unit_design(method, points, len(function.target.inputs), rng)
    x = place(function.target, unit)
    if method is None:
        x[::3] = place(spread_out(function.target), unit[::3])
    rows = valued(function, x)
    if len(rows.x) < 2:
        raise TrainingFailed(f"the function gave a value at {len(rows.x)} of {len(x):,} points, too few to train on")
    return rows


def _unit_design(method: str | None, points: int, inputs: int, rng: np.random.Generator) -> Array:
    if method == "grid":
        side = grid_side(points, inputs)
        return np.indices((side,) * inputs).reshape(inputs, -1).T / (side - 1)
    if method == "lhs":
        return qmc.LatinHypercube(inputs, rng=rng).random(points)
    if method == "uniform":
        return rng.random((points, inputs))
    unit = sobol(points, inputs, rng)
    if method is None:
        unit[points // 2 :] = toward_edges(unit[points // 2 :])
    return unit


def divide(rows: Table, split: Split, sampling: SamplingSettings, rng: np.random.Generator) -> Parts:
    """At random. Validation rows are as noisy as training rows, and test rows are left as they are."""
    test, others = _held_out(rows, split.test, rng)
    seen, count = spoiled(take(rows, others), sampling, rng), min(split.validation, len(others) - 1)
    validation, training = take(seen, slice(count)), take(seen, slice(count, None))
    return Parts(training, validation if count else None, take(rows, test) if split.test else None)


def _held_out(rows: Table, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """As near to `count` rows as keeps replicates together, and the rest; in random order.

    Where nothing lies between the conditions, or they are very few, the model must see them all, and they are split.
    """
    order = rng.permutation(len(rows.x))
    _, first, condition = np.unique(conditions(rows.x)[order], return_index=True, return_inverse=True)
    if not count or len(first) < _FEWEST_CONDITIONS or all(column.categories for column in rows.target.inputs):
        return order[:count], order[count:]
    places = first[condition]  # of each row's first replicate
    ends = np.sort(first)[1:]
    held = places < ends[np.abs(np.searchsorted(np.sort(places), ends) - count).argmin()]
    return order[held], order[~held]


def spoiled(rows: Table, sampling: SamplingSettings, rng: np.random.Generator) -> Table:
    y = rows.y + rng.uniform(-1, 1, rows.y.shape) * sampling.noise if sampling.noise else rows.y.copy()
    if count := round((sampling.outliers or 0) * len(y)):
        for column, spread in zip(y.T, np.ptp(rows.y, axis=0), strict=True):
            column[rng.choice(len(y), count, replace=False)] += rng.uniform(-1, 1, count) * spread
    return Table(rows.target, rows.x, y)


def is_exact(target: Target, sampling: SamplingSettings) -> bool:
    """Whether the training values are known to carry no noise."""
    return target.kind != "table" and not sampling.noise and not sampling.outliers


def take(rows: Table, index: Indices | slice) -> Table:
    return Table(rows.target, rows.x[index], rows.y[index])


def stacked(first: Table, *others: Table | None) -> Table:
    parts = [first, *filter(None, others)]
    return Table(first.target, np.vstack([part.x for part in parts]), np.vstack([part.y for part in parts]))


def at_most(rows: Table, count: int, rng: np.random.Generator) -> Table:
    return rows if len(rows.x) <= count else take(rows, rng.choice(len(rows.x), count, replace=False))
