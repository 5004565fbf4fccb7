"""Points with their values, whether from a table, a formula, a simulator or a teacher; and which are held out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from surro.arrays import Array, Indices, Mask

MAX_HELD_OUT = 20_000
_FEW_GROUPS = 50  # up to here there are ten folds, since each row matters
_FEWEST_GROUPS = 10  # with fewer, the model must see them all


@dataclass(frozen=True)
class Observations:
    x: Array  # (rows, inputs)
    y: Array  # (rows, outputs); a class is its index, and a call that failed is not finite
    ids: Indices  # (rows,): each row's place in its table, or in the order of arrival

    @classmethod
    def of(cls, x: Array, y: Array) -> Self:
        return cls(x, y, np.arange(len(x)))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Indices | Mask | slice) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.ids[rows])

    def then(self, later: Self) -> Self:
        ids = np.concatenate([self.ids, later.ids + self.ids.max(initial=-1) + 1])
        return type(self)(np.vstack([self.x, later.x]), np.vstack([self.y, later.y]), ids)

    def of_outputs(self, outputs: Indices) -> Self:
        return type(self)(self.x, self.y[:, outputs], self.ids)

    def at_most(self, count: int, rng: np.random.Generator) -> Self:
        return self if len(self) <= count else self[rng.choice(len(self), count, replace=False)]

    @property
    def failed(self) -> Mask:
        return np.asarray(~np.isfinite(self.y).all(axis=1))

    @property
    def valued(self) -> Self:
        return self[~failed] if (failed := self.failed).any() else self

    @cached_property
    def groups(self) -> Indices:
        """A number for each row. Rows that share one would give each other away: these are the replicates."""
        hashes = np.zeros(len(self), dtype=np.uint64)
        for column in self.x.T:
            hashes = (hashes ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
        return np.unique(hashes, return_inverse=True)[1]


def among(x: Array, others: Array) -> Mask:
    known = set(keys(others))
    return np.array([key in known for key in keys(x)], dtype=np.bool_)


def keys(x: Array) -> list[bytes]:
    """Equal for equal points."""
    found: list[bytes] = np.ascontiguousarray(x + 0.0).view(f"V{8 * x.shape[1]}").ravel().tolist()
    return found


def deal(rows: Observations, rng: np.random.Generator) -> list[Indices]:
    """The rows of each fold. A group's rows stay together, and each fold gets its share of low and high values."""
    group = rows.groups if rows.groups.any() else np.arange(len(rows))
    sizes = np.bincount(group)
    count = min(len(sizes), 10 if len(sizes) <= _FEW_GROUPS else max(5, len(group) // MAX_HELD_OUT))
    order = np.lexsort((rng.random(len(sizes)), np.bincount(group, rows.y[:, 0] / sizes[group])))
    hands = rng.permuted(np.tile(np.arange(count), (-(-len(sizes) // count), 1)), axis=1)
    fold = np.empty_like(order)
    fold[order] = hands.ravel()[: len(order)]
    of_row = fold[group]
    return [rng.permutation(np.flatnonzero(of_row == k)) for k in range(count)]


def hold_out(rows: Observations, count: int, rng: np.random.Generator, grouped: bool = True) -> tuple[Indices, Indices]:
    """As near to `count` rows as keeps groups together, and the rest; in random order."""
    order = rng.permutation(len(rows))
    _, first, group = np.unique(rows.groups[order], return_index=True, return_inverse=True)
    if not count or len(first) < _FEWEST_GROUPS or not grouped:
        return order[:count], order[count:]
    places = first[group]  # of the first row of each row's group
    ends = np.sort(first)[1:]
    held = places < ends[np.abs(np.searchsorted(np.sort(places), ends) - count).argmin()]
    return order[held], order[~held]
